"""The user's repository and its worktrees, through GitPython."""

import shutil
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from git import Git

from chalkboard.base import Refused, addresses, files, one_line
from chalkboard.git.checkout import find_checkout
from chalkboard.session import config, identity
from chalkboard.session.workspace import Workspace, discover

_UNFINISHED = "aim fleet add has not finished "


class Worktree(NamedTuple):
    folder: Path
    head: str | None  # None for a bare repository, and before the first commit
    branch: str | None
    is_main: bool
    is_bare: bool
    lock: str | None  # the reason, if it is locked


def branch_for(address: str) -> str:
    return addresses.folder_of(address)


class FleetRepository:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.checkout = workspace, workspace.require_checkout()
        self._inside = identity.root_for(workspace).relative_to(self.checkout.root)

    def attempt(self, *arguments: str | Path, folder: Path | None = None) -> tuple[int, str, str]:
        """Git's exit status, output and complaint."""
        git = Git(folder or self.checkout.root)
        git.update_environment(**self.workspace.environment.variables)
        status, output, complaint = git.execute(
            ["git", *map(str, arguments)], with_extended_output=True, with_exceptions=False
        )
        return status, output, complaint

    def git(self, *arguments: str | Path, folder: Path | None = None) -> str:
        status, output, complaint = self.attempt(*arguments, folder=folder)
        if status:
            cause = f"git {arguments[0]} failed: {one_line(complaint.strip(), 400)}"
            raise Refused(cause, "Mend that, then run this again.", code="git_failed")
        return output

    def commit(self, name: str) -> str | None:
        return self.attempt("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")[1] or None

    def locked(self) -> AbstractContextManager[None]:
        """One change to the fleet at a time."""
        for name in filter(self.workspace.environment.get, ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")):
            raise Refused(f"{name} is set, so Git would take every worktree for that one.", "Unset it.")
        folder = config.private_home(self.checkout.common_dir)
        folder.mkdir(exist_ok=True)
        return files.locked(folder / "fleet.lock", 120)

    def worktrees(self) -> list[Worktree]:
        """The main one first."""
        found = list[Worktree]()
        for record in filter(None, self.git("worktree", "list", "--porcelain", "-z").split("\0\0")):
            fields = dict(line.partition(" ")[::2] for line in record.split("\0"))
            folder, head = Path(fields["worktree"]).resolve(), fields.get("HEAD", "")
            if not found and self.checkout.git_dir == self.checkout.common_dir:
                folder = self.checkout.root  # for a submodule, Git names its Git folder
            branch = fields.get("branch", "").removeprefix("refs/heads/") or None
            is_main, is_bare = not found, "bare" in fields
            found.append(
                Worktree(folder, head if head.strip("0") else None, branch, is_main, is_bare, fields.get("locked"))
            )
        return found

    def branches(self) -> dict[str, str]:
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.rpartition(" ")[::2] for line in listed.split("\n") if line)

    def root_in(self, folder: Path) -> Path:
        """The place in another worktree that this workspace has in its own."""
        return folder / self._inside

    def workspace_in(self, folder: Path) -> Workspace:
        """As an agent that is started in that worktree finds it."""
        return discover(identity.for_another(self.workspace.environment, self.root_in(folder)))

    def own_identity(self, tree: Worktree) -> str | None:
        checkout = find_checkout(tree.folder, self.workspace.environment)
        return identity.own(self.root_in(tree.folder), checkout) if checkout and checkout.root == tree.folder else None

    def folder_for(self, address: str, main: Worktree) -> Path:
        """Beside the main checkout; in a folder that holds a hidden bare repository, beside the other worktrees."""
        name, common = branch_for(address), self.checkout.common_dir
        if main.is_bare and common.name.startswith("."):
            return common.parent / name
        return main.folder.with_name(f"{main.folder.name.removesuffix('.git')}-{name}")

    def create(self, address: str, folder: Path, *, new_branch: bool) -> None:
        """It stays locked until `finish`, which is how a later run knows one that was cut short."""
        branch = branch_for(address)
        place = ["--no-track", "-b", branch, str(folder), "HEAD"] if new_branch else [str(folder), branch]
        self.git("worktree", "add", "--quiet", "--lock", "--reason", _UNFINISHED + address, *place)

    def finish(self, folder: Path) -> None:
        self.git("worktree", "unlock", folder)

    @staticmethod
    def is_unfinished(tree: Worktree) -> bool:
        return (tree.lock or "").startswith(_UNFINISHED)

    def clear_half_made(self) -> None:
        """Undo each `create` that was killed before its checkout ended. Git itself may be unable to list these."""
        for lock in (self.checkout.common_dir / "worktrees").glob("*/locked"):
            entry = lock.parent
            if lock.read_bytes().startswith(_UNFINISHED.encode()) and not (entry / "index").exists():
                with suppress(FileNotFoundError):
                    link = entry / (entry / "gitdir").read_text("utf-8", "surrogateescape").strip()
                    if link.name == ".git" and link.is_file():
                        back = link.read_text("utf-8", "surrogateescape").removeprefix("gitdir:").strip()
                        if not back:
                            link.unlink()
                        elif (link.parent / back).resolve() == entry.resolve():
                            shutil.rmtree(link.parent)
                shutil.rmtree(entry)
