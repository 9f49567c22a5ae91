"""The whole hub, as the person who oversees it wants it. Nothing here uses the network or marks mail read."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from chalkboard.base import addresses, clock
from chalkboard.format.message import URGENT
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy
from chalkboard.mail import present
from chalkboard.mail.present import Mail
from chalkboard.rules import directory, verdicts
from chalkboard.session import Session

OVERDUE_SECONDS = 3600
MOST_COUNTED = 999  # beyond this a count is "many", so that a neglected hub is as quick to look at as a tidy one
RECENT_COPIES = 500
_END = 2**62

_SHOWN = "problem IS NULL AND NOT twin"
_HAS_SEQUEL = f"""EXISTS (SELECT 1 FROM copies AS newer WHERE newer.supersedes = copies.id)
    OR (recipient = '{addresses.HUMAN}' AND EXISTS (SELECT 1 FROM copies AS re WHERE re.in_reply_to = copies.id))"""
_CONCERNS = {
    "urgent": (f"state = 'unread' AND importance = {URGENT}", "date DESC, n DESC"),
    "overdue": ("owed AND date < ?2 AND +state IN ('unread', 'read')", "date DESC, n DESC"),
    "human": (f"recipient = '{addresses.HUMAN}' AND (state = 'unread' OR (owed AND state = 'read'))", "n DESC"),
}
CONCERNS = tuple(_CONCERNS)


class Row(NamedTuple):
    mail: Mail
    recipients: list[str]  # those whose copies put it in this list
    concerns: Sequence[str] = ()
    thread_size: int = 1
    unread: bool = False


class Page(NamedTuple):
    rows: list[Row]
    next: int | None  # the `start` of the page that follows


class Attention(NamedTuple):
    counts: dict[str, int]  # of messages, by concern; MOST_COUNTED + 1 stands for any more than that
    total: int  # a message can be several concerns, and counts once here
    rows: list[Row]  # the newest few of each


class Backlog(NamedTuple):
    address: str
    unread: int
    oldest: str | None


class Route(NamedTuple):
    sender: str | None
    recipient: str
    total: int
    counts: list[int]  # in equal stretches of time


class Routes(NamedTuple):
    start: float
    end: float
    routes: list[Route]  # the busiest first


def _is_settled(session: Session, copy: Copy) -> bool:
    """Whether it has been replaced or, being for `human`, for whom nobody runs `check`, answered by a person."""
    index, people = session.index, {addresses.HUMAN}
    if copy.recipient == addresses.HUMAN:
        # The onlooker is a person too, unless that address was party to the mail anyway, as an agent would be.
        parties = {copy.sender, *(other.recipient for other in index.copies("id = ?", (copy.id,)))}
        people |= {session.address} - parties if session.workspace.address else set()
        for reply in index.copies("in_reply_to = ?", (copy.id,)):
            if reply.sender in people and verdicts.of_copy(index, reply).trust != "forged":
                return True
    return bool(present.summary(session, copy).superseded_by)


def _waiting(session: Session, concern: str) -> Iterator[tuple[str, int]]:
    """The id and number of each copy of that concern, newest first."""
    where, order = _CONCERNS[concern]
    query = f"""SELECT id, n, {_HAS_SEQUEL} FROM copies WHERE {where} AND {_SHOWN} AND coalesce(expires >= ?1, 1)
        ORDER BY {order} LIMIT {MOST_COUNTED + 1} OFFSET ?3"""
    moments, seen = (clock.stamp(), clock.stamp(time.time() - OVERDUE_SECONDS)), 0
    while batch := session.index.rows(query, (*moments, seen)):
        for message_id, n, has_sequel in batch:
            if not (has_sequel and all(_is_settled(session, copy) for copy in _numbered(session.index, [n]))):
                yield message_id, n
        seen += len(batch)


def _rows(session: Session, copies: list[Copy], concerns: Sequence[str] = ()) -> list[Row]:
    """One for each message. A file that only borrows another's id gets its own."""
    rows: dict[str, Row] = {}
    for copy in copies:
        if copy.key not in rows:
            rows[copy.key] = Row(present.summary(session, copy), [], concerns, unread=copy.state == "unread")
        rows[copy.key].recipients.insert(0, copy.recipient)
    return list(rows.values())


def _numbered(index: Index, numbers: Sequence[int]) -> list[Copy]:
    found = {copy.n: copy for copy in index.copies(f"n IN ({', '.join('?' * len(numbers))})", numbers)}
    return [found[n] for n in numbers if n in found]


def attention(session: Session, each: int = 3) -> Attention:
    """Urgent mail that is unread, overdue receipts, and mail to `human` that no person has answered."""
    waiting: dict[str, dict[str, list[int]]] = {}
    counts = {}
    for concern in CONCERNS:
        found = list(islice(_waiting(session, concern), MOST_COUNTED + 1))
        messages = waiting[concern] = defaultdict(list)
        for message_id, n in found:
            messages[message_id].append(n)
        counts[concern] = len(found) if len(found) > MOST_COUNTED else len(messages)
    rows = []
    for message_id in dict.fromkeys(one for name in ("human", "urgent", "overdue") for one in [*waiting[name]][:each]):
        concerns = [concern for concern in CONCERNS if message_id in waiting[concern]]
        numbers = sorted({n for concern in concerns for n in waiting[concern][message_id]}, reverse=True)
        rows += _rows(session, _numbered(session.index, numbers), concerns)
    return Attention(counts, max(len(set().union(*waiting.values())), *counts.values()), rows)


def concerning(session: Session, concern: str, limit: int, start: int = 0) -> Page:
    """All the mail of one of CONCERNS, newest first."""
    copies = _numbered(session.index, [n for _, n in islice(_waiting(session, concern), start, start + limit + 1)])
    return Page(_rows(session, copies[:limit], [concern]), start + limit if len(copies) > limit else None)


def unread(session: Session, address: str | None, limit: int, start: int = 0) -> Page:
    """What is unread in one inbox or in all, oldest first."""
    where = f"state = 'unread' AND {_SHOWN} AND {'recipient = ?1' if address else '?1 IS NULL'}"
    query = f"SELECT * FROM copies WHERE {where} ORDER BY +date, +n LIMIT ?2 OFFSET ?3"
    copies = [Copy(*row) for row in session.index.rows(query, (address, limit + 1, start))]
    return Page(_rows(session, copies[:limit]), start + limit if len(copies) > limit else None)


def threads(session: Session, address: str | None, limit: int, start: int = 0) -> Page:
    """The latest message of each thread, or the latest that `address` sent or received; newest first."""
    involved = "(+sender = ?1 OR +recipient = ?1)" if address else "?1 IS NULL"
    latest = f"SELECT n FROM copies WHERE thread = last.thread AND {_SHOWN} AND {involved} ORDER BY n DESC LIMIT 1"
    numbers = {
        n
        for side in (("sender = ?1", "recipient = ?1") if address else ("1",))
        for (n,) in session.index.rows(
            f"SELECT n FROM copies AS last WHERE {side} AND n <= ?2 AND n = ({latest}) ORDER BY n DESC LIMIT ?3",
            (address, start or _END, limit + 1),
        )
    }
    newest = sorted(numbers, reverse=True)
    rows = []
    for copy in _numbered(session.index, newest[:limit]):
        mail = present.summary(session, copy)
        query = f"SELECT count(DISTINCT id), max(state = 'unread') FROM copies WHERE thread = ? AND {_SHOWN}"
        ((size, has_unread),) = session.index.rows(query, (copy.thread,))
        rows.append(Row(mail, mail.to + mail.cc, thread_size=size, unread=bool(has_unread)))
    return Page(rows, newest[limit] if len(newest) > limit else None)


def backlogs(index: Index) -> list[Backlog]:
    """Each active inbox, and any other with unread mail. Whoever has kept mail waiting longest comes first."""
    query = "SELECT recipient, count(*), min(date) FROM copies WHERE state = 'unread' AND NOT twin GROUP BY recipient"
    found = {name: Backlog(name, 0, None) for name in directory.active(index)}
    found |= {row[0]: Backlog(*row) for row in index.rows(query)}
    found.pop(addresses.HUMAN, None)
    return sorted(found.values(), key=lambda backlog: (not backlog.unread, backlog.oldest or "", backlog.address))


def traffic(index: Index, seconds: float | None, stretches: int) -> Routes:
    """Who wrote to whom in the last `seconds`, or else in the latest RECENT_COPIES copies, however old they are."""
    now = time.time()
    if seconds:
        start, end = now - seconds, now
        chosen = "SELECT sender, recipient, strftime('%s', date) + 0 AS at FROM copies WHERE date >= ?4 AND NOT twin"
        bound: object = clock.stamp(start)
    else:
        # By the commit's clock: one mistyped year in a header would squeeze everything else into a single stretch.
        chosen = """SELECT sender, recipient, min(coalesce(time, strftime('%s') + 0), strftime('%s') + 0) AS at
            FROM copies LEFT JOIN commits USING (seq) WHERE NOT twin ORDER BY n DESC LIMIT ?4"""
        bound = RECENT_COPIES
        ((first, last),) = index.rows(f"SELECT min(at), max(at) FROM ({chosen})", (0, 0, 0, bound))
        end = last or now
        start = min(first or end, end - 60 * stretches)
    stretch = "max(0, min(?3 - 1, CAST((at - ?1) * ?3 / ?2 AS INTEGER)))"
    query = f"SELECT sender, recipient, {stretch}, count(*) FROM ({chosen}) WHERE at IS NOT NULL GROUP BY 1, 2, 3"
    counted: dict[tuple[str | None, str], Counter[int]] = defaultdict(Counter)
    for sender, recipient, position, number in index.rows(query, (start, end - start, stretches, bound)):
        counted[sender, recipient][position] = number
    routes = [
        Route(sender, recipient, counts.total(), [counts.get(position, 0) for position in range(stretches)])
        for (sender, recipient), counts in counted.items()
    ]
    return Routes(start, end, sorted(routes, key=lambda route: -route.total))
