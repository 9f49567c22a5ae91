"""Filling an empty index from a checkpoint. Whether to believe that is for `rules/checkpoint_rules.py` to say."""

import hashlib
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from chalkboard.base import limits
from chalkboard.format import Unreadable, checkpoint, layout, message
from chalkboard.format.changes import Edit, Landed
from chalkboard.format.checkpoint import Heading
from chalkboard.git import commit_reader, line
from chalkboard.git.mirror import Mirror, ReadBlobs
from chalkboard.index import absorb, open_rows
from chalkboard.index.store import Index

Rows = defaultdict[str, list[list[Any]]]  # by kind

# What rows of the wrong shape lead to. They are read before their signer is known, since they hold the keys.
DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, sqlite3.Error)


def signed_heading(mirror: Mirror, commit: str) -> str | None:
    content = mirror.file_at(commit, layout.CHECKPOINT, limits.HEADER_BYTES)
    return None if content is None else message.text_of(content)


def rows_of(mirror: Mirror, commit: str, heading: Heading) -> Rows:
    """Raises one of DAMAGE."""
    content = mirror.file_at(commit, checkpoint.ROWS, checkpoint.ROWS_BYTES) or b""
    if hashlib.sha256(content).hexdigest() != heading.rows_sha256:
        raise Unreadable("is damaged")
    rows: Rows = defaultdict(list)
    for kind, *values in map(json.loads, content.splitlines()):
        rows[kind].append(values)
    return rows


def restore(index: Index, mirror: Mirror, commit: str) -> line.Turns:
    """From the checkpoint that is in `commit`. Gives the merges on the line before it. Raises one of DAMAGE."""
    heading = checkpoint.parse(signed_heading(mirror, commit) or "")
    rows = rows_of(mirror, commit, heading)
    (tree, left_out), (later, _) = (
        commit_reader.difference(mirror, old, new) for old, new in ((None, heading.commit), (heading.commit, commit))
    )
    if left_out is not None:
        raise Unreadable("names a commit that is past the limits on folders")
    execute = index.database.executemany
    execute("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, 0)", rows["commit"])
    execute("INSERT INTO left_behind VALUES (?)", rows["left_behind"])
    for table in open_rows.WHOLE_TABLES:
        for row in rows[table]:
            index.rows(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    with mirror.reader() as read:
        _Files(index, read, {edit.blob for edit in (*tree, *later) if edit.regular}).take(rows)
    _take_tree(index, tree)
    index.rows("INSERT OR IGNORE INTO operations SELECT operation, seq FROM commits WHERE operation IS NOT NULL")
    # A message's id is that of the operation that sent it, and an overflow ref may outlast its fold.
    index.rows("INSERT OR IGNORE INTO operations SELECT id, seq FROM copies UNION ALL SELECT id, 0 FROM left_behind")
    if index.last_seq != heading.cut.seq or index.seq_of(heading.commit) != heading.cut.seq:
        raise Unreadable("is damaged")
    index.set_meta("start", json.dumps(heading.cut))
    index.set_meta("tip", heading.commit)
    return {merge: line.Turn(parents, followed, []) for merge, followed, *parents in rows["turn"]}


class _Files:
    """Reads the files that the rows name."""

    def __init__(self, index: Index, read: ReadBlobs, at_hand: set[str | None]) -> None:
        self.index, self._read, self._at_hand = index, read, at_hand
        self._absorber = absorb.Absorber(index, read)

    def _with_contents(self, rows: list[list[Any]]) -> Iterator[tuple[Edit, bytes | None, list[Any]]]:
        contents = self._read([row[0] for row in rows if row[0] in self._at_hand], limits.FILE_BYTES)
        for row in rows:
            is_regular = row[0] in self._at_hand
            yield Edit(row[1], row[0], is_regular), next(contents) if is_regular else None, row

    def _insert(self, table: str, row: tuple[object, ...]) -> None:
        self.index.rows(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def take(self, rows: Rows) -> None:
        times = {seq: time for seq, _, time, *_ in rows["commit"]}
        for edit, content, (_, _, seq, until) in self._with_contents(rows["document"]):
            self._insert("documents", absorb.as_document(edit, content, seq)._replace(until=until))
        for edit, content, (_, _, seq) in self._with_contents(rows["event"]):
            if not (event := absorb.as_event(edit, content, seq, times[seq])):
                raise Unreadable("is damaged")
            self._insert("events", event)
        for n, (edit, content, row) in enumerate(self._with_contents(rows["copy"]), 1):
            known = dict(zip(open_rows.COPY_COLUMNS, row, strict=True))
            place = layout.Place(known["recipient"], layout.State(known["state"]), known["name"])
            commit = Landed("", [], times[known["seq"]], "", "", None, [])
            copy = self._absorber.describe(edit, place, content, commit, known["seq"])
            if copy.problem and not known["problem"]:
                raise Unreadable("is damaged")
            if copy.signature:
                del known["date"]
            self._insert("copies", copy._replace(n=n, **known))


def _take_tree(index: Index, tree: list[Edit]) -> None:
    """Read mail that the checkpoint does not hold is kept as a plain file, so that nothing is written over it."""
    blobs = {edit.path: edit.blob for edit in tree}
    mail = dict(index.rows("SELECT path, blob FROM copies WHERE path IS NOT NULL"))
    listed = mail | dict(index.rows("SELECT path, blob FROM documents WHERE until IS NULL"))
    is_open = (
        path
        for path in blobs
        if ((place := layout.place_of(path)) and place.state in (layout.State.UNREAD, layout.State.HELD))
        or (absorb.is_document(path) and not path.startswith("events/"))
    )
    if not (listed.items() <= blobs.items() and all(path in listed for path in is_open)):
        raise Unreadable("does not agree with the hub's files")
    index.database.executemany(
        "INSERT INTO files VALUES (?, ?)", (item for item in blobs.items() if item[0] not in mail)
    )
    absorber = absorb.Absorber(index, lambda blobs, limit: iter(()))
    for folder, files in Counter(filter(None, map(absorb.inbox_of, blobs))).items():
        absorber.count_in_inbox(folder, files)
