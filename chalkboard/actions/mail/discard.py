from typing import Annotated

from chalkboard.actions import Action, Answer, Sandboxed, argument
from chalkboard.mail import reading
from chalkboard.session import Session


class DiscardFile(Action[None], command="mail discard", sandboxed=Sandboxed.QUEUES):
    """Clear your inbox of an unreadable file, or of sealed mail that no key opens. History keeps it."""

    file_id: Annotated[str, argument("ID")]

    def run(self, session: Session) -> Answer[None]:
        copy, delay = reading.discard(session, self.file_id)
        if delay:
            fields = {"id": copy.id, "status": "queued", "reason": str(delay)}
            return Answer(None, fields, f"queued the removal of {copy.id}. {delay}")
        return Answer(None, {"id": copy.id, "status": "discarded"}, f"discarded {copy.id}")
