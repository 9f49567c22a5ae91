from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer
from chalkboard.roster import editing
from chalkboard.roster.editing import Changed
from chalkboard.session import Session


class Retire(Action[Changed], command="retire", sandboxed=Sandboxed.QUEUES):
    """Stop taking mail at this address, and release its leases. Its history stays."""

    reason: Annotated[str, Input("Shown to whoever writes; say who takes over.", "TEXT")] = ""
    undo: Annotated[bool, Input("Take mail again.")] = False

    def run(self, session: Session) -> Answer[Changed]:
        return answer(editing.come_back(session) if self.undo else editing.retire(session, self.reason))
