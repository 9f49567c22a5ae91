from typing import Annotated

from chalkboard.actions import Action, Answer, Sandboxed, argument
from chalkboard.mail import tracking
from chalkboard.mail.tracking import Status
from chalkboard.session import Session


class ShowStatus(Action[Status], command="mail status", sandboxed=Sandboxed.ASKS):
    """Show each recipient as queued, unread, read, acknowledged, withdrawn or held."""

    message_id: Annotated[str, argument("ID")]

    def run(self, session: Session) -> Answer[Status]:
        view = session.look()
        found = tracking.status(session, self.message_id, view.offline)
        return Answer(found, view.as_json() | found.as_json(), f"{view.describe()}\n{found.describe()}", view.offline)
