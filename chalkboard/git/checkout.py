"""The user's own Git checkout, found without starting Git: every command needs it, and start-up time counts."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape")
    except OSError:
        return ""


class Checkout(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path

    @property
    def primary_root(self) -> Path:
        """The main work tree, which differs from `root` in a linked worktree."""
        return self.common_dir.parent if self.common_dir.name == ".git" else self.root

    @property
    def branch(self) -> str | None:
        found = re.match(r"ref: refs/heads/([^.].*)", _text(self.git_dir / "HEAD"))
        return found[1] if found else None

    @property
    def origin(self) -> str | None:
        """The URL of `origin`, or else of the first remote."""
        section = r'^\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?(.+?)"?\s*$'
        remotes: dict[str, str] = dict(re.findall(section, _text(self.common_dir / "config"), re.MULTILINE))
        return remotes.get("origin") or next(iter(remotes.values()), None)

    def exclude(self, patterns: list[str]) -> None:
        """Keep files out of commits without changing anything tracked. A sandbox may forbid it, which stops no mail."""
        path = self.common_dir / "info" / "exclude"
        present = _text(path)
        if missing := [pattern for pattern in patterns if pattern not in present.splitlines()]:
            with suppress(OSError):
                path.parent.mkdir(exist_ok=True)
                with path.open("a", encoding="utf-8", newline="\n") as file:
                    file.write(("" if present[-1:] in "\n" else "\n") + "\n".join(missing) + "\n")


def find_checkout(folder: Path) -> Checkout | None:
    for root in (folder, *folder.parents):
        git_dir = root / ".git"
        if link := re.match(r"gitdir: (.+)", _text(git_dir)):
            git_dir = (root / link[1].strip()).resolve()
        if _text(git_dir / "HEAD"):
            return Checkout(root, git_dir, (git_dir / _text(git_dir / "commondir").strip()).resolve())
    return None


def would_commit(checkout: Checkout, path: Path) -> bool:
    """Whether `git add --all` would stage `path`: it is tracked, or it is not ignored."""
    import git

    if not path.is_relative_to(checkout.root):
        return path.is_relative_to(checkout.primary_root) and would_commit(
            Checkout(checkout.primary_root, checkout.common_dir, checkout.common_dir), path
        )
    status, _, _ = git.Git(checkout.root).check_ignore(
        "--quiet", str(path), with_extended_output=True, with_exceptions=False
    )
    return bool(status == 1)
