"""Asking Git which paths a commit, a push or a range changes. A rename counts on both of its sides."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

from chalkboard.base.errors import Refused
from chalkboard.base.text import one_line

_NAMES = ("--name-only", "-z", "--no-renames", "--no-relative", "--no-ext-diff", "--ignore-submodules=none")


def git(root: Path, *arguments: str, feed: str = "", accept: tuple[int, ...] = (0,)) -> str:
    """Ask Git about the user's repository.

    Unlike calls to the hub, this keeps the environment: `git commit -a` and `git commit FILE` stage into a temporary
    index that only GIT_INDEX_FILE names. GitPython is not used, since importing it would double the guard's time.
    """
    done = subprocess.run(["git", *arguments], cwd=root, input=feed.encode(), capture_output=True)
    if done.returncode not in accept:
        said = one_line(done.stderr.decode(errors="replace").strip(), 300)
        raise Refused(f"git {arguments[0]} failed: {said}", code="git_failed")
    return done.stdout.decode("utf-8", "surrogateescape")


def _names(root: Path, *arguments: str, feed: str = "") -> set[str]:
    return set(git(root, arguments[0], *_NAMES, *arguments[1:], "--", feed=feed).split("\0")) - {""}


def _edited_in_merge(root: Path, parents: list[str], result: str | None) -> set[str]:
    """What the author of a merge changed beyond what Git merged by itself. `result` is None for the index."""

    def differing(base: str) -> set[str]:
        return _names(root, "diff", base, result) if result else _names(root, "diff", "--cached", base)

    if len(parents) > 2:
        return set.intersection(*map(differing, parents))
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    merged, *conflicted = git(root, "merge-tree", *options, *parents, accept=(0, 1)).split("\0")
    # Settling a conflict by taking the incoming file whole is not an edit of it.
    return differing(merged) - (set(conflicted) - differing(parents[1]))


def staged(root: Path, git_dir: Path) -> set[str]:
    try:
        incoming = (git_dir / "MERGE_HEAD").read_text().split()
    except FileNotFoundError:
        return _names(root, "diff", "--cached")
    return _edited_in_merge(root, ["HEAD", *incoming], None)


def _in_commits(root: Path, *revisions: str) -> set[str]:
    commits = [line.split() for line in git(root, "rev-list", "--parents", *revisions, "--").splitlines()]
    ordinary = "".join(f"{commit}\n" for commit, *parents in commits if len(parents) < 2)
    paths = _names(root, "diff-tree", "--stdin", "-r", "--root", "--no-commit-id", feed=ordinary)
    for commit, *parents in commits:
        if len(parents) > 1:
            paths |= _edited_in_merge(root, parents, commit)
    return paths


def in_range(root: Path, commits: str) -> set[str]:
    """The paths changed by any commit of `A..B`. `A...B` means the same, as it does to `git diff`."""
    try:
        return _in_commits(root, "--end-of-options", commits.replace("...", ".."))
    except Refused as error:
        raise Refused(error.cause, "Both ends must exist here; in CI, fetch the whole history.") from None


def pushed(root: Path, updates: Iterable[tuple[str, str]]) -> set[str]:
    """The paths changed by the commits that a push adds. Each update is the new commit and the one it replaces."""
    updates = [(new, old) for new, old in updates if new.strip("0")]
    if not updates:
        return set()
    known = [old for _, old in updates if old.strip("0")]
    return _in_commits(root, "--ignore-missing", *(new for new, _ in updates), "--not", "--remotes", *known)


def settings(root: Path) -> dict[str, str]:
    """The Git settings that bear on reservations."""
    found = git(root, "config", "-z", "--get-regexp", r"^(core\.ignorecase|aim\..*)$", accept=(0, 1))
    return dict(entry.partition("\n")[::2] for entry in found.split("\0") if entry)
