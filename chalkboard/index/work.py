"""The queries about shared work: tasks, waits, and questions that were taken over."""

import json
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from chalkboard.format import EventKind
from chalkboard.index.copies import DELIVERED
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy, Event

_OPEN = "stage IN ('free', 'held')"
_IN_LIST = "IN (SELECT value FROM json_each(?))"


class Stage(StrEnum):
    """What the hub's events say of a task. Its state also depends on other tasks and on mail."""

    FREE = "free"
    HELD = "held"
    DONE = "done"
    CANCELLED = "cancelled"


@lru_cache(4096)
def _strings(raw: str) -> tuple[str, ...]:
    return tuple(json.loads(raw))


class TaskRow(NamedTuple):
    key: str  # in lower case, as its thread has it
    name: str  # the key as it was typed
    title: str
    requester: str
    recipient: str | None  # the address or group that it is for
    raw_after: str
    raw_files: str
    project: str | None
    plan: str | None
    seq: int
    position: int  # among those that came in one commit
    stage: str = Stage.FREE
    owner: str | None = None  # who holds it, or finished it
    step: str | None = None  # the id of the event that brought it to this stage
    dropper: str | None = None  # who last handed it back

    @property
    def after(self) -> list[str]:
        return list(_strings(self.raw_after))

    @property
    def files(self) -> list[str]:
        return list(_strings(self.raw_files))

    @property
    def is_open(self) -> bool:
        return self.stage in (Stage.FREE, Stage.HELD)


class WaitRow(NamedTuple):
    waiter: str
    target: str
    subject: str  # what `target` names: mail, a task or a lease
    until: str
    seq: int | None  # of the event that announced it; None if the mail itself did


def _tasks(index: Index, condition: str, *values: object) -> list[TaskRow]:
    query = f"SELECT * FROM tasks WHERE {condition} ORDER BY seq, position, key"
    return [TaskRow(*row) for row in index.rows(query, values)]


def task(index: Index, key: str) -> TaskRow | None:
    return next(iter(_tasks(index, "key = ?", key.lower())), None)


def tasks(index: Index, keys: Sequence[str]) -> dict[str, TaskRow]:
    return {row.key: row for row in _tasks(index, f"key {_IN_LIST}", json.dumps([key.lower() for key in keys]))}


def open_tasks(index: Index) -> list[TaskRow]:
    return _tasks(index, _OPEN)


def held_tasks(index: Index, owner: str | None = None) -> list[TaskRow]:
    return _tasks(index, "stage = 'held' AND (?1 IS NULL OR owner = ?1)", owner)


def ended_tasks(index: Index, most: int) -> list[TaskRow]:
    """The last that were added."""
    return _tasks(index, f"rowid IN (SELECT rowid FROM tasks WHERE NOT {_OPEN} ORDER BY rowid DESC LIMIT ?)", most)


def added_in(index: Index, seq: int | None) -> bool:
    return bool(index.value("SELECT 1 FROM tasks WHERE seq = ? LIMIT 1", (seq,)))


def stage_counts(index: Index) -> dict[str, int]:
    return dict(index.rows("SELECT stage, count(*) FROM tasks GROUP BY stage"))


def store_task(index: Index, row: TaskRow) -> None:
    index.rows(f"INSERT OR REPLACE INTO tasks VALUES (?{', ?' * (len(row) - 1)})", row)


def unanswered_in_tasks(index: Index, now: str) -> list[Copy]:
    """Mail in the thread of a held task that is owed a receipt, or that someone waits on."""
    condition = f"""thread IN (SELECT key FROM tasks WHERE stage = 'held') AND {DELIVERED}
        AND (+owed OR +id IN (SELECT target FROM waits WHERE until > ?))"""
    return index.copies.where(condition, now)


def store_wait(index: Index, row: WaitRow) -> None:
    index.rows("INSERT OR REPLACE INTO waits VALUES (?, ?, ?, ?, ?)", row)


def waits(index: Index, after: str) -> list[WaitRow]:
    return [WaitRow(*row) for row in index.rows("SELECT * FROM waits WHERE until > ? ORDER BY +rowid", (after,))]


def store_handover(index: Index, message_id: str, former: str, heir: str) -> None:
    index.rows("UPDATE handovers SET heir = ? WHERE message = ? AND heir = ?", (heir, message_id, former))
    index.rows("INSERT OR REPLACE INTO handovers VALUES (?, ?, ?)", (message_id, former, heir))


def heir(index: Index, message_id: str, address: str) -> str:
    """Who now stands for `address`, the sender or a recipient of that message."""
    query = "SELECT heir FROM handovers WHERE message = ? AND former = ?"
    return str(index.value(query, (message_id, address)) or address)


def inherited(index: Index, address: str) -> list[Copy]:
    """The copies whose sender or recipient `address` has taken over from."""
    condition = f"""n IN (SELECT n FROM handovers JOIN copies ON id = message
        WHERE heir = ?1 AND former != ?1 AND former IN (+sender, +recipient)) AND {DELIVERED}"""
    return index.copies.where(condition, address)


def has_acted_since(index: Index, address: str, seq: int, *, waiting_counts: bool = True) -> bool:
    """Reading and answering a ping do not count: a daemon or a wait does those."""
    query = """SELECT 1 FROM commits WHERE author = ? AND seq > ?
        AND substr(subject, 1, 6) NOT IN ('Pong: ', 'Read: ', 'Gone: ', ?) LIMIT 1"""
    return bool(index.value(query, (address, seq, "" if waiting_counts else "Wait: ")))


def events_since(index: Index, kinds: Sequence[EventKind], since: str) -> list[Event]:
    """By the time of their commits, which is when they happened for everyone else."""
    recent = "time >= strftime('%s', ?1) + 0"
    first = f"SELECT rowid FROM events WHERE seq >= (SELECT min(+seq) FROM commits WHERE {recent}) ORDER BY seq LIMIT 1"
    query = f"""SELECT * FROM events WHERE kind {_IN_LIST.replace("?", "?2")} AND rowid >= ({first})
        AND (SELECT {recent} FROM commits WHERE seq = events.seq) ORDER BY +rowid"""
    return [Event(*row) for row in index.rows(query, (since, json.dumps(kinds)))]


def acceptances(index: Index, address: str, most: int) -> list[Copy]:
    """The latest replies from or to `address` that take on work, unless their sender's plain reply has followed."""
    latest = "SELECT n FROM (SELECT n FROM copies WHERE {} = ?1 ORDER BY n DESC LIMIT ?2)"
    condition = f"""n IN ({latest.format("sender")} UNION {latest.format("recipient")}) AND {DELIVERED}
        AND instr(raw_fields, '"accepts":') AND NOT EXISTS (SELECT 1 FROM copies AS later
            WHERE later.thread = copies.thread AND +later.sender = copies.sender AND +later.n > copies.n
            AND later.id != copies.id AND NOT later.ack AND NOT instr(later.raw_fields, '"accepts":'))"""
    return index.copies.where(condition, address, most)


def in_threads(index: Index, keys: Sequence[str], after: int, last: int) -> tuple[list[Copy], list[Event]]:
    """The mail that those commits brought to the threads, a copy of each; and their tasks' steps."""
    values = (json.dumps(keys), after, last)
    within = f"{_IN_LIST.replace('?', '?1')} AND +seq > ?2 AND +seq <= ?3"
    first = f"SELECT min(n) FROM copies WHERE thread {within} AND {DELIVERED} AND NOT twin GROUP BY id"
    steps = index.rows(f"SELECT * FROM events WHERE target {within} AND +kind = 'task' ORDER BY rowid", values)
    return index.copies.where(f"n IN ({first})", *values), [Event(*row) for row in steps]
