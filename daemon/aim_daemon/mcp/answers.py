"""What the tools and resources answer: the library's own JSON, a page at a time."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from chalkboard.mail import announcing, mailbox, notices, present, queue, reading, threads
from chalkboard.mail.present import Mail
from chalkboard.mail.reading import View
from chalkboard.reports.resume import resume
from chalkboard.reservations import lookup
from chalkboard.roster import cards, editing, listing
from chalkboard.rules import mail_state
from chalkboard.session import Session

Answer = dict[str, Any]
Show = Callable[[Answer], None]

PAGE = 12_000  # characters of mail; hosts cut a result at 25,000 tokens, and some scripts take two a character
MOST = 50
_LISTED = 20
_FRESH_SECONDS = 5.0


class _Unfinished(Exception):
    """Only part of the body was shown, so it must not be marked read."""


def max_age(session: Session) -> float:
    """Agents call tools in bursts, which share one fetch. Looking at a hub on this machine costs nothing."""
    return 0 if session.hub.location.path else _FRESH_SECONDS


def bounded(value: Any) -> Any:
    """`value` with no list over MOST entries; `<name>_omitted` counts the rest."""
    if isinstance(value, list | tuple):
        return [bounded(item) for item in value[:MOST]]
    if not isinstance(value, dict):
        return value
    long = {name: item for name, item in value.items() if isinstance(item, list | tuple) and len(item) > MOST}
    omitted = {f"{name}_omitted": len(item) - MOST for name, item in long.items()}
    return {name: bounded(item) for name, item in value.items()} | omitted


def _paging(offset: int, shown: int, total: int) -> Answer:
    remaining = max(0, total - offset - shown)
    return {"remaining": remaining} | ({"next_offset": offset + shown} if remaining else {})


def start(session: Session, details: dict[str, str]) -> Answer:
    view, remarks = reading.look(session), list[str]()
    if not (view.has_inbox or view.offline):
        remarks = cards.join(session)[1]
    if details and not view.offline:
        editing.describe(session, **details)
    found: Answer = resume(session, max_age=None).as_json() | view.as_json()
    roster = listing.who(session, max_age=None).members
    shown = ("address", "description", "task")
    found["roster"] = [
        {key: getattr(member, key) for key in shown if getattr(member, key)} for member in roster[:_LISTED]
    ]
    found["roster_omitted"] = max(0, len(roster) - _LISTED)
    return found | ({"warnings": remarks} if remarks else {})


def inbox(session: Session, limit: int = _LISTED, offset: int = 0, include_read: bool = False) -> Answer:
    view = reading.look(session, max_age(session))
    copies = (mailbox.recent if include_read else mailbox.unread)(session, offset + limit)[offset:]
    total = session.index.copies.received_count(view.team) if include_read else mailbox.unread_count(session)
    messages = [present.summary(session, copy) for copy in copies]
    others = mailbox.unreadable(session), queue.returned(session.hub, view.team), notices.pending(session)
    return reading.Inbox(view, messages, 0, *others).as_json() | _paging(offset, len(messages), total)


def awaited(session: Session, reply_to: str, time_is_up: bool) -> Answer | None:
    """The mail that ends a wait; None while there is neither that nor the end of its time."""
    view = reading.look(session, max_age(session) if time_is_up else None)
    if reply_to:
        asked = mailbox.find(session, reply_to)[0].id
        answers = {copy.n for copy in mail_state.replies(session.index, asked)}
        copies = [copy for copy in mailbox.unread(session) if copy.n in answers]
    else:
        copies = announcing.worth_announcing(session)
    if not (copies or time_is_up):
        return None
    messages = [present.summary(session, copy).as_json() for copy in copies[:_LISTED]]
    return view.as_json() | {"messages": messages, "remaining": len(copies) - len(messages), "timed_out": not copies}


def read_next(session: Session, show: Show) -> None:
    reading.check(session, lambda found: show(found.as_json()), budget=PAGE, max_age=max_age(session))


def read_message(session: Session, show: Show, prefix: str, offset: int) -> None:
    def show_page(view: View, messages: list[Mail]) -> None:
        room = PAGE // len(messages)
        longest = max(len(mail.body or "") for mail in messages)
        more = longest > offset + room
        page = [mail._replace(body=(mail.body or "")[offset : offset + room], truncated=more) for mail in messages]
        show(view.as_json() | {"messages": [mail.as_json() for mail in page]} | _paging(offset, room, longest))
        if more or offset > longest:
            raise _Unfinished

    with suppress(_Unfinished):
        reading.read(session, prefix, show_page)


def read_thread(session: Session, show: Show, reference: str, offset: int = 0, *, peek: bool = False) -> None:
    found = threads.thread(session, reference, offset=offset, budget=PAGE, max_age=max_age(session))
    show(found.as_json() | _paging(offset, len(found.messages), found.total))
    if not peek:
        threads.mark_shown(session, found)


def roster(session: Session, offset: int = 0) -> Answer:
    found = listing.who(session, max_age=max_age(session))
    page = found._replace(members=found.members[offset : offset + MOST])
    return page.as_json() | _paging(offset, len(page.members), len(found.members))


def leases(session: Session, pattern: str | None = None, offset: int = 0) -> Answer:
    found = lookup.look(session, pattern, max_age=max_age(session))
    page = found._replace(leases=found.leases[offset : offset + MOST])
    return page.as_json() | _paging(offset, len(page.leases), len(found.leases))
