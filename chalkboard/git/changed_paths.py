"""Asking Git which paths a commit, a push or a range changes. A rename counts on both of its sides."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from chalkboard.base import Refused
from chalkboard.git import branch_work
from chalkboard.git.branch_work import RAW, VersionChange
from chalkboard.git.checkout import Checkout


class Alteration(NamedTuple):
    change: VersionChange
    parent: str  # the commit that it was made on; empty for a first commit
    commit: str = ""  # empty until it is committed


def _diff(checkout: Checkout, *arguments: str) -> list[VersionChange]:
    return branch_work.file_changes(checkout.git("diff", *RAW, *arguments, "--"))


def _edited_in_merge(checkout: Checkout, parents: list[str], result: str = "") -> list[Alteration]:
    """What the author of a merge changed beyond what Git merged by itself. `result` is empty for the index."""

    def differing(base: str) -> dict[str, VersionChange]:
        changes = _diff(checkout, base, result) if result else _diff(checkout, "--cached", base)
        return {change.path: change for change in changes}

    if len(parents) > 2:
        edited, *others = map(differing, parents)
        paths = set(edited).intersection(*others)
    else:
        options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
        merged, *conflicted = checkout.git("merge-tree", *options, *parents, accept=(0, 1)).split("\0")
        edited = differing(merged)
        # Settling a conflict by taking the incoming file whole is not an edit of it.
        paths = set(edited) - (set(conflicted) - set(differing(parents[1])))
    return [Alteration(edited[path], "", result) for path in paths]


def staged(checkout: Checkout) -> list[Alteration]:
    try:
        incoming = (checkout.git_dir / "MERGE_HEAD").read_text().split()
    except FileNotFoundError:
        return [Alteration(change, "HEAD") for change in _diff(checkout, "--cached")]
    return _edited_in_merge(checkout, ["HEAD", *incoming])


def _in_commits(checkout: Checkout, *revisions: str, feed: str = "") -> list[Alteration]:
    listed = checkout.git("rev-list", "--parents", *revisions, "--", feed=feed)
    parents = {commit: rest for commit, *rest in map(str.split, listed.splitlines())}
    ordinary = "".join(f"{commit}\n" for commit in parents if len(parents[commit]) < 2)
    fields = iter(checkout.git("diff-tree", "--stdin", "-r", "--root", *RAW, feed=ordinary).split("\0"))
    found, commit = [], ""
    for field in fields:
        if field.startswith(":"):
            (change,) = branch_work.file_changes(f"{field}\0{next(fields)}")
            found.append(Alteration(change, "".join(parents[commit]), commit))
        else:
            commit = field
    for commit, merged in parents.items():
        if len(merged) > 1:
            found += _edited_in_merge(checkout, merged, commit)
    return found


def in_range(checkout: Checkout, commits: str) -> list[Alteration]:
    """What any commit of `A..B` changes. `A...B` means the same, as it does to `git diff`."""
    try:
        return _in_commits(checkout, "--end-of-options", commits.replace("...", ".."))
    except Refused as error:
        raise Refused(error.cause, "Both ends must exist here; in CI, fetch the whole history.") from None


def pushed(checkout: Checkout, updates: Iterable[tuple[str, str]]) -> list[Alteration]:
    """What the commits that a push adds change, as far as this clone knows its remotes.

    Each update is the new commit and the one it replaces.
    """
    updates = [(new, old) for new, old in updates if new.strip("0")]
    if not updates:
        return []
    known = [old for _, old in updates if old.strip("0")]
    return _in_commits(checkout, "--ignore-missing", *(new for new, _ in updates), "--not", "--remotes", *known)


def lacking_on(checkout: Checkout, remote: str, alterations: Sequence[Alteration]) -> list[Alteration]:
    """Those that `remote` does not have, by its own word: a clone's remote-tracking refs may be few, old or none."""
    if not (commits := {one.commit for one in alterations} - {""}):
        return list(alterations)
    newest = list(dict.fromkeys(one.commit for one in alterations if one.commit))[:200]
    theirs = branch_work.held_by_remote(checkout, remote, newest)
    feed = "".join(f"{revision}\n" for revision in [*commits, *(f"^{commit}" for commit in theirs)])
    new = {"", *checkout.git("rev-list", "--ignore-missing", "--stdin", feed=feed).split()}
    return [one for one in alterations if one.commit in new]


def uncommitted(checkout: Checkout) -> list[Alteration]:
    """Edits, staged or not, and new files."""
    new = checkout.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
    loose = [*_diff(checkout), *(VersionChange(path, "", "") for path in new if path)]
    return [*(Alteration(change, "") for change in loose), *staged(checkout)]


def unpublished(checkout: Checkout) -> list[Alteration]:
    """All that is on no remote: what is not committed, and the commits of every local branch."""
    return [*uncommitted(checkout), *pushed(checkout, [("HEAD", ""), ("--branches", "")])]
