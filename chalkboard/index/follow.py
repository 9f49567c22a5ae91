"""Keeping the index level with the mirror."""

import json
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from chalkboard.base import ids
from chalkboard.format import layout
from chalkboard.format.changes import Landed
from chalkboard.git import line
from chalkboard.git.mirror import Mirror
from chalkboard.index import pause_rows, tables
from chalkboard.index.absorb import Absorber
from chalkboard.index.seen import SeenLine
from chalkboard.index.staging import Blobs, as_landed
from chalkboard.index.store import Index

Progress = Callable[[int], object]  # given the number of the commit that has been reached

_FEW_COMMITS = 200
_FOLDED_FOLDERS = ("inbox/", "attachments/")


class CaughtUp(NamedTuple):
    changed: bool = False
    purged: bool = False  # history that we held is no longer on the hub


class HistoryNeeded(Exception):
    """The line must be read from its start, and the mirror is shallow."""


def build(index: Index, mirror: Mirror, refs: dict[str, str] | None = None, progress: Progress | None = None) -> None:
    """From the start of the line; or, if the mirror lacks that, from the checkpoint that this machine began at."""
    with index.creating():
        index.set_meta("epoch", ids.new_id())
        if not mirror.exists():
            return
        refs = mirror.refs() if refs is None else refs
        if (start := SeenLine(index).start()) and mirror.is_cut_short(mirror.branch):
            from chalkboard.index import restoring

            restoring.restore(index, mirror, start)
        _advance(index, mirror, 0, refs, progress)


def catch_up(index: Index, mirror: Mirror, last_fetch: float, refs: dict[str, str] | None) -> CaughtUp:
    with index.transaction() as keep:
        progress = _advance(index, mirror, last_fetch, mirror.refs() if refs is None else refs)
        keep()
    return progress


def _advance(
    index: Index, mirror: Mirror, last_fetch: float, refs: dict[str, str], progress: Progress | None = None
) -> CaughtUp:
    old, new = index.tip, refs.get(mirror.branch)
    overflow = {ref: sha for ref, sha in refs.items() if ref.startswith(layout.OVERFLOW_REFS)}
    known = dict(index.rows("SELECT ref, sha FROM overflow"))
    if old == new and overflow == known:
        return CaughtUp()
    seen = SeenLine(index)
    news = _news(mirror, seen, old, new)
    if new and (news is None or not old) and mirror.is_cut_short(new):
        raise HistoryNeeded
    if purged := news is None:
        pause_rows.set_aside(index)
        for table in tables.TABLES.keys() - {"pauses"}:
            index.rows(f"DELETE FROM {table}")
        index.set_meta("epoch", ids.new_id())
        news, known, last_fetch = _news(mirror, seen, None, new), {}, 0
    assert news
    commits, merges = news
    if from_scratch := not index.last_seq:
        index.drop_lookups()
    with mirror.reader() as read:
        blobs = Blobs(read)
        absorber = Absorber(index, blobs.read, last_fetch)
        absorber.forget_overflow()
        for commit in blobs.reading_ahead(commits):
            if turn := merges.get(commit.sha):
                _take_rivals(absorber, mirror, turn)
            absorber.commit(commit)
            if progress and not absorber.seq % _FEW_COMMITS:
                progress(absorber.seq)
            for operation in mirror.operations_in(f"{commit.parents[0]}..{commit.sha}") if commit.parents[1:] else ():
                absorber.operation(operation)
        index.set_meta("tip", new)
        if purged:
            pause_rows.put_back(index)
        if new and new != old:
            seen.extend(new, merges)
        _record_overflow(index, mirror, overflow, known)
        for waiting in index.overflow_commits():
            absorber.overflow(as_landed(waiting, mirror.algorithm, {}))
    if from_scratch:
        index.add_lookups()
    return CaughtUp(True, purged)


def _news(
    mirror: Mirror, seen: SeenLine, old: str | None, new: str | None
) -> tuple[Iterator[Landed], line.Turns] | None:
    """The line after `old`, and its merges; None if history has been rewritten."""
    if old == new:
        return iter(()), {}
    if not new:
        return None
    if old:
        # Nearly always a few commits and no merge, and then one call to Git is enough.
        few = list(mirror.log("--ignore-missing", f"--max-count={_FEW_COMMITS}", new, f"^{old}"))
        if few and few[0].parents == [old] and not any(commit.parents[1:] for commit in few):
            return iter(few), {}
    merges = line.trace(mirror, new, old, old or seen.tip(), seen.turns())
    return None if merges is None else (line.commits(mirror, new, old, merges), merges)


def _take_rivals(absorber: Absorber, mirror: Mirror, turn: line.Turn) -> None:
    for side in turn.rivals:
        if edits := line.key_edits(mirror, side, f"^{turn.followed}"):
            absorber.rival(side, _fork(absorber.index, mirror, side), edits)


def _fork(index: Index, mirror: Mirror, side: str) -> int:
    """The number of the last commit on the line that `side` descends from, or 0."""

    def is_later(seq: int) -> bool:
        return not mirror.has_ancestor(side, index.shas(seq - 1, seq)[seq])

    first = start.seq if (start := index.start) else 1
    return first - 1 + bisect_left(range(first, index.last_seq + 1), True, key=is_later)


def turns(index: Index) -> line.Turns:
    """The merges on the line that the index holds."""
    placed = [(seq, merge, turn) for merge, turn in SeenLine(index).turns().items() if (seq := index.seq_of(merge))]
    return {merge: turn for _, merge, turn in sorted(placed, reverse=True)}


def _record_overflow(index: Index, mirror: Mirror, refs: dict[str, str], known: dict[str, str]) -> None:
    gone = [ref for ref, sha in known.items() if refs.get(ref) != sha]
    index.rows("DELETE FROM overflow WHERE ref IN (SELECT value FROM json_each(?))", (json.dumps(gone),))
    new = {ref: sha for ref, sha in refs.items() if known.get(ref) != sha}
    logged = {commit.sha: commit for commit in mirror.log(*new.values())} if new else {}
    recorded = set[str]()  # refs that share a history would otherwise each repeat all of it
    for ref, sha in new.items():
        chain: list[Landed] = []
        commit = logged.get(sha)
        while commit and not (chain and commit.sha in recorded):
            chain.append(commit)
            recorded.add(commit.sha)
            commit = logged.get(commit.parents[0]) if commit.parents else None
        for commit in reversed(chain):
            added = {
                edit.path: edit.blob
                for edit in commit.edits
                if edit.blob and edit.regular and edit.path.startswith(_FOLDED_FOLDERS)
            }
            row = (ref, sha, commit.operation or commit.sha, commit.author, commit.subject, json.dumps(added))
            index.rows("INSERT INTO overflow VALUES (?, ?, ?, ?, ?, ?)", row)
