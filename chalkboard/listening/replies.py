"""Waiting for the answer to one message."""

from chalkboard.base import ChalkboardError
from chalkboard.delivery.watcher import Watcher
from chalkboard.index import Copy
from chalkboard.mail import announcing, mailbox, queue
from chalkboard.rules import mail_state
from chalkboard.session import Session

_POLL_SECONDS = 3.0


def wait(session: Session, message_id: str, timeout: float) -> tuple[Copy | None, ChalkboardError | None]:
    """The first reply, and why the hub could not be read. Raises Refused if the message comes back."""

    def look() -> Copy | None:
        queue.require_not_returned(session, message_id)
        replies = mail_state.replies(session.index, message_id)
        return next((copy for copy in replies if copy.recipient == session.address), None)

    watcher = Watcher(session.hub, _POLL_SECONDS, session.address)
    return watcher.until(look, timeout), watcher.offline


def worth_waking_for(session: Session, reply_to: str | None) -> list[Copy]:
    """Unread mail that ends a wait: an answer to `reply_to` if that is given, or else any that is announced."""
    if not reply_to:
        return announcing.worth_announcing(session)
    answers = {copy.n for copy in mail_state.replies(session.index, mailbox.find(session, reply_to)[0].id)}
    return [copy for copy in mailbox.unread(session) if copy.n in answers]
