from typing import Annotated, Self

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.session import Session
from chalkboard.tasks import taking_over
from chalkboard.tasks.taking_over import TakenOver


class TakeOver(Action[TakenOver], command="task takeover", sandboxed=Sandboxed.ASKS):
    """Take another agent's tasks, leases and open questions, in one commit, and learn where its work lies."""

    former: Annotated[str, argument("ADDRESS")]
    reason: Annotated[str, Input("Why; it is mailed to that agent.", "WHY")] = ""
    list_changes: bool = True

    def for_sandbox(self, *, late: bool) -> Self:
        return self.replace(list_changes=False)  # `git status` runs the filters that a sandbox may have configured

    def run(self, session: Session) -> Answer[TakenOver]:
        taken = taking_over.take_over(session, self.former, self.reason, list_changes=self.list_changes)
        return Answer(taken, taken.as_json(), taken.describe(session.say))
