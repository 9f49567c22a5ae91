from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.mail import receipts
from chalkboard.mail.receipts import Acknowledged
from chalkboard.session import Session


class AckMail(Action[Acknowledged], command="mail ack", sandboxed=Sandboxed.QUEUES):
    """Give a receipt, which says "seen", not "accepted". It wakes nobody and needs no answer."""

    message_ids: Annotated[Sequence[str], argument("ID...")]
    note: Annotated[str | None, Input("Up to 500 characters that the sender is shown once.", "TEXT")] = None

    def run(self, session: Session) -> Answer[Acknowledged]:
        result = receipts.ack(session, self.message_ids, self.note)
        session.warn(*(receipt.warning for receipt in result.receipts if receipt.warning))
        return answer(result)
