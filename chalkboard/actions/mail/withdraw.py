from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.mail import withdrawing
from chalkboard.mail.withdrawing import Withdrawal
from chalkboard.session import Session


class WithdrawMail(Action[Withdrawal], command="mail withdraw", sandboxed=Sandboxed.QUEUES):
    """Take your message back from those who have not read it.

    Each recipient is reported as withdrawn, already withdrawn or too late. History keeps the text.
    """

    message_id: Annotated[str, argument("ID")]
    to: Annotated[Sequence[str], Input("Only from these recipients.", "TO")] = ()

    def run(self, session: Session) -> Answer[Withdrawal]:
        result = withdrawing.withdraw(session, self.message_id, self.to)
        return Answer(result, result.as_json(), result.describe(session.say))
