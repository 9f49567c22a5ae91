from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer
from chalkboard.reports import resume
from chalkboard.reports.resume import Resume
from chalkboard.session import Session


class ShowResume(Action[Resume], command="resume", sandboxed=Sandboxed.ASKS):
    """Pick up with an empty context: who you are, and the mail, receipts, replies and leases that are open."""

    budget: Annotated[int, Input("Print at most N characters.", "N", least=resume.LEAST_BUDGET)] = resume.BUDGET
    max_age: float | None = 0

    def run(self, session: Session) -> Answer[Resume]:
        found = resume.resume(session, self.budget, self.max_age)
        return answer(found, found.view.offline)
