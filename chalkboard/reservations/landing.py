"""Telling a holder's own work, which anyone may land, from other edits to the files that it holds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from chalkboard.git import branch_work
from chalkboard.git.branch_work import BranchTip, VersionChange
from chalkboard.git.changed_paths import Alteration
from chalkboard.git.checkout import Checkout
from chalkboard.reservations import worktrees
from chalkboard.rules.leases import Lease

_MERGES_TRIED = 60
_FETCHED = re.compile(r"^([0-9a-f]+)\t[^\t]*\tbranch '(.*)' of ", re.MULTILINE)


class HoldersWork:
    """With `judged`, the end of a range, only branches that lack it count: in CI, what is judged is on one already."""

    def __init__(self, checkout: Checkout, judged: str | None = None) -> None:
        self._checkout, self._judged = checkout, judged
        self._histories: dict[tuple[str, ...], list[VersionChange]] = {}

    @cached_property
    def _tips(self) -> list[BranchTip]:
        if self._judged:
            return branch_work.tips(self._checkout, f"--no-contains={self._judged}")
        found = branch_work.tips(self._checkout)
        with suppress(OSError):  # `git pull URL BRANCH` leaves no ref
            fetched = (self._checkout.git_dir / "FETCH_HEAD").read_text("utf-8", "replace")
            found += [BranchTip(name, "FETCH_HEAD", commit) for commit, name in _FETCHED.findall(fetched)]
        return found

    @cached_property
    def _heads(self) -> dict[str, BranchTip]:
        return {} if self._judged else worktrees.heads(self._checkout)

    def _sources(self, lease: Lease) -> list[str]:
        """The last commits of the holder's branches."""
        found, names = [], {lease.branch}
        head = self._heads.get(lease.worktree)
        if head and lease.worktree != worktrees.mark_of(self._checkout.root):
            found.append(head.commit)
            names.add(head.name)
        names -= {"", *(tip.name for tip in self._tips if tip.is_trunk)}
        # What is committed on my own branch is mine, whatever it is called.
        found += [
            tip.commit for tip in self._tips if tip.name in names and (tip.remote or tip.name != self._checkout.branch)
        ]
        if not (found or names or self._judged):
            # It has branched since it reserved, so any branch may be its own that has passed a guard on its way out.
            found = [tip.commit for tip in self._tips if tip.remote][:100]
        return sorted(set(found))

    def _is_copy(self, alteration: Alteration, sources: list[str]) -> bool:
        """Whether it is what a squash, a cherry-pick or a rebase of some of those commits comes to."""
        path, onto, result = alteration.change
        if not alteration.parent:
            return False
        if (asked := (*sources, f"^{alteration.parent}")) not in self._histories:
            self._histories[asked] = branch_work.history(self._checkout, *asked)
        theirs = [change for change in self._histories[asked] if change.path == path]
        if any(change.new == result for change in theirs):
            return True
        # The likeliest first: all of the commits, one of them, and then any run of them.
        runs = [
            VersionChange(path, first.old, last.new)
            for at, last in enumerate(theirs)
            for first in reversed(theirs[at:])
        ]
        tried = islice(dict.fromkeys([*runs[:1], *theirs, *runs]), _MERGES_TRIED)
        return any(branch_work.gives(self._checkout, onto, change, result) for change in tried)

    def others(self, lease: Lease, alterations: Sequence[Alteration]) -> list[Alteration]:
        """Those of `alterations` that are not the work of the lease's holder."""
        if not (sources := self._sources(lease)):
            return list(alterations)
        commits = {one.commit for one in alterations} - {""}
        feed = "".join(f"{revision}\n" for revision in [*commits, *(f"^{source}" for source in sources)])
        foreign = {"", *self._checkout.git("rev-list", "--ignore-missing", "--stdin", feed=feed).split()}
        return [one for one in alterations if one.commit in foreign and not self._is_copy(one, sources)]
