from typing import Annotated

from chalkboard.actions import Action, Answer, Sandboxed, argument
from chalkboard.base.errors import ChalkboardError
from chalkboard.mail import mailbox, outgoing, queue, tracking
from chalkboard.mail.tracking import Status
from chalkboard.session import Session


class ShowStatus(Action[Status], command="mail status", sandboxed=Sandboxed.ASKS):
    """Show each recipient as queued, unread, read, acknowledged, withdrawn or held."""

    about = ("message_id", "mail")

    message_id: Annotated[str, argument("ID")]

    def run(self, session: Session) -> Answer[Status]:
        view = session.look()
        own = outgoing.in_outbox(session, self.message_id)
        try:
            found = next((each for each in tracking.queued(session) if own and each.id == own.id), None)
            found = found or tracking.status_of(session, mailbox.find(session, self.message_id, view.offline))
        except ChalkboardError:
            queue.require_not_returned(session, self.message_id)
            raise
        text = f"{view.describe()}\n{found.describe(view.team)}"
        return Answer(found, view.as_json() | found.as_json(), text, view.offline)
