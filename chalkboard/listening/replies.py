"""Waiting for the answer to one message."""

from chalkboard.base import hints
from chalkboard.base.errors import ChalkboardError, Refused
from chalkboard.delivery.watcher import Watcher
from chalkboard.index.tables import Copy
from chalkboard.mail import queue
from chalkboard.rules import mail_state
from chalkboard.session import Session

_POLL_SECONDS = 3.0


def wait(session: Session, message_id: str, timeout: float) -> tuple[Copy | None, ChalkboardError | None]:
    """The first reply, and why the hub could not be read. Raises Refused if the message comes back."""

    def look() -> Copy | None:
        for item in queue.returned(session.hub, session.address):
            if item.id == message_id:
                hint = f"See `{hints.command(f'mail outbox {message_id}')}`."
                raise Refused(f"{message_id} came back. {item.reason}", hint, code="returned")
        replies = mail_state.replies(session.index, message_id)
        return next((copy for copy in replies if copy.recipient == session.address), None)

    watcher = Watcher(session.hub, _POLL_SECONDS, session.address)
    return watcher.until(look, timeout), watcher.offline
