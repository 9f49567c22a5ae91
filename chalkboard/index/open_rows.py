"""What is still open on the hub, as a checkpoint lists it; and what a policy may therefore take out of the tree.

Mail, events and documents are listed by blob, with only what the fold has worked out about them. Whoever starts from a
checkpoint reads their fields and signatures from the files, so a checkpoint's signer cannot put words in their mouths.
"""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from chalkboard.format import EventKind, layout
from chalkboard.format.checkpoint import Cut
from chalkboard.index import follow
from chalkboard.index.store import Index

Row = tuple[Any, ...]  # its kind, then its values

_WHOLE_COMMITS, _WHOLE_COPIES = 750, 300  # whichever is the fewer
_KNOWN_COPIES = 5000
_LATEST = 500  # what the rules look back on, of a person's mail and of a kind of event
# These matter no longer than what they are about. Pauses, approvals, decisions and key requests stay for good.
_PASSING = json.dumps(
    [
        *(EventKind.RECEIPT, EventKind.WITHDRAWAL, EventKind.IMPORTANCE, EventKind.LATE_READ, EventKind.PING),
        *(EventKind.PONG, EventKind.TASK, EventKind.WAIT, EventKind.GONE, EventKind.HANDOVER, EventKind.PAUSE_SEEN),
        *(EventKind.HOLD, EventKind.OVERDUE, EventKind.CLAIM, EventKind.ESCALATION, EventKind.UNFILED),
        EventKind.BRANCH_WORK,
    ]
)
_LISTED = "IN (SELECT value FROM json_each({}))"
_OPEN_TASKS = "SELECT key FROM tasks WHERE stage IN ('free', 'held')"
_KEY_FILE = f"(path = '{layout.POLICY}' OR path GLOB 'teams/*')"
_LATEST_OF = "substr({}(printf('%016d', seq) || id), 17)"  # `n` would differ between machines
COPY_COLUMNS = (
    *("blob", "path", "name", "seq", "recipient", "state", "moved", "twin", "date", "thread", "importance"),
    *("revision", "owed", "problem", "withheld", "settled_by"),
)
WHOLE_TABLES = {
    "tasks": "1",
    "handovers": "1",
    "provisional": "1",
    "waits": "until > ?",
    "pauses": "id IN (SELECT id FROM events)",  # one that outlasted a rewrite is this machine's knowledge alone
}


class OpenRows(NamedTuple):
    rows: list[Row]
    gone: dict[str, str]  # from blob to path, for the files that the rows name and the tree no longer has


def cut_here(index: Index, date: str) -> Cut:
    seq = index.last_seq
    crowded = index.value("SELECT seq FROM copies ORDER BY seq DESC LIMIT 1 OFFSET ?", (_WHOLE_COPIES,)) or 0
    known = index.value("SELECT date FROM copies ORDER BY date DESC LIMIT 1 OFFSET ?", (_KNOWN_COPIES,)) or "0"
    return Cut(seq, date, max(seq - _WHOLE_COMMITS, crowded) + 1, known)


def _messages(index: Index, cut: Cut) -> set[str]:
    """The ids of open and late mail, of what is next to that in its thread, and of what later verdicts rest on."""
    open_ = f"""SELECT id FROM copies WHERE state IN ('unread', 'held') OR owed OR moved >= ?1
        OR thread IN ({_OPEN_TASKS}) OR id IN (SELECT target FROM waits WHERE until > ?2)
        OR id IN (SELECT id FROM provisional) OR id IN (SELECT target FROM events WHERE seq >= ?1)
        OR (date > date(?2, '-15 days') AND instr(raw_fields, '"accepts":'))
        UNION SELECT * FROM (SELECT id FROM copies WHERE recipient = 'human' ORDER BY seq DESC, id LIMIT {_LATEST})"""
    found = set(index.column(open_, (cut.whole_from, cut.date)))
    listed = _LISTED.format("?1")
    neighbours = f"""SELECT in_reply_to FROM copies WHERE id {listed} AND in_reply_to IS NOT NULL
        UNION SELECT id FROM copies WHERE in_reply_to {listed} UNION SELECT id FROM copies WHERE supersedes {listed}"""
    # Who has written to whom, and the first use of each delegate's key, which opens its signature.
    marks = f"""SELECT {_LATEST_OF.format("max")} FROM copies WHERE state != 'deleted' GROUP BY sender, recipient
        UNION SELECT {_LATEST_OF.format("min")} FROM copies WHERE instr(sender, '~')
        GROUP BY sender, substr(signature, 1, 88)"""
    return found | set(index.column(neighbours, (json.dumps(sorted(found)),))) | set(index.column(marks))


def _events(index: Index, cut: Cut, messages: set[str]) -> list[str]:
    before = f"SELECT value FROM tasks, json_each(raw_after) WHERE tasks.key IN ({_OPEN_TASKS})"
    query = f"""SELECT id FROM events WHERE seq >= ?1 OR kind NOT {_LISTED.format("?2")}
        OR target {_LISTED.format("?3")} OR id {_LISTED.format("?3")} OR target IN ({_OPEN_TASKS} UNION {before})
        OR target IN (SELECT id FROM pauses WHERE lifted IS NULL) OR id IN (SELECT id FROM events
            WHERE kind = '{EventKind.BRANCH_WORK}' ORDER BY seq DESC, id LIMIT {_LATEST})"""
    return index.column(query, (cut.whole_from, _PASSING, json.dumps(sorted(messages))))


def _commits(index: Index, cut: Cut, wanted: set[int]) -> Iterator[Row]:
    """Those wanted and the late ones; and between them any that claims a later time, since a grant expires by that."""
    acts = "SELECT max(seq) FROM commits GROUP BY author, substr(subject, 1, 6) IN ('Pong: ', 'Read: ', 'Gone: ')"
    wanted = wanted | {1, cut.seq, *range(cut.whole_from, cut.seq), *index.column(acts)}
    for first, last in pairwise(sorted(wanted)):
        query = "SELECT seq FROM commits WHERE seq > ? AND seq <= ? ORDER BY +time DESC, seq DESC LIMIT 1"
        wanted.update(index.column(query, (first, last)) if last > first + 1 else ())
    query = f"SELECT seq, sha, time, author, subject, operation FROM commits WHERE seq {_LISTED.format('?')}"
    yield from (("commit", *row) for row in index.rows(query, (json.dumps(sorted(wanted)),)))


def listing(index: Index, cut: Cut) -> OpenRows:
    """`index` must hold the whole history up to `cut`, and nothing more."""
    messages = _messages(index, cut)
    ids = json.dumps(sorted(messages))
    query = f"""SELECT {", ".join(COPY_COLUMNS)} FROM copies WHERE id {_LISTED.format("?")} AND state != 'deleted'"""
    copies = index.rows(f"{query} ORDER BY n", (ids,))
    gone = dict(index.rows(f"SELECT blob, name FROM ({query}) WHERE path IS NULL AND problem IS NULL", (ids,)))
    query = f"""SELECT blob, path, seq, (SELECT blob FROM files WHERE files.path = events.path) IS blob FROM events
        WHERE id {_LISTED.format("?")} ORDER BY rowid"""
    events = index.rows(query, (json.dumps(_events(index, cut, messages)),))
    query = f"""SELECT blob, path, seq, until, problem FROM documents
        WHERE until IS NULL OR until >= ? OR {_KEY_FILE} ORDER BY rowid"""
    documents = index.rows(query, (cut.whole_from,))
    query = f"""SELECT id FROM copies WHERE date >= ? AND id NOT {_LISTED.format("?")}
        GROUP BY id HAVING NOT max(state = 'deleted') ORDER BY min(n)"""
    left_behind = index.column(query, (cut.known_since, ids))
    turns = follow.turns(index)

    seqs = {row[3] for row in copies} | {row[6] for row in copies} | {row[2] for row in events}
    seqs |= {seq for row in documents for seq in row[2:4]} | set(map(index.seq_of, turns))
    rows: list[Row] = [*_commits(index, cut, seqs - {None})]
    rows += [("turn", merge, turn.followed, *turn.parents) for merge, turn in turns.items()]
    rows += [("document", *row[:4]) for row in documents]
    rows += [("event", *row[:3]) for row in events]
    rows += [("copy", *row) for row in copies]
    rows += [("left_behind", message_id) for message_id in left_behind]
    for table, condition in WHOLE_TABLES.items():
        query = f"SELECT * FROM {table} WHERE {condition}"
        rows += [(table, *row) for row in index.rows(query, [cut.date] * query.count("?"))]

    gone |= {blob: path for blob, path, _, is_in_tree in events if not is_in_tree}
    gone |= {blob: path for blob, path, _, until, problem in documents if until and not problem}
    return OpenRows(rows, gone)


def files_of_checkpoint(index: Index) -> dict[str, str]:
    return dict(index.rows("SELECT path, blob FROM files WHERE path > 'checkpoint/' AND path < 'checkpoint0'"))


def read_in_tree(index: Index) -> int:
    return int(index.value("SELECT count(*) FROM copies WHERE path > '' AND +state = 'read'"))


def surplus(index: Index, date: str, keep: int) -> list[str]:
    """The files of all but the latest `keep` read messages, and of events as old, sparing whatever is open."""
    in_tree = "FROM copies WHERE path > '' AND +state = 'read' AND +seq"
    if not (last := index.value(f"SELECT moved {in_tree} ORDER BY +moved DESC LIMIT 1 OFFSET ?", (keep,))):
        return []
    cut = cut_here(index, date)
    messages = _messages(index, cut)
    query = f"SELECT path {in_tree} AND +moved <= ? AND id NOT {_LISTED.format('?')}"
    mail = index.column(query, (last, json.dumps(sorted(messages))))
    query = f"""SELECT events.path FROM events CROSS JOIN files USING (path) WHERE +seq <= ?
        AND id NOT {_LISTED.format("?")} AND NOT EXISTS
            (SELECT 1 FROM copies WHERE id = target AND +path NOT {_LISTED.format("?")})"""
    return mail + index.column(query, (last, json.dumps(_events(index, cut, messages)), json.dumps(mail)))
