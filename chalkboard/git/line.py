"""The hub's line: the commits that have been the tip of its branch, which at a merge need not be first parents."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from chalkboard.format import layout
from chalkboard.format.changes import TRAILER, Edit, Landed
from chalkboard.git import commit_reader
from chalkboard.git.mirror import Mirror

_KEY_FILE = re.compile(rf"teams/[!#-~]+\.yaml|{re.escape(layout.POLICY)}")


class Turn(NamedTuple):
    """Where the line goes at a merge."""

    parents: list[str]  # in Git's order
    followed: str
    rivals: list[str]  # other parents that may have been the hub's tip, for all that this machine knows


Turns = dict[str, Turn]  # by merge, newest first


def _key_edits_in(mirror: Mirror, shas: Sequence[str]) -> Iterator[Edit]:
    for commit in commit_reader.read_each(mirror, shas):
        yield from (edit for edit in commit.edits if edit.blob and edit.regular and _KEY_FILE.fullmatch(edit.path))


def key_edits(mirror: Mirror, *revisions: str) -> list[Edit]:
    """Every version of a card or of the policy that `revisions` wrote, ancestors first."""
    shas = mirror.run("rev-list", "--no-merges", "--topo-order", "--reverse", *revisions, "--").split()
    return list(_key_edits_in(mirror, shas))


class _Graph:
    """The commits of a range."""

    def __init__(self, mirror: Mirror, revisions: list[str]) -> None:
        self._mirror, self._revisions = mirror, ["--ignore-missing", *revisions, "--"]
        listing = mirror.run("rev-list", "--topo-order", "--parents", *self._revisions)
        self.parents = {sha: parents for sha, *parents in map(str.split, listing.splitlines())}  # descendants first

    @cached_property
    def _order(self) -> dict[str, int]:
        return {sha: number for number, sha in enumerate(self.parents)}

    @cached_property
    def _operations(self) -> set[str]:
        return set(self._mirror.run("rev-list", f"--grep=^{TRAILER}: ", *self._revisions).split())

    def _sides(self, heads: list[str]) -> dict[str, list[str]]:
        """For each of `heads`, the commits that no other leads to. One walk serves all, and ends where they meet."""
        sides: dict[str, list[str]] = {head: [] for head in heads}
        owners: dict[str, str | None] = {head: head for head in heads if head in self._order}  # None for shared
        waiting, unshared = sorted((self._order[head], head) for head in owners), len(owners)
        while unshared:
            _, sha = heapq.heappop(waiting)
            if owner := owners[sha]:
                sides[owner].append(sha)
                unshared -= 1
            for parent in filter(self._order.__contains__, self.parents[sha]):
                if parent not in owners:
                    owners[parent], unshared = owner, unshared + bool(owner)
                    heapq.heappush(waiting, (self._order[parent], parent))
                elif owners[parent] not in (owner, None):
                    owners[parent], unshared = None, unshared - 1
        return sides

    def guess(self, possible: list[str]) -> str:
        """Clients commit only on the hub's tip, so a side with work of theirs was the line. Anyone can imitate that."""
        sides = self._sides(possible)
        likely = [head for head in possible if not self._operations.isdisjoint(sides[head])] or possible

        def changes_keys(head: str) -> bool:
            return any(_key_edits_in(self._mirror, [sha for sha in reversed(sides[head]) if not self.parents[sha][1:]]))

        return next(filter(changes_keys, likely), likely[0]) if likely[1:] else likely[0]


def trace(mirror: Mirror, tip: str, stop: str | None, anchor: str | None, known: Mapping[str, Turn]) -> Turns | None:
    """The merges on the line from `tip` back to `stop`, or to its start; None if it does not lead to `stop`.

    `anchor` is a commit that is known to be on the line, and `known` holds the turns that were taken before.
    """
    graph = _Graph(mirror, _range(tip, stop))
    if anchor and not stop and anchor not in graph.parents:
        anchor = _last_kept(mirror, tip, anchor, known)
    past_anchor = {anchor}
    for sha, parents in reversed(graph.parents.items()):
        if not past_anchor.isdisjoint(parents):
            past_anchor.add(sha)
    turns: Turns = {}
    at: str | None = tip
    while at != stop and at in graph.parents:
        parents = graph.parents[at]
        if not parents[1:]:
            at = parents[0] if parents else None
            continue
        distinct = list(dict.fromkeys(parents))
        possible = [parent for parent in distinct if parent in past_anchor] or distinct
        if (turn := known.get(at)) and turn.followed in possible:
            turns[at] = turn._replace(rivals=list(filter(set(possible).__contains__, turn.rivals)))
        else:
            followed = graph.guess(possible) if possible[1:] else possible[0]
            turns[at] = Turn(parents, followed, [parent for parent in possible if parent != followed])
        at = turns[at].followed
    return turns if at == stop else None


def _last_kept(mirror: Mirror, tip: str, old_tip: str, known: Mapping[str, Turn]) -> str | None:
    """After a rewind, the last commit of the old line that `tip` still leads to."""
    lost = _Graph(mirror, _range(old_tip, tip)).parents
    at: str | None = old_tip
    while at in lost:
        at = known[at].followed if at in known else next(iter(lost[at]), None)
    return at


def _range(tip: str, stop: str | None) -> list[str]:
    return [tip, f"^{stop}"] if stop else [tip]


def _stand_in(mirror: Mirror, merge: str, parent: str) -> str:
    """A commit like `merge` with only `parent`, since Git compares with no parent but the first. No ref holds it."""
    tree, _, rest = mirror.run("cat-file", "commit", merge).partition("\n")
    text = f"{tree}\nparent {parent}\n" + re.sub(r"\A(?:parent \w+\n)+", "", rest)
    return mirror.run("hash-object", "-t", "commit", "-w", "--literally", "--stdin", stdin=text.encode()).strip()


def stretches(mirror: Mirror, tip: str, stop: str | None, turns: Turns) -> Iterator[tuple[str, str | None]]:
    """The line as ranges of first parents, oldest first; each with the merge that it stands in for, if it does."""
    for merge, turn in reversed(turns.items()):
        if turn.followed != turn.parents[0]:
            yield f"{stop}..{turn.followed}" if stop else turn.followed, None
            yield f"{turn.followed}..{_stand_in(mirror, merge, turn.followed)}", merge
            stop = merge
    yield f"{stop}..{tip}" if stop else tip, None


def commits(mirror: Mirror, tip: str, stop: str | None, turns: Turns) -> Iterator[Landed]:
    """The line, oldest first. A merge has the followed parent first, and makes all that differs from that parent."""
    for revisions, merge in stretches(mirror, tip, stop, turns):
        for commit in mirror.log(revisions):
            if merge:
                others = [parent for parent in turns[merge].parents if parent != turns[merge].followed]
                yield commit._replace(sha=merge, parents=commit.parents + others)
            else:
                yield commit


def retrace(mirror: Mirror, tip: str, positions: Sequence[int], stop: str | None = None) -> Turns | None:
    """The line from `tip` back to `stop` that follows the parents at `positions`; None if those do not fit."""
    listing = mirror.run("rev-list", "--parents", *_range(tip, stop), "--")
    graph = {sha: parents for sha, *parents in map(str.split, listing.splitlines())}
    turns: Turns = {}
    while parents := graph.get(tip):
        if not parents[1:]:
            tip = parents[0]
        elif len(turns) < len(positions) and (position := positions[len(turns)]) < len(parents):
            turns[tip] = Turn(parents, parents[position], [])
            tip = parents[position]
        else:
            return None
    return turns if (tip == stop if stop else len(turns) == len(positions)) else None
