from typing import Annotated

from chalkboard.actions import Action, Answer, Sandboxed, argument
from chalkboard.base import Refused, do, one_line
from chalkboard.format import State
from chalkboard.mail import mailbox, present, reading
from chalkboard.session import Session


class DiscardFile(Action[None], command="mail discard", sandboxed=Sandboxed.QUEUES):
    """Clear your inbox of an unreadable file, or of sealed mail that no key opens. History keeps it."""

    about = ("file_id", "mail")

    file_id: Annotated[str, argument("ID")]

    def run(self, session: Session) -> Answer[None]:
        view, copies = reading.find(session, self.file_id)
        waiting = [copy for copy in copies if copy.recipient == view.team and copy.state == State.UNREAD]
        if not (unreadable := [copy for copy in waiting if copy.problem or present.is_locked(session, copy)]):
            raise Refused(
                f"{one_line(self.file_id, 40)} is not an unreadable file in your inbox.",
                "Mail leaves the inbox when it is read: " + do("mail read", copies[0].id) + ".",
            )
        copy, delay = unreadable[0], reading.archive(session, mailbox.read_mark(unreadable, discard=True))
        if delay:
            fields = {"id": copy.id, "status": "queued", "reason": str(delay)}
            return Answer(None, fields, f"queued the removal of {copy.id}. {delay}")
        return Answer(None, {"id": copy.id, "status": "discarded"}, f"discarded {copy.id}")
