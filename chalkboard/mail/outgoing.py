"""Mail that I have sent, whether it is on the hub or still in the outbox. Nothing here uses the network."""

from typing import NamedTuple

from chalkboard.base import hints, ids
from chalkboard.base.errors import Refused
from chalkboard.format import message
from chalkboard.mail import mailbox, render
from chalkboard.session import Session


class Own(NamedTuple):
    id: str
    subject: str
    thread: str
    recipients: list[str]
    quiet: bool
    queued: bool


def in_outbox(session: Session, prefix: str) -> Own | None:
    """My one queued message whose id starts with `prefix`."""
    wanted = ids.as_id(prefix) or ""
    found = [data for data in mailbox.queued_mail(session) if len(wanted) >= 3 and data["id"].startswith(wanted)]
    if len({data["id"] for data in found}) != 1 or session.index.copies.first(found[0]["id"]):
        return None
    mail = message.parse(found[0]["name"], found[0]["text"].encode(), "")
    return Own(mail.id, mail.subject, mail.thread or mail.id, found[0]["recipients"], mail.quiet, True)


def find(session: Session, prefix: str, action: str) -> Own:
    """Raises Refused unless I sent it. `action` completes "only its sender can ..."."""
    if queued := in_outbox(session, prefix):
        return queued
    copies = mailbox.find(session, prefix)
    mine = [copy for copy in copies if copy.sender == session.address]
    if not mine:
        raise Refused(
            f"{copies[0].id} is from {render.name(copies[0].sender)}, and only its sender can {action}.",
            f"`{hints.command('mail list --sent')}` lists your own mail.",
            code="not_sender",
        )
    first, recipients = mine[0], list(dict.fromkeys(copy.recipient for copy in mine))
    return Own(first.id, first.subject, first.thread, recipients, bool(first.quiet), False)
