"""The whole hub, as the person who oversees it wants it. Nothing here uses the network or marks mail read."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from chalkboard.base import addresses, clock
from chalkboard.format import State
from chalkboard.index import Copy, Index, commit_log, oversight
from chalkboard.index.commit_log import Filter
from chalkboard.index.copies import Backlog
from chalkboard.index.oversight import Concern
from chalkboard.mail import present
from chalkboard.mail.present import Mail
from chalkboard.rules import directory, mail_state, questions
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
    total: int | None = None  # of all pages, if it is known; MOST_COUNTED + 1 stands for any more than that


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
    """Whether it is out of date or, being for `human`, dealt with. What an agent does in that name settles nothing."""
    index = session.index
    if copy.recipient == addresses.HUMAN:
        if questions.is_open(index, copy):
            return False
        replies = mail_state.replies(index, copy.id, addresses.HUMAN)
        if not (copy.state == State.UNREAD or copy.owed) or any(
            questions.speaks_for_human(index, re) for re in replies
        ):
            return True
    return not mail_state.is_current(index, copy)


def _waiting(session: Session, concern: Concern, message_id: str | None = None) -> Iterator[tuple[str, int]]:
    """The key and number of each copy of that concern, newest first."""
    index, overdue_before = session.index, clock.stamp(time.time() - OVERDUE_SECONDS)
    for key, n, in_doubt in oversight.of_concern(index, concern, overdue_before, MOST_COUNTED + 1, message_id):
        if not (in_doubt and all(_is_settled(session, copy) for copy in index.copies.numbered([n]))):
            yield key, n


def _messages(session: Session, concern: Concern, most: int) -> list[str]:
    """Their keys, newest first. A file that only borrows another's id has its own."""
    keys: dict[str, None] = {}
    for key, _ in _waiting(session, concern):
        keys[key] = None
        if len(keys) == most:
            break
    return list(keys)


def _row(session: Session, numbers: Sequence[int], concerns: Sequence[str] = ()) -> Row:
    """For those copies of one message."""
    copies = session.index.copies.numbered(numbers)
    mail, recipients = present.summary(session, copies[0]), [copy.recipient for copy in copies]
    named = {name: position for position, name in enumerate(mail.to + mail.cc)}
    recipients.sort(key=lambda name: named.get(name, len(named)))
    return Row(mail, recipients, concerns, unread=any(copy.state == State.UNREAD for copy in copies))


def _concerned_row(session: Session, key: str, concerns: Sequence[Concern]) -> Row:
    waiting = (copy for concern in concerns for copy in _waiting(session, concern, key.partition("/")[0]))
    # The last recipient may have read it just now.
    numbers = {n for its_key, n in waiting if its_key == key} or {one.n for one in session.index.copies.with_key(key)}
    return _row(session, sorted(numbers), concerns)


def attention(session: Session, each: int = 3, shown: Collection[str] = ()) -> Attention:
    """Urgent mail that is unread, overdue receipts, and mail to `human` that no person has answered.

    The ids that are `shown` elsewhere are counted, and get no row.
    """
    waiting = {concern: _messages(session, concern, MOST_COUNTED + 1) for concern in Concern}
    pressing = (Concern.HUMAN, Concern.URGENT, Concern.OVERDUE)
    unshown = ([key for key in waiting[concern] if key.partition("/")[0] not in shown] for concern in pressing)
    rows = [
        _concerned_row(session, key, [concern for concern in Concern if key in waiting[concern]])
        for key in dict.fromkeys(key for keys in unshown for key in keys[:each])
    ]
    counts = {str(concern): len(keys) for concern, keys in waiting.items()}
    return Attention(counts, len(set().union(*waiting.values())), rows)


def concerning(session: Session, concern: Concern, limit: int, start: int = 0) -> Page:
    """All the mail of that concern, newest first."""
    keys = _messages(session, concern, max(MOST_COUNTED, start + limit) + 1)
    rows = [_concerned_row(session, key, [concern]) for key in keys[start : start + limit]]
    return Page(rows, start + limit if keys[start + limit :] else None, len(keys))


def unread_count(index: Index, address: str | None = None) -> int:
    return oversight.unread_count(index, address, MOST_COUNTED + 1)


def unread(session: Session, address: str | None, limit: int, start: int = 0) -> Page:
    """What is unread in one inbox or in all, oldest first."""
    found = oversight.oldest_unread(session.index, address, limit + 1, start)
    rows = [_row(session, numbers) for numbers in found[:limit]]
    return Page(rows, start + limit if found[limit:] else None, unread_count(session.index, address))


def of_commit(session: Session, seq: int, chosen: Filter, limit: int, start: int = 0) -> Page:
    """The mail that one commit brought, moved or answered, newest first."""
    found = commit_log.messages(session.index, seq, chosen)
    rows = [_row(session, numbers) for numbers in found[start : start + limit]]
    return Page(rows, start + limit if found[start + limit :] else None, len(found))


def threads(session: Session, address: str | None, limit: int, start: int = 0) -> Page:
    """The latest message of each thread, or the latest that `address` sent or received; newest first."""
    newest = list(islice(oversight.thread_ends(session.index, address, start), limit + 1))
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
