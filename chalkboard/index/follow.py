"""Keeping the index level with the mirror, and running it ahead while a delivery is planned."""

import json
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, count, islice
from typing import NamedTuple

from chalkboard.base import ids, limits
from chalkboard.format import layout
from chalkboard.format.changes import Change, Commit, Edit, Landed
from chalkboard.git import line
from chalkboard.git.failures import MirrorDamaged
from chalkboard.git.mirror import Mirror, ReadBlobs
from chalkboard.index import tables
from chalkboard.index.absorb import Absorber, blobs_to_read
from chalkboard.index.seen import SeenLine
from chalkboard.index.store import Index

_READ_AHEAD = 48
_FEW_COMMITS = 200
_FOLDED_FOLDERS = ("inbox/", "attachments/")


class CaughtUp(NamedTuple):
    changed: bool = False
    purged: bool = False  # history that we held is no longer on the hub


class _Blobs:
    """Reads from the mirror, unless the content is already at hand."""

    def __init__(self, read: ReadBlobs) -> None:
        self._read_mirror = read
        self.at_hand: dict[str, bytes | None] = {}

    def read(self, blobs: Sequence[str], limit: int) -> Iterator[bytes | None]:
        stored = self._read_mirror([blob for blob in blobs if blob not in self.at_hand], limit)
        for blob in blobs:
            yield self.at_hand[blob] if blob in self.at_hand else next(stored)

    def reading_ahead(self, commits: Iterator[Landed]) -> Iterator[Landed]:
        """`commits`, with one round trip to Git for many of them."""
        while group := list(islice(commits, _READ_AHEAD)):
            wanted = [blob for commit in group for blob in blobs_to_read(commit)][:_READ_AHEAD]
            self.at_hand = dict(zip(wanted, self._read_mirror(wanted, limits.FILE_BYTES), strict=True))
            yield from group


def build(index: Index, mirror: Mirror) -> None:
    with index.creating():
        _set(index, "epoch", ids.new_id())
        if mirror.exists():
            _advance(index, mirror, 0)


def catch_up(index: Index, mirror: Mirror, last_fetch: float) -> CaughtUp:
    with index.transaction() as keep:
        progress = _advance(index, mirror, last_fetch)
        keep()
    return progress


def _set(index: Index, key: str, value: str | None) -> None:
    index.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


def _advance(index: Index, mirror: Mirror, last_fetch: float) -> CaughtUp:
    refs = mirror.refs()
    old, new = index.tip, refs.get(mirror.branch)
    overflow = {ref: sha for ref, sha in refs.items() if ref.startswith(layout.OVERFLOW_REFS)}
    known = dict(index.rows("SELECT ref, sha FROM overflow"))
    if old == new and overflow == known:
        return CaughtUp()
    seen = SeenLine(index)
    news = _news(mirror, seen, old, new)
    if purged := news is None:
        for table in tables.TABLES:
            index.rows(f"DELETE FROM {table}")
        _set(index, "epoch", ids.new_id())
        news, known, last_fetch = _news(mirror, seen, None, new), {}, 0
    assert news
    commits, merges = news
    if from_scratch := not index.last_seq:
        index.drop_lookups()
    with mirror.reader() as read:
        blobs = _Blobs(read)
        absorber = Absorber(index, blobs.read, last_fetch)
        absorber.forget_overflow()
        for commit in blobs.reading_ahead(commits):
            if turn := merges.get(commit.sha):
                _take_rivals(absorber, mirror, turn)
            absorber.commit(commit)
            for operation in mirror.operations_in(f"{commit.parents[0]}..{commit.sha}") if commit.parents[1:] else ():
                absorber.operation(operation)
        _set(index, "tip", new)
        if new and new != old:
            seen.extend(new, merges)
        _record_overflow(index, mirror, overflow, known)
        for waiting in overflow_commits(index):
            absorber.overflow(_as_landed(waiting, mirror, {}))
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

    return bisect_left(range(1, index.last_seq + 1), True, key=is_later)


def turns(index: Index) -> line.Turns:
    """The merges on the line that the index holds."""
    placed = [(seq, merge, turn) for merge, turn in SeenLine(index).turns().items() if (seq := index.seq_of(merge))]
    return {merge: turn for _, merge, turn in sorted(placed, reverse=True)}


def _record_overflow(index: Index, mirror: Mirror, refs: dict[str, str], known: dict[str, str]) -> None:
    for ref, sha in known.items():
        if refs.get(ref) != sha:
            index.rows("DELETE FROM overflow WHERE ref = ?", (ref,))
    new = {ref: sha for ref, sha in refs.items() if known.get(ref) != sha}
    shas = list(new.values())
    # A command line holds only so many ids.
    logged = {
        commit.sha: commit for start in range(0, len(shas), 200) for commit in mirror.log(*shas[start : start + 200])
    }
    for ref, sha in new.items():
        chain: list[Landed] = []
        commit = logged.get(sha)
        while commit:
            chain.append(commit)
            commit = logged.get(commit.parents[0]) if commit.parents else None
        for commit in reversed(chain):
            added = {
                edit.path: edit.blob
                for edit in commit.edits
                if edit.blob and edit.regular and edit.path.startswith(_FOLDED_FOLDERS)
            }
            row = (ref, sha, commit.operation or commit.sha, commit.author, commit.subject, json.dumps(added))
            index.rows("INSERT INTO overflow VALUES (?, ?, ?, ?, ?, ?)", row)


def overflow_refs(index: Index) -> list[str]:
    return [ref for (ref,) in index.rows("SELECT DISTINCT ref FROM overflow")]


def spent_overflow_refs(index: Index) -> list[str]:
    """The refs whose every operation has been seen on the branch."""
    query = "SELECT ref FROM overflow GROUP BY ref HAVING min(operation IN (SELECT id FROM operations))"
    return [ref for (ref,) in index.rows(query)]


def overflow_commits(index: Index) -> list[Commit]:
    """What is waiting to be folded."""
    query = """SELECT operation, actor, subject, files, min(ref || printf(' %09d', rowid)) FROM overflow
        WHERE operation NOT IN (SELECT id FROM operations) GROUP BY operation ORDER BY 5"""
    return [Commit(row[0], row[1], Change(row[2], json.loads(row[3]))) for row in index.rows(query)]


def _as_landed(commit: Commit, mirror: Mirror, contents: dict[str, bytes | None]) -> Landed:
    edits = []
    for path, content in commit.change.files.items():
        blob = mirror.blob_id(content) if isinstance(content, bytes) else content
        if blob and isinstance(content, bytes):
            contents[blob] = content
        edits.append(Edit(path, blob))
    return Landed("", [], int(time.time()), commit.actor, commit.subject, commit.operation, edits)


class Staging:
    """Puts commits into the index before they exist. The transaction is kept only if their push succeeds."""

    def __init__(self, index: Index, mirror: Mirror, read: ReadBlobs, *, folding: bool) -> None:
        self.index, self.mirror, self._blobs = index, mirror, _Blobs(read)
        self._absorber = Absorber(index, self._blobs.read)
        if folding:
            self._absorber.forget_overflow()

    def add(self, commit: Commit) -> Commit:
        if aside := self._make_room(commit.change):
            commit = commit._replace(change=commit.change._replace(files=aside | commit.change.files))
        self._absorber.commit(_as_landed(commit, self.mirror, self._blobs.at_hand))
        return commit

    def _make_room(self, change: Change) -> dict[str, bytes | str | None]:
        """Move aside each file that stands where `change` needs a folder. Git would drop it without a word."""
        written = (path.split("/")[:-1] for path, content in change.files.items() if content is not None)
        aside: dict[str, bytes | str | None] = {}
        for folder in {folder for parts in written for folder in accumulate(parts, "{}/{}".format)}:
            if blob := self.index.blob_at(folder):
                aside[folder] = None
                with suppress(MirrorDamaged):  # a submodule has no content to keep
                    next(self._blobs.read([blob], 0))
                    names = (f"{folder}.kept-{number}" for number in count(1))
                    aside[next(name for name in names if not self.index.blob_at(name))] = blob
        return aside

    def fold(self, commit: Commit) -> Commit:
        """Folding never refuses and never overwrites."""
        new = {path: blob for path, blob in commit.change.files.items() if not self.index.blob_at(path)}
        return self.add(commit._replace(change=commit.change._replace(files=new)))


def confirm(index: Index, shas: Sequence[str]) -> None:
    """Give the staged commits the ids under which they were pushed."""
    first = index.last_seq - len(shas) + 1
    index.database.executemany("UPDATE commits SET sha = ?2 WHERE seq = ?1", enumerate(shas, first))
    _set(index, "tip", shas[-1])
    with suppress(OSError):  # the push has landed, and an earlier tip is on the line too
        SeenLine(index).extend(shas[-1])
