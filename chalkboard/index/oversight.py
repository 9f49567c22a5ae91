"""The queries behind the board's overview and the export, which look at every inbox at once."""

import json
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from chalkboard.base import clock
from chalkboard.format.message import URGENT
from chalkboard.index.copies import READABLE
from chalkboard.index.store import Index
from chalkboard.index.tables import END


class Concern(StrEnum):
    URGENT = "urgent"  # and unread
    OVERDUE = "overdue"  # its receipt is
    HUMAN = "human"  # it is for a person, who has not answered


# Within one commit, numbers follow the files' paths, so there the date decides.
_NEWEST = "+seq DESC NULLS FIRST, date DESC, n DESC"
_KEY = "id || '/' || lower(hex(substr(digest, 1, 8)))"  # as `Copy.key`
_BATCH = 200
# Any agent can read or answer as `human`, so the latest that seem settled are looked at too.
_LATE = "+n IN (SELECT n FROM copies WHERE recipient = 'human' ORDER BY n DESC LIMIT 300)"
_CONCERNS = {
    Concern.URGENT: (f"state = 'unread' AND importance = {URGENT}", "date DESC, n DESC"),
    Concern.OVERDUE: ("owed AND date < ?1 AND +state IN ('unread', 'read')", "date DESC, n DESC"),
    Concern.HUMAN: (f"recipient = 'human' AND (state = 'unread' OR (state = 'read' AND (owed OR {_LATE})))", _NEWEST),
}


def of_concern(
    index: Index, concern: Concern, overdue_before: str, batch: int, message_id: str | None = None
) -> Iterator[tuple[str, int, bool]]:
    """The key and number of each copy, newest first, and whether anything might have ended its claim to attention."""
    where, order = _CONCERNS[concern]
    # The subquery's limit makes SQLite start from the id, and not from the concern's index.
    source = "(SELECT * FROM copies WHERE id = ?4 LIMIT -1) AS copies" if message_id else "copies"
    query = f"""SELECT {_KEY}, n, expires IS NOT NULL
        OR EXISTS (SELECT 1 FROM copies AS new WHERE new.supersedes = copies.id)
        OR (recipient = 'human' AND (state = 'read'
            OR EXISTS (SELECT 1 FROM copies AS re WHERE re.in_reply_to = copies.id)))
        FROM {source} WHERE {where} AND {READABLE} ORDER BY {order} LIMIT ?2 OFFSET ?3"""
    seen = 0
    while rows := index.rows(query, (overdue_before, batch, seen, *filter(None, [message_id]))):
        yield from rows
        seen += len(rows)


def _unread(address: str | None) -> str:
    return f"copies WHERE state = 'unread' AND {READABLE} AND {'recipient = ?1' if address else '?1 IS NULL'}"


def unread_count(index: Index, address: str | None, most: int) -> int:
    """Of messages, however many recipients each has."""
    query = f"SELECT count(*) FROM (SELECT DISTINCT id, digest FROM {_unread(address)} LIMIT ?2)"
    return int(index.value(query, (address, most)))


def oldest_unread(index: Index, address: str | None, limit: int, start: int) -> list[list[int]]:
    """For each message, the numbers of its unread copies."""
    query = f"""SELECT json_group_array(n) FROM {_unread(address)} GROUP BY +id, digest
        ORDER BY min(date), min(n) LIMIT ?2 OFFSET ?3"""
    return [sorted(json.loads(numbers)) for numbers in index.column(query, (address, limit, start))]


def _latest_first(index: Index, address: str | None) -> Iterator[tuple[int, int | None, str, str]]:
    """The number, commit, date and thread of each copy, or of each that `address` sent or received."""
    sides = ("sender = ?1", "recipient = ?1") if address else ("?1 IS NULL",)
    each = [f"SELECT n, seq, date, thread FROM copies WHERE {side} AND n < ?2 AND {READABLE}" for side in sides]
    before = END
    while rows := index.rows(f"{' UNION '.join(each)} ORDER BY n DESC LIMIT {_BATCH}", (address, before)):
        yield from rows
        before = rows[-1][0]


def thread_ends(index: Index, address: str | None, start: int) -> Iterator[int]:
    """The number of each thread's latest copy, or the latest of `address`; newest first, from the copy `start`."""
    seen, reached = set(), not start
    for _, of_commit in groupby(_latest_first(index, address), key=lambda row: row[1]):
        for n, _, _, thread in sorted(of_commit, key=lambda row: row[2], reverse=True):
            reached = reached or n == start
            if reached and thread not in seen:
                yield n
            seen.add(thread)


def thread_size(index: Index, key: str) -> tuple[int, bool]:
    """How many messages it has, and whether any is unread."""
    query = f"""SELECT count(DISTINCT id || '/' || name), max(state = 'unread') FROM copies
        WHERE thread IN (?1, lower(?1), upper(?1)) AND {READABLE}"""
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
