"""Mail that I have sent, whether it is on the hub or still in the outbox. Nothing here uses the network."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import Refused, do, ids
from chalkboard.format import EventKind
from chalkboard.mail import mailbox, render
from chalkboard.operations.send import SendPayload
from chalkboard.operations.withdraw import WithdrawPayload
from chalkboard.session import Session, signing


class Own(NamedTuple):
    id: str
    subject: str
    thread: str
    recipients: list[str]
    quiet: bool


def in_outbox(session: Session, prefix: str) -> Own | None:
    """My one queued message whose id starts with `prefix`."""
    wanted = ids.as_id(prefix) or ""
    found = [sent for sent in session.queued(SendPayload) if len(wanted) >= 3 and sent.id.startswith(wanted)]
    if len({sent.id for sent in found}) != 1 or session.index.copies.first(found[0].id):
        return None
    mail = found[0].message
    return Own(mail.id, mail.subject, mail.thread or mail.id, found[0].recipients, mail.quiet)


def find(session: Session, prefix: str, action: str) -> Own:
    """Raises Refused unless I sent it. `action` completes "only its sender can ..."."""
    if queued := in_outbox(session, prefix):
        return queued
    copies = mailbox.find(session, prefix)
    mine = [copy for copy in copies if copy.sender == session.address]
    if not mine:
        raise Refused(
            f"{copies[0].id} is from {render.name(copies[0].sender)}, and only its sender can {action}.",
            do("mail list", sent=True) + " lists your own mail.",
            code="not_sender",
        )
    first, recipients = mine[0], list(dict.fromkeys(copy.recipient for copy in mine))
    return Own(first.id, first.subject, first.thread, recipients, bool(first.quiet))


def withdrawal(session: Session, own: Own, recipients: Sequence[str], successor: str | None = None) -> WithdrawPayload:
    finished = {
        name: signing.event(session, EventKind.WITHDRAWAL, own.id, recipient=name, superseded_by=successor)
        for name in recipients
    }
    return WithdrawPayload(target=own.id, subject=own.subject, events=finished, superseded_by=successor)
