"""Waiting for the answer to one message."""

from chalkboard.base import hints
from chalkboard.base.errors import Refused
from chalkboard.index.tables import Copy
from chalkboard.listening import waiting
from chalkboard.mail import queue
from chalkboard.rules import verdicts
from chalkboard.session import Session

_POLL_SECONDS = 3.0


def wait(session: Session, message_id: str, timeout: float) -> waiting.Waited[Copy]:
    """The first reply that is not forged. A receipt is no reply. Raises Refused if the message comes back."""

    def look() -> Copy | None:
        for item in queue.returned(session.hub, session.address):
            if item.id == message_id:
                hint = f"See `{hints.command(f'mail outbox {message_id}')}`."
                raise Refused(f"{message_id} came back. {item.reason}", hint, code="returned")
        where = "in_reply_to = ? AND +recipient = ? AND +state IN ('unread', 'read') AND problem IS NULL"
        replies = session.index.copies(where, (message_id, session.address))
        return next((copy for copy in replies if verdicts.of_copy(session.index, copy).trust != verdicts.FORGED), None)

    return waiting.until(session, look, timeout, interval=_POLL_SECONDS)
