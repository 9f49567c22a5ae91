"""The hub's line: the commits that have been the tip of its branch, which at a merge need not be first parents."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from chalkboard.format import layout
from chalkboard.format.changes import TRAILER, Edit, Landed
from chalkboard.git.mirror import Mirror

_KEY_FILES = ("teams", layout.POLICY)
_WRITTEN = re.compile(r"^:\d+ 100\d+ \w+ (\w+) \w\t([!#-~]+\.yaml)$", re.MULTILINE)


class Turn(NamedTuple):
    """Where the line goes at a merge."""

    parents: list[str]  # in Git's order
    followed: str
    rivals: list[str]  # other parents that may have been the hub's tip, for all that this machine knows


Turns = dict[str, Turn]  # by merge, newest first


def _only_in(parent: str, parents: Sequence[str]) -> list[str]:
    return [parent, *(f"^{other}" for other in parents if other != parent)]


def key_edits(mirror: Mirror, *revisions: str) -> list[Edit]:
    """Every version of a card or of the policy that `revisions` wrote, ancestors first."""
    options = "--full-history --topo-order --reverse --format= --raw --root --no-abbrev --no-renames"
    listing = mirror.run("log", *options.split(), *revisions, "--", *_KEY_FILES)
    return [Edit(path, blob) for blob, path in _WRITTEN.findall(listing)]


def _guess(mirror: Mirror, parents: list[str], possible: list[str]) -> Turn:
    """Clients commit only on the hub's tip, so a side with work of theirs was the line. Anyone can imitate that."""

    def has_operations(parent: str) -> bool:
        return bool(mirror.run("rev-list", "-1", f"--grep=^{TRAILER}: ", *_only_in(parent, possible), "--"))

    likely = list(filter(has_operations, possible)) or possible
    if likely[1:]:
        likely = [parent for parent in likely if key_edits(mirror, *_only_in(parent, possible))] or likely
    return Turn(parents, likely[0], [parent for parent in possible if parent != likely[0]])


def trace(mirror: Mirror, tip: str, stop: str | None, anchor: str | None, known: Mapping[str, Turn]) -> Turns | None:
    """The merges on the line from `tip` back to `stop`, or to its start; None if it does not lead to `stop`.

    `anchor` is a commit that is known to be on the line, and `known` holds the turns that were taken before.
    """
    listing = mirror.run("rev-list", "--ignore-missing", "--topo-order", "--parents", *_range(tip, stop), "--")
    graph, past_anchor = dict[str, list[str]](), {anchor}
    for sha, *parents in map(str.split, reversed(listing.splitlines())):
        graph[sha] = parents
        if not past_anchor.isdisjoint(parents):
            past_anchor.add(sha)
    turns: Turns = {}
    at: str | None = tip
    while at != stop and at in graph:
        parents = graph[at]
        if not parents[1:]:
            at = parents[0] if parents else None
            continue
        distinct = list(dict.fromkeys(parents))
        possible = [parent for parent in distinct if parent in past_anchor] or distinct
        if (turn := known.get(at)) and turn.followed in possible:
            turns[at] = turn._replace(rivals=[rival for rival in turn.rivals if rival in possible])
        else:
            turns[at] = _guess(mirror, parents, possible) if possible[1:] else Turn(parents, possible[0], [])
        at = turns[at].followed
    return turns if at == stop else None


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


def retrace(mirror: Mirror, tip: str, positions: Sequence[int]) -> Turns | None:
    """The line from `tip` back that follows the parents at `positions`; None if those do not fit its merges."""
    listing = mirror.run("rev-list", "--parents", tip, "--")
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
    return turns if len(turns) == len(positions) else None
