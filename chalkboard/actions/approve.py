from typing import Annotated

from chalkboard.actions import Action, Answer, Input, argument
from chalkboard.actions.ask import described
from chalkboard.moderation import approving
from chalkboard.rules.approvals import NO, YES, Approval, Question
from chalkboard.session import Session


class Approve(Action[Approval], command="approve"):
    """As a person, answer an agent's `ask`. Shows what you sign, then asks for your passphrase on the terminal.

    A no is final, and also takes back a yes.
    """

    message_id: Annotated[str, argument("ID")]
    no: Annotated[bool, Input("Deny it.")] = False
    note: Annotated[str | None, Input("Tell the agent this too.", "TEXT")] = None
    shown: Question | None = None  # by a door that has shown the question itself

    def run(self, session: Session) -> Answer[Approval]:
        approval = approving.give(session, self.message_id, NO if self.no else YES, self.note, self.shown)
        return Answer(approval, approval._asdict(), described(approval))
