"""The queries behind the board's overview and the export, which look at every inbox at once."""

import json
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from chalkboard.base import clock
from chalkboard.format.message import URGENT
from chalkboard.index.copies import READABLE
from chalkboard.index.store import Index
from chalkboard.index.tables import END, Copy


class Concern(StrEnum):
    URGENT = "urgent"  # and unread
    OVERDUE = "overdue"  # its receipt is
    HUMAN = "human"  # it is for a person, who has not answered


_CONCERNS = {
    Concern.URGENT: (f"state = 'unread' AND importance = {URGENT}", "date DESC, n DESC"),
    Concern.OVERDUE: ("owed AND date < ?1 AND +state IN ('unread', 'read')", "date DESC, n DESC"),
    Concern.HUMAN: ("recipient = 'human' AND (state = 'unread' OR (owed AND state = 'read'))", "n DESC"),
}


def of_concern(index: Index, concern: Concern, overdue_before: str, batch: int) -> Iterator[tuple[str, int, bool]]:
    """The id and number of each copy, newest first, and whether anything might have ended its claim to attention."""
    where, order = _CONCERNS[concern]
    query = f"""SELECT id, n, expires IS NOT NULL
        OR EXISTS (SELECT 1 FROM copies AS new WHERE new.supersedes = copies.id)
        OR (recipient = 'human' AND EXISTS (SELECT 1 FROM copies AS re WHERE re.in_reply_to = copies.id))
        FROM copies WHERE {where} AND {READABLE} ORDER BY {order} LIMIT ?2 OFFSET ?3"""
    seen = 0
    while rows := index.rows(query, (overdue_before, batch, seen)):
        yield from rows
        seen += len(rows)


def oldest_unread(index: Index, address: str | None, limit: int, start: int) -> list[Copy]:
    where = f"state = 'unread' AND {READABLE} AND {'recipient = ?1' if address else '?1 IS NULL'}"
    query = f"SELECT * FROM copies WHERE {where} ORDER BY +date, +n LIMIT ?2 OFFSET ?3"
    return [Copy(*row) for row in index.rows(query, (address, limit, start))]


def thread_ends(index: Index, address: str | None, limit: int, start: int) -> list[int]:
    """The number of each thread's latest copy, or the latest that `address` sent or received; newest first."""
    involved = "(+sender = ?1 OR +recipient = ?1)" if address else "?1 IS NULL"
    latest = f"SELECT n FROM copies WHERE thread = last.thread AND {READABLE} AND {involved} ORDER BY n DESC LIMIT 1"
    query = f"SELECT n FROM copies AS last WHERE {{}} AND n <= ?2 AND n = ({latest}) ORDER BY n DESC LIMIT ?3"
    sides = ("sender = ?1", "recipient = ?1") if address else ("1",)
    return sorted({n for side in sides for n in index.column(query.format(side), (address, start or END, limit))})[::-1]


def thread_size(index: Index, key: str) -> tuple[int, bool]:
    """How many messages it has, and whether any is unread."""
    query = f"SELECT count(DISTINCT id), max(state = 'unread') FROM copies WHERE thread = ? AND {READABLE}"
    ((size, has_unread),) = index.rows(query, (key,))
    return size, bool(has_unread)


_SINCE = "SELECT sender, recipient, strftime('%s', date) + 0 AS at FROM copies WHERE date >= ?4 AND NOT twin"
# By the commit's clock: one mistyped year in a header would squeeze everything else into a single stretch.
_LATEST = """SELECT sender, recipient, min(coalesce(time, strftime('%s') + 0), strftime('%s') + 0) AS at
    FROM copies LEFT JOIN commits USING (seq) WHERE NOT twin ORDER BY n DESC LIMIT ?4"""


def span_of_latest(index: Index, copies: int) -> tuple[float | None, float | None]:
    ((first, last),) = index.rows(f"SELECT min(at), max(at) FROM ({_LATEST})", (0, 0, 0, copies))
    return first, last


def route_counts(
    index: Index, start: float, end: float, stretches: int, latest: int | None
) -> list[tuple[str | None, str, int, int]]:
    """Sender, recipient, stretch of time and count, for the `latest` copies or else all since `start`."""
    stretch = "max(0, min(?3 - 1, CAST((at - ?1) * ?3 / ?2 AS INTEGER)))"
    query = f"""SELECT sender, recipient, {stretch}, count(*) FROM ({_LATEST if latest else _SINCE})
        WHERE at IS NOT NULL GROUP BY 1, 2, 3"""
    return index.rows(query, (start, end - start, stretches, latest or clock.stamp(start)))


class Selection(NamedTuple):
    """A message must pass each filter that is given, and any one entry of a list."""

    threads: Sequence[str] = ()
    teams: Sequence[str] = ()  # each includes its labels and delegates
    since: str | None = None
    until: str | None = None


def selected(index: Index, chosen: Selection) -> list[tuple[str, list[int], bool, bool]]:
    """For each message: its thread, its copies' numbers, and whether all are unreadable, or all taken back."""
    where = """(?1 = '[]' OR lower(thread) IN (SELECT lower(value) FROM json_each(?1)))
        AND (?2 = '[]' OR EXISTS (SELECT 1 FROM json_each(?2) WHERE
            sender || '#' GLOB value || '[#~]*' OR recipient || '#' GLOB value || '[#~]*'))
        AND date BETWEEN ?3 AND ?4"""
    query = f"""SELECT lower(min(thread)), json_group_array(n), min(problem IS NOT NULL),
        min(state IN ('withdrawn', 'deleted')) FROM copies
        WHERE NOT twin AND id IN (SELECT id FROM copies WHERE {where})
        GROUP BY id, sender, subject, date HAVING max({where}) ORDER BY min(n)"""
    values = (json.dumps(chosen.threads), json.dumps(chosen.teams), chosen.since or "", chosen.until or "~")
    return [(row[0], json.loads(row[1]), row[2], row[3]) for row in index.rows(query, values)]
