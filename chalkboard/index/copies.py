"""The queries about mail. A `+` before a column keeps SQLite from choosing that column's index."""

import json
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from chalkboard.format.message import URGENT
from chalkboard.index.database import Database
from chalkboard.index.tables import Copy

READABLE = "problem IS NULL AND NOT twin"
DELIVERED = "+state IN ('unread', 'read') AND problem IS NULL"
_IN_LIST = "IN (SELECT value FROM json_each(?))"


class Backlog(NamedTuple):
    address: str
    unread: int = 0
    oldest: str | None = None


class Copies:
    """Results are in order of arrival and without twins, unless a query says otherwise."""

    def __init__(self, database: Database) -> None:
        self._rows, self._value, self._column = database.rows, database.value, database.column

    def where(self, condition: str, *values: object, order: str = "n", limit: int = -1) -> list[Copy]:
        """Only for the other queries of this package."""
        query = f"SELECT * FROM copies WHERE ({condition}) AND NOT twin ORDER BY {order} LIMIT {int(limit)}"
        return [Copy(*row) for row in self._rows(query, values)]

    def with_id(self, message_id: str | None, recipient: str | None = None, sender: str | None = None) -> list[Copy]:
        condition = "id = ?1 AND (?2 IS NULL OR +recipient = ?2) AND (?3 IS NULL OR +sender = ?3)"
        return self.where(condition, message_id, recipient, sender)

    def first(self, message_id: str | None) -> Copy | None:
        return next(iter(self.where("id = ?", message_id, limit=1)), None)

    def with_key(self, key: str, recipient: str | None = None, *, twins: bool = False) -> list[Copy]:
        query = "SELECT * FROM copies WHERE id = ?1 AND (?2 IS NULL OR +recipient = ?2) AND (?3 OR NOT twin) ORDER BY n"
        found = map(Copy._make, self._rows(query, (key.partition("/")[0], recipient, twins)))
        return [copy for copy in found if copy.key == key]

    def ids_starting(self, prefix: str, limit: int) -> list[str]:
        return self._column("SELECT DISTINCT id FROM copies WHERE id > ?1 AND id < ?1 || '~' LIMIT ?2", (prefix, limit))

    def numbered(self, numbers: Sequence[int]) -> list[Copy]:
        """In the order given."""
        found = {copy.n: copy for copy in self.where(f"n {_IN_LIST}", json.dumps(numbers))}
        return [found[n] for n in numbers if n in found]

    def every(self) -> Iterator[Copy]:
        last = 0
        while page := self.where("n > ?", last, limit=2000):
            yield from page
            last = page[-1].n

    def replies_to(self, message_id: str, sender: str | None = None) -> list[Copy]:
        return self.where("in_reply_to = ?1 AND (?2 IS NULL OR +sender = ?2) AND withheld IS NULL", message_id, sender)

    def successors(self, copy: Copy) -> list[Copy]:
        """What claims to supersede `copy`, newest first."""
        condition = f"supersedes = ? AND +sender = ? AND +recipient = ? AND {DELIVERED}"
        return self.where(condition, copy.id, copy.sender, copy.recipient, order="n DESC")

    def in_thread(self, key: str, limit: int = -1) -> list[Copy]:
        """A hand-typed key keeps its case, so the usual spellings are tried."""
        return self.where("thread IN (?1, lower(?1), upper(?1))", key, limit=limit)

    def unread_after(self, message_id: str, recipient: str) -> list[Copy]:
        """Later mail in the same thread."""
        condition = """thread = (SELECT thread FROM copies WHERE id = ?1) AND +recipient = ?2 AND +state = 'unread'
            AND id != ?1 AND n > (SELECT min(n) FROM copies WHERE id = ?1)"""
        return self.where(condition, message_id, recipient)

    def unread(self, recipient: str, limit: int = -1) -> list[Copy]:
        """The postmaster's loop warning, then the most important first, then in order of arrival."""
        mine = "recipient = ? AND state = 'unread' AND problem IS NULL"
        is_warning = "+sender = 'postmaster' AND (SELECT kind FROM events WHERE events.id = copies.id) = 'loop'"
        warnings = self.where(f"{mine} AND importance = {URGENT} AND {is_warning}", recipient, limit=limit)
        others = self.where(mine, recipient, order="importance DESC, n", limit=limit)
        return warnings + [copy for copy in others if copy not in warnings]

    def unreadable(self, recipient: str | None = None, limit: int = -1) -> list[Copy]:
        whose = "recipient = ?1" if recipient else "?1 IS NULL"
        return self.where(f"{whose} AND state = 'unread' AND problem IS NOT NULL", recipient, order="+n", limit=limit)

    def backlogs(self, recipient: str | None = None) -> list[Backlog]:
        """For each inbox with unread mail, or only one. Whoever has kept mail waiting longest comes first."""
        query = f"""SELECT recipient, count(*), min(date) FROM copies WHERE state = 'unread' AND {READABLE}
            AND {"recipient = ?1" if recipient else "?1 IS NULL"} GROUP BY recipient ORDER BY 3, 1"""
        return [Backlog(*row) for row in self._rows(query, (recipient,))]

    def backlog(self, recipient: str) -> Backlog:
        return next(iter(self.backlogs(recipient)), Backlog(recipient))

    def read_with_twins(self, recipient: str) -> list[Copy]:
        """Mail that has been read, of which a duplicate is in the inbox."""
        twins = "SELECT id || hex(digest) FROM copies WHERE recipient = ?1 AND state = 'unread' AND twin"
        if not self._value(twins, (recipient,)):
            return []
        return self.where(f"recipient = ?1 AND state = 'read' AND id || hex(digest) IN ({twins})", recipient)

    def signed_twins(self) -> list[Copy]:
        return [Copy(*row) for row in self._rows("SELECT * FROM copies WHERE twin AND seq AND signature IS NOT NULL")]

    def received(self, recipient: str, limit: int) -> list[Copy]:
        """Read and unread, newest first."""
        return self.where(f"recipient = ? AND {DELIVERED}", recipient, order="n DESC", limit=limit)

    def received_count(self, recipient: str) -> int:
        query = f"SELECT count(*) FROM copies WHERE recipient = ? AND {DELIVERED} AND NOT twin"
        return int(self._value(query, (recipient,)))

    def sent(self, sender: str, limit: int = -1) -> list[Copy]:
        """Newest first."""
        return self.where("sender = ?", sender, order="n DESC", limit=limit)

    def sent_ids(self, sender: str) -> list[str]:
        query = f"SELECT id FROM copies WHERE sender = ? AND {READABLE} ORDER BY n DESC"
        return list(dict.fromkeys(self._column(query, (sender,))))

    def recent_subjects(self, sender: str, since: str) -> list[tuple[str, int | None, str]]:
        """The recipient, commit and subject of each of the sender's latest copies."""
        latest = """SELECT recipient, seq, subject, date, state, twin FROM copies
            WHERE sender = ? ORDER BY n DESC LIMIT 200"""
        query = f"SELECT recipient, seq, subject FROM ({latest}) WHERE date >= ? AND state != 'withdrawn' AND NOT twin"
        return self._rows(query, (sender, since))

    def has_written(self, sender: str, recipient: str) -> bool:
        return bool(self.where("sender = ? AND +recipient = ?", sender, recipient, limit=1))

    def last_time(self, address: str) -> int:
        """Of the commit in which `address` last sent or archived mail."""
        query = """SELECT max(+time) FROM commits WHERE seq IN (
            (SELECT seq FROM copies WHERE sender = ?1 AND seq ORDER BY n DESC LIMIT 1),
            (SELECT moved FROM copies WHERE recipient = ?1 AND +state = 'read' ORDER BY n DESC LIMIT 1))"""
        return int(self._value(query, (address,)) or 0)

    def unsettled_by(self, recipient: str, *, only_read: bool = False, limit: int = -1) -> list[Copy]:
        """What has had no receipt from `recipient`, the most important first."""
        condition = f"recipient = ? AND owed AND {DELIVERED}" + " AND +state = 'read'" * only_read
        return self.where(condition, recipient, order="importance DESC, n", limit=limit)

    def unsettled_for(self, sender: str, recipient: str | None = None) -> list[Copy]:
        return self.where("sender = ?1 AND owed AND (?2 IS NULL OR +recipient = ?2)", sender, recipient)

    def only_acknowledged(self, side: Literal["sender", "recipient"], address: str, since: str) -> list[Copy]:
        """Of its last 1,000 copies, the requests that got a receipt after `since`, and no reply. Newest first."""
        condition = f"""n IN (SELECT n FROM copies WHERE {side} = ? ORDER BY n DESC LIMIT 1000) AND ack
            AND EXISTS (SELECT 1 FROM events WHERE events.id = copies.settled_by AND events.date >= ?)
            AND NOT EXISTS (SELECT 1 FROM copies AS answer
                WHERE answer.in_reply_to = copies.id AND +answer.sender = copies.recipient)"""
        return self.where(condition, address, since, order="n DESC")

    def withdrawn_among(self, message_ids: Sequence[str], recipient: str) -> list[Copy]:
        condition = f"id {_IN_LIST} AND +recipient = ? AND +state = 'withdrawn'"
        return self.where(condition, json.dumps(message_ids), recipient)

    def sealed_for(self, address: str, limit: int) -> list[Copy]:
        condition = "(recipient = ?1 OR sender = ?1) AND problem IS NULL AND instr(raw_fields, '\"sealed\":')"
        return self.where(condition, address, order="n DESC", limit=limit)

    def held(self, recipient: str | None = None) -> list[Copy]:
        return self.where("state = 'held' AND (?1 IS NULL OR +recipient = ?1)", recipient, order="+n")

    def archived(self) -> list[Copy]:
        return self.where("state = 'read' AND path GLOB 'inbox/*/archive/*' AND problem IS NULL")

    def in_overflow(self, recipient: str) -> list[Copy]:
        return self.where(f"seq IS NULL AND +recipient = ? AND {DELIVERED}", recipient)

    def delivered_between(self, recipient: str, after: int, last: int) -> list[Copy]:
        """Mail that the postmaster held is delivered when it is released, which is its last move."""
        condition = f"""+recipient = ?1 AND {DELIVERED} AND iif(state = 'unread', moved, seq) BETWEEN ?2 AND ?3
            AND n IN (SELECT n FROM copies WHERE seq BETWEEN ?2 AND ?3
                UNION SELECT n FROM copies WHERE moved BETWEEN ?2 AND ?3)"""
        return self.where(condition, recipient, after + 1, last)

    def prunable(self, before: str) -> tuple[dict[str, str], list[str]]:
        """Old read mail in the tree, from path to recipient; and the events that go with a message's last copy."""
        old = "path IS NOT NULL AND state = 'read' AND date < ?1"
        events = f"""SELECT events.path FROM events JOIN files USING (path)
            WHERE EXISTS (SELECT 1 FROM copies WHERE id = target AND state = 'read' AND date < ?1)
            AND NOT EXISTS (SELECT 1 FROM copies WHERE id = target AND path IS NOT NULL AND NOT ({old}))"""
        mail = self._rows(f"SELECT path, recipient FROM copies WHERE {old} AND seq", (before,))
        return dict(mail), self._column(events, (before,))

    def has_answers(self, message_id: str) -> bool:
        query = "SELECT 1 FROM copies WHERE in_reply_to = ?1 UNION ALL SELECT 1 FROM events WHERE target = ?1"
        return bool(self._value(query, (message_id,)))

    def awaiting_answer(self, message_id: str, recipient: str | None, *, only_asking: bool) -> list[int]:
        """The copies that `recipient` can settle: its own, and those of whoever it took over from."""
        query = """SELECT n FROM copies WHERE id = ?1 AND settled_by IS NULL AND (ack OR NOT ?3)
            AND recipient IN (SELECT ?2 UNION ALL SELECT former FROM handovers WHERE message = ?1 AND heir = ?2)"""
        return self._column(query, (message_id, recipient, only_asking))

    def was_handed_over(self, copy: Copy) -> bool:
        """Whether someone else has taken over from its recipient."""
        query = "SELECT 1 FROM handovers WHERE message = ? AND former = ? AND heir != former"
        return bool(self._value(query, (copy.id, copy.recipient)))

    def settle(self, n: int, answer_id: str) -> None:
        self._rows("UPDATE copies SET owed = 0, settled_by = ? WHERE n = ?", (answer_id, n))

    def set_importance(self, message_id: str, sender: str, importance: int, revision: str) -> None:
        query = """UPDATE copies SET importance = ?, revision = revision + 1
            WHERE id = ? AND +sender = ? AND CAST(revision + 1 AS TEXT) = ?"""
        self._rows(query, (importance, message_id, sender, revision))

    def forget_answers(self, message_id: str) -> None:
        query = """UPDATE copies SET settled_by = NULL, importance = sent_importance, revision = 0,
            owed = owed OR (ack AND settled_by IS NOT NULL AND problem IS NULL AND NOT twin) WHERE id = ?"""
        self._rows(query, (message_id,))
