"""The index's tables, and their rows as Python sees them. `seq` numbers the line's commits from 1."""

import json
from typing import NamedTuple

from chalkboard.format import Fields, State, documents, sealing
from chalkboard.format.message import URGENT

# Part of the file's name: a new version builds its own index beside the old one.
VERSION = 7
END = 1 << 62  # later than every commit

TABLES = {
    "meta": "(key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "commits": "(seq INTEGER PRIMARY KEY, sha, time, author, subject, operation, absent_at)",
    "operations": "(id TEXT PRIMARY KEY, seq) WITHOUT ROWID",
    "files": "(path TEXT PRIMARY KEY, blob) WITHOUT ROWID",  # everything at the tip that is not mail
    "left_behind": "(id TEXT PRIMARY KEY) WITHOUT ROWID",  # late mail that the checkpoint names and does not hold
    "inboxes": "(address TEXT PRIMARY KEY, folder, files) WITHOUT ROWID",
    "overflow": "(ref, sha, operation, actor, subject, files)",
    "provisional": "(id TEXT PRIMARY KEY) WITHOUT ROWID",  # mail with answers that a change of keys can still turn
    "documents": "(path TEXT, blob, seq INTEGER, until INTEGER, raw_fields, digest, signature, problem)",
    # Cards and policies from a side of the merge at `seq` that was not followed, and left the line at `fork`.
    "rivals": "(side, fork INTEGER, path TEXT, blob, seq INTEGER, until, raw_fields, digest, signature, problem)",
    "events": """(id TEXT UNIQUE, seq INTEGER, kind TEXT, actor TEXT, target TEXT, recipient TEXT, date TEXT, path,
        raw_fields, digest, signature, blob)""",
    "tasks": """(key TEXT PRIMARY KEY, name, title, requester, recipient, raw_after, raw_files, project, plan,
        seq INTEGER, position INTEGER, stage TEXT, owner TEXT, step, dropper)""",
    "waits": "(waiter, target, subject, until TEXT, seq, PRIMARY KEY (waiter, target))",
    "handovers": "(message, former, heir, PRIMARY KEY (message, former)) WITHOUT ROWID",
    "pauses": "(id TEXT PRIMARY KEY, address, author, person, reason, date, lifted, seq INTEGER)",
    "copies": """(n INTEGER PRIMARY KEY, id TEXT, recipient TEXT, state TEXT, path TEXT, name, blob, seq INTEGER,
        moved INTEGER, twin, sender TEXT, subject TEXT, date TEXT, thread TEXT, in_reply_to TEXT, supersedes TEXT,
        sent_importance, importance, revision, ack, owed, settled_by, quiet, auto, expires, legacy, problem,
        raw_fields, digest, signature, withheld)""",
}
FORCED = "operation IS NOT NULL AND subject GLOB 'Forced *'"
NO_BARE_RECEIPT = """(kind != 'receipt' OR instr(raw_fields, '"note":'))"""
# Taking in commits needs these. The others are made after a first build, which is much faster than keeping them up.
BUILDING_INDEXES = (
    "copies (id, recipient)",
    "copies (path)",
    "copies (sender) WHERE owed",
    "copies (in_reply_to) WHERE in_reply_to IS NOT NULL",
    "documents (until, path)",
    "documents (path, seq)",
    "documents (seq)",
    "events (target)",
    "commits (sha)",
)
INDEXES = (
    "commits (author)",
    "commits (time)",
    f"commits (time) WHERE {FORCED}",
    "tasks (stage)",
    "tasks (seq)",
    "waits (until)",
    "events (seq)",
    "events (kind)",
    "copies (state) WHERE state = 'held'",
    "copies (date) WHERE state = 'unread' AND importance = 3",
    f"events (recipient) WHERE {NO_BARE_RECEIPT}",
    "copies (date)",
    "copies (date) WHERE owed",
    "copies (recipient, date, state, twin, problem) WHERE state = 'unread' AND NOT twin",  # covers the backlogs
    "copies (recipient)",
    "copies (recipient, importance DESC) WHERE state = 'unread'",
    "copies (recipient) WHERE owed",
    "copies (sender)",
    "copies (sender) WHERE owed",  # again: of two indexes that fit alike, SQLite takes the later
    "copies (thread)",
    "copies (seq)",
    "copies (moved)",
    "copies (supersedes) WHERE supersedes IS NOT NULL",
)


class CommitRow(NamedTuple):
    seq: int
    sha: str
    time: int  # the committer's word
    author: str
    subject: str
    operation: str | None
    absent_at: float  # our own: when we last fetched and it was not there, or 0


class Copy(NamedTuple):
    """One recipient's copy of a message."""

    n: int  # order of arrival; not stable between rebuilds, so never store it
    id: str
    recipient: str
    state: State
    path: str | None  # None once the file is only in history
    name: str
    blob: str
    seq: int | None  # the commit that brought it; None while it is in an overflow ref
    moved: int | None  # the commit that gave it its present state
    twin: int  # a second file for a copy that is already known, which is never shown
    sender: str | None  # as the file claims; free text in hand-typed mail
    subject: str
    date: str
    thread: str
    in_reply_to: str | None
    supersedes: str | None
    sent_importance: int  # an index into message.IMPORTANCE
    importance: int  # after its sender's changes
    revision: int
    ack: int  # it asked for a receipt
    owed: int  # and has not had one
    settled_by: str | None  # the id of the receipt or reply
    quiet: int
    auto: int
    expires: str | None
    legacy: int  # it has no id of its own, so its sender cannot see events
    problem: str | None  # why it cannot be read
    raw_fields: str
    digest: bytes
    signature: str | None
    withheld: str | None = None  # the id of the pause under which it came; it is then held wherever its file is

    @property
    def fields(self) -> Fields:
        """The header, less what has a column here."""
        return _fields(self.raw_fields)

    @property
    def key(self) -> str:
        """What identifies it within an inbox, on every machine."""
        return f"{self.id}/{self.digest[:8].hex()}"

    @property
    def is_delivered(self) -> bool:
        return self.state in (State.UNREAD, State.READ)

    @property
    def is_urgent(self) -> bool:
        return self.importance == URGENT

    @property
    def is_sealed(self) -> bool:
        return self.fields.get("sealed") == sealing.FORMAT

    @property
    def has_moved(self) -> bool:
        """Whether it has left the place where it arrived, even if it was put back."""
        return self.moved != self.seq


class Event(NamedTuple):
    id: str
    seq: int
    kind: str
    actor: str
    target: str
    recipient: str
    date: str
    path: str
    raw_fields: str
    digest: bytes
    signature: str | None
    blob: str

    @property
    def fields(self) -> Fields:
        return _fields(self.raw_fields)

    def text(self, key: str) -> str | None:
        return documents.string(self.fields.get(key))


class Document(NamedTuple):
    """One version of a YAML file that is not an event."""

    path: str
    blob: str
    seq: int
    until: int | None  # the commit that replaced or deleted it
    raw_fields: str
    digest: bytes
    signature: str | None
    problem: str | None

    @property
    def fields(self) -> Fields:
        return _fields(self.raw_fields)


def _fields(raw: str) -> Fields:
    fields: Fields = json.loads(raw)
    return fields
