from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.actions.mail.send import Importance
from chalkboard.mail import withdrawing
from chalkboard.mail.withdrawing import Revision
from chalkboard.session import Session


class SetImportance(Action[Revision], command="mail importance", sandboxed=Sandboxed.QUEUES):
    """Change the importance of your message, unless it has changed since you looked."""

    message_id: Annotated[str, argument("ID")]
    level: Annotated[Importance, argument()]
    expected_revision: Annotated[int, Input("The revision that `mail status` shows; 0 until the first change.", "N")]

    def run(self, session: Session) -> Answer[Revision]:
        return answer(withdrawing.set_importance(session, self.message_id, self.level, self.expected_revision))
