"""Things that a reader is told once, which are not mail."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from chalkboard.base import addresses, clock, do, ids, one_line, quote
from chalkboard.delivery import losses
from chalkboard.format import EventKind
from chalkboard.index import Copy, Event, ended_leases
from chalkboard.mail import mailbox, render
from chalkboard.rules import mail_state, verdicts
from chalkboard.session import Session

_AT_ONCE = 10
_REMEMBERED = 2000
_LOOKED_AT = 1000  # fewer than a reader remembers having been told
_LAPSES_LOOKED_AT = 20
_NEWS_SECONDS = 7 * 86400


class Notice(NamedTuple):
    id: str
    kind: str  # note, withdrawn, held, contact_request, contact_accepted, rewritten, lease_lost or lease_taken
    target: str  # the message that it is about, the team, the hub or the lease
    text: str  # ready to print: other people's words in it are quoted


def pending(session: Session) -> list[Notice]:
    """Those that no check has shown yet, a few at a time."""
    memory = mailbox.recall(session)
    told = set(memory.told)
    return list(islice(_notices(session, memory, lambda notice_id: notice_id not in told), _AT_ONCE))


def held_news(session: Session) -> Notice | None:
    """Only the notice of held mail, which a wait gives whatever it was for."""
    return next((notice for notice in _of_held_mail(session) if notice.id not in mailbox.recall(session).told), None)


def note_told(session: Session, told: Sequence[str], **also: list[str]) -> None:
    mailbox.remember(session, told=[*mailbox.recall(session).told, *told][-_REMEMBERED:], **also)


def by_ids(session: Session, wanted: list[str]) -> list[Notice]:
    return list(_notices(session, mailbox.recall(session), wanted.__contains__)) if wanted else []


def _notices(session: Session, memory: mailbox.Memory, wanted: Callable[[str], bool]) -> Iterator[Notice]:
    index, me = session.index, session.address
    yield from (notice for notice in _of_losses(session) if wanted(notice.id))
    yield from (notice for notice in _of_held_mail(session) if wanted(notice.id))
    yield from _of_lapses(session, wanted)
    news = index.events.news(me, clock.stamp(time.time() - _NEWS_SECONDS), _LOOKED_AT)
    seen = [key.partition("/")[0] for key in memory.held]
    seen += [event.target for event in news if event.kind == EventKind.LATE_READ]
    for copy in index.copies.withdrawn_among(seen, me):
        if wanted(notice_id := ids.derived_id("withdrawn", copy.key)):
            yield Notice(notice_id, "withdrawn", copy.id, _withdrawn(session, copy))
    for event in news:
        if event.kind != EventKind.LATE_READ and wanted(event.id) and (notice := _of_event(session, event)):
            yield notice._replace(text=_with_doubt(session, event, notice.text))


def _of_held_mail(session: Session) -> Iterator[Notice]:
    if mail_state.held_for(session.index, session.address):
        from chalkboard.mail import held_mail

        held = held_mail.of(session)
        yield Notice(held.id, "held", held.readable[0].id if held.readable else session.address, held.words(session))


def _of_losses(session: Session) -> Iterator[Notice]:
    hub = session.hub
    for when, old_tip, _ in losses.rewrites(hub):
        if when > clock.stamp(time.time() - _NEWS_SECONDS):
            text = session.say(
                f"HUB REWRITTEN: at {when} the hub was found to have lost history, as after a purge or a restore from "
                "backup. Mail may be gone, or be shown again. What it lost of yours is in " + do("mail outbox") + "."
            )
            from chalkboard.delivery import repair

            if repair.kept_copy(hub, old_tip).exists():
                text += session.say(" The old history is kept on this machine: see " + do("doctor") + ".")
            yield Notice(ids.derived_id("rewritten", when, old_tip), "rewritten", hub.location.name, text)
    for lease in losses.lost_leases(hub):
        if lease.holder == session.address:
            pattern = one_line(lease.pattern)
            text = session.say(
                f"LEASE LOST: the hub no longer has your lease on {pattern!r} until {lease.expires}, "
                "so others may take those files. To take it again: " + do("reserve", pattern)
            )
            yield Notice(ids.derived_id("lease_lost", lease.id, lease.expires), "lease_lost", lease.id, text)


def _of_lapses(session: Session, wanted: Callable[[str], bool]) -> Iterator[Notice]:
    since = clock.stamp(time.time() - _NEWS_SECONDS)
    removed = ended_leases.removed_after_expiry(session.index, session.address, since, _LAPSES_LOOKED_AT)

    def notice_id(path: str, blob: str) -> str:
        return ids.derived_id("lease_taken", path, blob)

    for document in (one for one in removed if wanted(notice_id(one.path, one.blob))):
        from chalkboard.rules import lapsed_leases

        if lapse := lapsed_leases.taken(session.index, document):
            lost, taker = lapse
            text = session.say(
                f"LEASE TAKEN: your lease on {one_line(lost.pattern)!r} expired at {lost.expires}, and {taker.holder} "
                "then reserved files in it. Do not edit them until you hold them again. See " + do("reservations") + "."
            )
            yield Notice(notice_id(document.path, document.blob), "lease_taken", lost.id, text)


def _withdrawn(session: Session, copy: Copy) -> str:
    sender, subject = render.name(copy.sender), quote(f"Subject: {one_line(copy.subject, 120)}")
    event = mail_state.withdrawal_of(session.index, copy)
    if not event:
        return session.say(
            f"REMOVED: {copy.id} was taken out of your inbox, and nothing shows that {sender} withdrew it. To see it: "
            + do("mail read", copy.id)
            + f"\n{subject}"
        )
    successor = ids.as_id(event.text("superseded_by"))
    what = f"replaced it with {successor}" if successor else "took it back"
    text = f"WITHDRAWN: you may have seen {copy.id}, but {sender} {what}. Do not act on it.\n{subject}"
    return _with_doubt(session, event, text)


def _with_doubt(session: Session, event: Event, text: str) -> str:
    doubt = verdicts.doubt(session.index, event)
    return f"{text}\n\n{one_line(session.say(doubt))}" if doubt else text


def _of_event(session: Session, event: Event) -> Notice | None:
    index, actor = session.index, event.actor
    if not addresses.is_address(actor) or not verdicts.is_genuine(index, event):
        return None
    note = event.text("note")
    words = f"\n{quote(note[:500])}" if note else ""
    if event.kind == EventKind.CONTACT_REQUEST:
        accept = do("roster contact accept", addresses.team_of(actor))
        return Notice(
            event.id, event.kind, actor, session.say(f"{actor} asks to write to you. To allow it: " + accept + words)
        )
    if event.kind == EventKind.CONTACT_ACCEPTED:
        return Notice(event.id, event.kind, actor, f"{addresses.team_of(actor)} now takes mail from you.")
    theirs = index.copies.with_id(event.target, actor)
    if not (theirs and note):
        return None
    subject = quote(f"Subject: {one_line(theirs[0].subject, 120)}")
    text = f"{actor} acknowledged {theirs[0].id} with a note. It needs no answer.\n{subject}\n>{words}"
    return Notice(event.id, "note", theirs[0].id, text)
