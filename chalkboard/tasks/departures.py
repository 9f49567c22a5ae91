"""Agents that have gone while they held work. Whoever gave them that work is told, once."""

import time
from collections.abc import Iterable
from contextlib import suppress

from chalkboard.base import ChalkboardError, clock, first_few
from chalkboard.format import EventKind
from chalkboard.index import Copy, work
from chalkboard.roster import presence
from chalkboard.roster.presence import Activity
from chalkboard.rules import directory, pauses, questions, waits
from chalkboard.session import Session


def _exited_at(session: Session, address: str) -> float | None:
    """Not if it has used the hub since, as it may without hooks."""
    index, seen = session.index, presence.of(session, address)
    if not seen or seen.activity != Activity.EXITED or presence.is_back(seen.since, index.last_commit_time(address)):
        return None
    return None if waits.has_returned(index, address, seen.since) else seen.since


def absence(session: Session, address: str) -> str | None:
    """Why nothing is to be expected from `address`, in words that follow its name."""
    if directory.retirement(session.index, address):
        return "has retired"
    if exited := _exited_at(session, address):
        return f"exited {clock.span(time.time() - exited)} ago"
    seen = presence.of(session, address)
    is_back = seen and seen.activity != Activity.EXITED
    return "has gone" if not is_back and waits.departure(session.index, address) else None


def _requests(session: Session, address: str, before: float) -> list[Copy]:
    index = session.index
    held = [*questions.open_ones(index, address), *questions.accepted(index, address)]
    theirs = [copy for copy in held if questions.answerer(index, copy) == address]
    return [copy for copy in theirs if (index.commit_time(copy.seq) or 0) <= before]


def _left_at(session: Session, address: str) -> float | None:
    """None if it is still there, or the hub has been told. Whoever is paused was told to stop."""
    left = time.time() if directory.retirement(session.index, address) else _exited_at(session, address)
    is_news = left and not waits.departure(session.index, address) and not pauses.is_excused(session.index, address)
    return left if is_news else None


def has_any_owner_left(session: Session) -> bool:
    """For whoever must not wait for the hub, and would have another process report it."""
    return any(_left_at(session, owner) for owner in {row.owner or "" for row in work.held_tasks(session.index)})


def _report(session: Session, address: str) -> None:
    index, seq = session.index, session.index.last_seq
    if not (left := _left_at(session, address)) or pauses.of(index, session.address):
        return
    given: dict[str, list[str]] = {}
    for row in work.held_tasks(index, address):
        given.setdefault(row.requester, []).append(row.name)
    for copy in _requests(session, address, left):
        given.setdefault(questions.asker(index, copy), []).append(copy.id)
    given.pop(address, None)
    if not given and not work.held_tasks(index, address):
        return
    from chalkboard.operations.gone import GonePayload
    from chalkboard.session import signing
    from chalkboard.tasks import task_mail

    what = "has retired" if directory.retirement(index, address) else "has gone"
    body = f"Its work waits for a takeover of {address}, or for its return."
    mail = [
        each
        for giver, held in given.items()
        for each in task_mail.notice(
            session, [giver], f"{address} {what}, leaving {first_few(held, 5)}", body, also_to_me=True
        )
    ]
    event = signing.event(session, EventKind.GONE, address)
    if not any(queued.payload.address == address for queued in session.hub.outbox.queued(GonePayload)):
        session.submit(GonePayload(address=address, seq=seq, event=event, mail=mail))


def suspects(session: Session) -> set[str]:
    """Those who hold a task, or owe me an answer."""
    index, me = session.index, session.address
    awaited = [*index.copies.unsettled_for(me), *questions.accepted(index, me)]
    return ({row.owner or "" for row in work.held_tasks(index)} | {copy.recipient for copy in awaited}) - {me}


def report(session: Session, among: Iterable[str] | None = None) -> None:
    """It never fails its caller."""
    for address in sorted(suspects(session) if among is None else among):
        with suppress(ChalkboardError, OSError):
            _report(session, address)
