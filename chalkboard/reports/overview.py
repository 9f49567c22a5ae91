"""The whole hub, as the person who oversees it wants it. Nothing here uses the network or marks mail read."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from chalkboard.base import addresses, clock
from chalkboard.format import State
from chalkboard.index import Copy, Index, oversight
from chalkboard.index.copies import Backlog
from chalkboard.index.oversight import Concern
from chalkboard.mail import present
from chalkboard.mail.present import Mail
from chalkboard.rules import directory, mail_state
from chalkboard.session import Session

OVERDUE_SECONDS = 3600
MOST_COUNTED = 999  # beyond this a count is "many", so that a neglected hub is as quick to look at as a tidy one
RECENT_COPIES = 500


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
    """Whether it is out of date or, being for `human`, for whom nobody runs `check`, answered by a person."""
    index, people = session.index, {addresses.HUMAN}
    if copy.recipient == addresses.HUMAN:
        # The onlooker is a person too, unless that address was party to the mail anyway, as an agent would be.
        parties = {copy.sender, *(other.recipient for other in index.copies.with_id(copy.id))}
        people |= {session.address} - parties if session.workspace.address else set()
        if any(mail_state.replies(index, copy.id, sender) for sender in people):
            return True
    return not mail_state.is_current(index, copy)


def _waiting(session: Session, concern: Concern) -> Iterator[tuple[str, int]]:
    """The id and number of each copy of that concern, newest first."""
    overdue_before = clock.stamp(time.time() - OVERDUE_SECONDS)
    for message_id, n, in_doubt in oversight.of_concern(session.index, concern, overdue_before, MOST_COUNTED + 1):
        if not (in_doubt and all(_is_settled(session, copy) for copy in session.index.copies.numbered([n]))):
            yield message_id, n


def _rows(session: Session, copies: list[Copy], concerns: Sequence[str] = ()) -> list[Row]:
    """One for each message. A file that only borrows another's id gets its own."""
    rows: dict[str, Row] = {}
    for copy in copies:
        if copy.key not in rows:
            rows[copy.key] = Row(present.summary(session, copy), [], concerns, unread=copy.state == State.UNREAD)
        rows[copy.key].recipients.insert(0, copy.recipient)
    return list(rows.values())


def attention(session: Session, each: int = 3) -> Attention:
    """Urgent mail that is unread, overdue receipts, and mail to `human` that no person has answered."""
    waiting: dict[str, dict[str, list[int]]] = {}
    counts: dict[str, int] = {}
    for concern in Concern:
        found = list(islice(_waiting(session, concern), MOST_COUNTED + 1))
        messages = waiting[concern] = defaultdict(list)
        for message_id, n in found:
            messages[message_id].append(n)
        counts[concern] = len(found) if len(found) > MOST_COUNTED else len(messages)
    rows = []
    for message_id in dict.fromkeys(one for name in ("human", "urgent", "overdue") for one in [*waiting[name]][:each]):
        concerns = [concern for concern in Concern if message_id in waiting[concern]]
        numbers = sorted({n for concern in concerns for n in waiting[concern][message_id]}, reverse=True)
        rows += _rows(session, session.index.copies.numbered(numbers), concerns)
    return Attention(counts, max(len(set().union(*waiting.values())), *counts.values()), rows)


def concerning(session: Session, concern: Concern, limit: int, start: int = 0) -> Page:
    """All the mail of that concern, newest first."""
    copies = session.index.copies.numbered([n for _, n in islice(_waiting(session, concern), start, start + limit + 1)])
    return Page(_rows(session, copies[:limit], [concern]), start + limit if len(copies) > limit else None)


def unread(session: Session, address: str | None, limit: int, start: int = 0) -> Page:
    """What is unread in one inbox or in all, oldest first."""

    copies = oversight.oldest_unread(session.index, address, limit + 1, start)
    return Page(_rows(session, copies[:limit]), start + limit if len(copies) > limit else None)


def threads(session: Session, address: str | None, limit: int, start: int = 0) -> Page:
    """The latest message of each thread, or the latest that `address` sent or received; newest first."""

    newest = oversight.thread_ends(session.index, address, limit + 1, start)
    rows = []
    for copy in session.index.copies.numbered(newest[:limit]):
        mail = present.summary(session, copy)

        size, has_unread = oversight.thread_size(session.index, copy.thread)
        rows.append(Row(mail, mail.to + mail.cc, thread_size=size, unread=has_unread))
    return Page(rows, newest[limit] if len(newest) > limit else None)


def backlogs(index: Index) -> list[Backlog]:
    """Each active inbox, and any other with unread mail. Whoever has kept mail waiting longest comes first."""
    waiting = {backlog.address: backlog for backlog in index.copies.backlogs() if backlog.address != addresses.HUMAN}
    return [*waiting.values(), *(Backlog(name) for name in directory.active(index) if name not in waiting)]


def traffic(index: Index, seconds: float | None, stretches: int) -> Routes:
    """Who wrote to whom in the last `seconds`, or else in the latest RECENT_COPIES copies, however old they are."""
    now = time.time()
    if seconds:
        start, end = now - seconds, now
    else:
        first, last = oversight.span_of_latest(index, RECENT_COPIES)
        end = last or now
        start = min(first or end, end - 60 * stretches)
    rows = oversight.route_counts(index, start, end, stretches, None if seconds else RECENT_COPIES)
    counted: dict[tuple[str | None, str], Counter[int]] = defaultdict(Counter)
    for sender, recipient, position, number in rows:
        counted[sender, recipient][position] = number
    routes = [
        Route(sender, recipient, counts.total(), [counts.get(position, 0) for position in range(stretches)])
        for (sender, recipient), counts in counted.items()
    ]
    return Routes(start, end, sorted(routes, key=lambda route: -route.total))
