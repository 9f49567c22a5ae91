"""Finishing a send that another process began for the same command."""

from contextlib import suppress

from chalkboard.base import Refused, TryLater
from chalkboard.mail import follow_up, unread_report
from chalkboard.mail.draft import Draft
from chalkboard.operations import Payload
from chalkboard.operations.receipt import ReceiptPayload
from chalkboard.operations.send import SendPayload
from chalkboard.session import Session


def _recipients(payload: Payload, message_id: str) -> list[str]:
    """Empty unless this is that message, or the receipt that took its place."""
    if isinstance(payload, ReceiptPayload) and message_id in payload.event.path:
        return [str(payload.to)]
    return payload.recipients if isinstance(payload, SendPayload) and payload.id == message_id else []


def finish(session: Session, draft: Draft, message_id: str) -> tuple[list[str], TryLater | None] | None:
    """Gives the recipients, and why it is only queued; or None if it never got as far as the outbox."""
    hub, index = session.hub, session.index
    # The outbox first: an entry leaves it only after the index has it.
    queued = [entry for entry in hub.outbox.entries() if _recipients(entry.operation.payload, message_id)][:1]
    if queued:
        recipients = _recipients(queued[0].operation.payload, message_id)
    elif receipt := index.events.with_id(message_id):
        recipients = [str(receipt.text("recipient"))]
    elif not (recipients := [copy.recipient for copy in index.copies.with_id(message_id)]):
        return None
    behind: list[Payload] = []
    with suppress(Refused):  # what travels behind it may not have been queued, and is safe to do twice
        behind = follow_up.prepare(session, draft, message_id).then if draft.supersedes or draft.in_reply_to else []
    outcomes = hub.deliver(queued + hub.accept([session.operation(payload) for payload in behind]))
    unread_report.refresh_quietly(session)
    if queued and outcomes[0].refusal:
        raise outcomes[0].refusal
    return recipients, outcomes[0].delay if queued else None
