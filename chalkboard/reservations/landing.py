"""Committing and pushing the user's own work: never to the default branch, and never by force."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from git import Git

from chalkboard.base import hints
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.text import one_line
from chalkboard.git import changed_paths
from chalkboard.git.checkout import Checkout
from chalkboard.git.location import redact
from chalkboard.reservations import guard
from chalkboard.reservations.guard import GuardMode, GuardOutcome
from chalkboard.session.workspace import Workspace, discover

_UNFINISHED = {"rebase-merge": "rebase", "rebase-apply": "rebase", "BISECT_LOG": "bisect"}


class Pushed(NamedTuple):
    remote: str
    branch: str
    commit: str
    committed: bool  # False when there was nothing new to commit
    untracked: list[str]


class _Repository:
    def __init__(self, root: Path, workspace: Workspace) -> None:
        self._git = Git(root)
        # The installed hooks must judge as we did, and they cannot see --as or --hub.
        unaided = discover(root)
        if workspace.address != unaided.address:
            self._git.update_environment(AIM_TEAM=workspace.address)
        if workspace.location and workspace.location != unaided.location:
            self._git.update_environment(AIM_HUB=workspace.location.urls[0])
        if not (sys.stdin and sys.stdin.isatty()):
            self._git.update_environment(GIT_TERMINAL_PROMPT="0")

    def attempt(self, *arguments: str) -> tuple[int, str, str]:
        status, answer, complaint = self._git.execute(
            ["git", *arguments], with_extended_output=True, with_exceptions=False
        )
        return status, answer, complaint

    def ask(self, *arguments: str) -> str:
        """Git's answer, or nothing where it has none."""
        status, answer, _ = self.attempt(*arguments)
        return "" if status else answer

    def run(self, *arguments: str, hint: str = "") -> str:
        status, answer, complaint = self.attempt(*arguments)
        if status:
            raise Refused(f"git {arguments[0]} failed:\n{_tail(answer, complaint)}\n", hint, code="git_failed")
        return answer

    def remote_for(self, branch: str) -> str:
        remotes = self.run("remote").splitlines()
        settings = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
        wanted = [*(self.ask("config", setting) for setting in settings), "origin"]
        if found := [name for name in wanted if name in remotes] or (remotes if len(remotes) == 1 else []):
            return str(found[0])
        raise Refused("This repository has no remote called origin.", "Run: git remote add origin URL")

    def default_branches(self, remote: str) -> set[str]:
        if known := self.ask("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD"):
            return {known.removeprefix(f"refs/remotes/{remote}/")}
        if (told := self.ask("ls-remote", "--symref", "--", remote, "HEAD")).startswith("ref: "):
            return {told.split()[1].removeprefix("refs/heads/")}
        return {"main", "master", self.ask("config", "init.defaultBranch")}


def _tail(*outputs: str) -> str:
    return redact("\n".join(filter(None, outputs))[-2000:].strip())


def _choose_branch(repository: _Repository, git_dir: Path, wanted: str | None) -> tuple[str, str]:
    """The remote and branch to push, having switched to the branch if it is new."""
    for marker, operation in _UNFINISHED.items():
        if (git_dir / marker).exists():
            raise Refused(f"A {operation} is in progress.", "Finish it first; `git status` says how.")
    if repository.run("ls-files", "--unmerged"):
        raise Refused("Some files have unresolved conflicts.", "Resolve them and `git add` them, then push again.")
    current = repository.ask("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
    branch = wanted or current
    offer = f"Put the work on a new branch: {hints.command('push MESSAGE --branch NAME')}"
    if not branch:
        raise Refused("HEAD is detached, so there is no branch to push.", offer, code="detached_head")
    if repository.ask("check-ref-format", "--branch", branch) != branch:
        raise Refused(f"'{one_line(branch, 80)}' is not a valid branch name.", "Choose one like fix-login.")
    remote = repository.remote_for(branch)
    if branch in repository.default_branches(remote):
        raise Refused(f"{branch} is the default branch of {remote}.", offer, code="default_branch")
    if branch != current:
        repository.run("switch", "--no-track", "--create", branch, hint="Choose another name, or switch to it first.")
    return remote, branch


def _push(repository: _Repository, remote: str, branch: str) -> None:
    ref = f"refs/heads/{branch}"
    status, report, complaint = repository.attempt(
        "push", "--porcelain", "--set-upstream", "--", remote, f"{ref}:{ref}"
    )
    if not status:
        return
    kept = "Your work is committed here."
    if "[rejected]" in report:
        raise Refused(
            f"{remote}/{branch} has commits that you lack, and nothing is ever forced. {kept}",
            f"Run `git pull --no-rebase {remote} {branch}`, then push again.",
            code="behind",
        )
    # Git dies with 128 when it cannot talk to the remote, and exits 1 when a hook at either end says no.
    failure = TryLater if status == 128 else Refused
    raise failure(f"git push failed:\n{_tail(report, complaint)}\n", f"{kept} Push again once that is put right.")


def _pass_guard(workspace: Workspace, checkout: Checkout, tell: Callable[[str], object]) -> None:
    """Check what is staged and what is yet to be pushed, whether or not the hooks are installed."""
    root = checkout.root
    git_settings = changed_paths.settings(root)
    mode = guard.mode_of(git_settings)
    if mode == GuardMode.OFF:
        return

    def changed() -> set[str]:
        return changed_paths.staged(root, checkout.git_dir) | changed_paths.pushed(root, [("HEAD", "")])

    verdict = guard.check(workspace, changed, git_settings)
    if verdict.blocks(mode):
        failure = Refused if verdict.conflicts else TryLater
        hint = f"\n{verdict.consequence(mode)} Nothing was committed or pushed."
        raise failure(verdict.describe(), hint, code=verdict.outcome, details=verdict.as_json())
    if verdict.outcome != GuardOutcome.CLEAR:
        tell(f"guard: {verdict.describe()}\n{verdict.consequence(mode)}")


def land(workspace: Workspace, message: str, *, branch: str | None, tell: Callable[[str], object]) -> Pushed:
    """Stage tracked changes, commit them through the guard and push. Running it again finishes a failed run."""
    if not message.strip():
        raise Refused("The commit message is empty.", "Say what changed and why.")
    checkout = guard.require_checkout(workspace.checkout)
    repository = _Repository(checkout.root, workspace)
    remote, branch = _choose_branch(repository, checkout.git_dir, branch)
    repository.run("add", "--update")
    others = repository.run("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
    _pass_guard(workspace, checkout, tell)
    merging = (checkout.git_dir / "MERGE_HEAD").exists()
    if committed := merging or bool(changed_paths.staged(checkout.root, checkout.git_dir)):
        hint = "Your changes are staged. Push again once that is put right."
        repository.run("commit", "--cleanup=whitespace", f"--message={message}", hint=hint)
    if not (commit := repository.ask("rev-parse", "--verify", "HEAD")):
        raise Refused("There is nothing to push: no file is tracked yet.", "Run `git add FILE`, then push again.")
    _push(repository, remote, branch)
    return Pushed(remote, branch, commit, committed, [name for name in others.split("\0") if name])
