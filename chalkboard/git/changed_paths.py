"""Asking Git which paths a commit, a push or a range changes. A rename counts on both of its sides."""

from collections.abc import Iterable

from chalkboard.base import Refused
from chalkboard.git.checkout import Checkout

_NAMES = ("--name-only", "-z", "--no-renames", "--no-relative", "--no-ext-diff", "--ignore-submodules=none")


def _names(checkout: Checkout, *arguments: str, feed: str = "") -> set[str]:
    return set(checkout.git(arguments[0], *_NAMES, *arguments[1:], "--", feed=feed).split("\0")) - {""}


def _edited_in_merge(checkout: Checkout, parents: list[str], result: str | None) -> set[str]:
    """What the author of a merge changed beyond what Git merged by itself. `result` is None for the index."""

    def differing(base: str) -> set[str]:
        return _names(checkout, "diff", base, result) if result else _names(checkout, "diff", "--cached", base)

    if len(parents) > 2:
        return set.intersection(*map(differing, parents))
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    merged, *conflicted = checkout.git("merge-tree", *options, *parents, accept=(0, 1)).split("\0")
    # Settling a conflict by taking the incoming file whole is not an edit of it.
    return differing(merged) - (set(conflicted) - differing(parents[1]))


def staged(checkout: Checkout) -> set[str]:
    try:
        incoming = (checkout.git_dir / "MERGE_HEAD").read_text().split()
    except FileNotFoundError:
        return _names(checkout, "diff", "--cached")
    return _edited_in_merge(checkout, ["HEAD", *incoming], None)


def _in_commits(checkout: Checkout, *revisions: str) -> set[str]:
    commits = [line.split() for line in checkout.git("rev-list", "--parents", *revisions, "--").splitlines()]
    ordinary = "".join(f"{commit}\n" for commit, *parents in commits if len(parents) < 2)
    paths = _names(checkout, "diff-tree", "--stdin", "-r", "--root", "--no-commit-id", feed=ordinary)
    for commit, *parents in commits:
        if len(parents) > 1:
            paths |= _edited_in_merge(checkout, parents, commit)
    return paths


def in_range(checkout: Checkout, commits: str) -> set[str]:
    """The paths changed by any commit of `A..B`. `A...B` means the same, as it does to `git diff`."""
    try:
        return _in_commits(checkout, "--end-of-options", commits.replace("...", ".."))
    except Refused as error:
        raise Refused(error.cause, "Both ends must exist here; in CI, fetch the whole history.") from None


def pushed(checkout: Checkout, updates: Iterable[tuple[str, str]]) -> set[str]:
    """The paths changed by the commits that a push adds. Each update is the new commit and the one it replaces."""
    updates = [(new, old) for new, old in updates if new.strip("0")]
    if not updates:
        return set()
    known = [old for _, old in updates if old.strip("0")]
    return _in_commits(checkout, "--ignore-missing", *(new for new, _ in updates), "--not", "--remotes", *known)
