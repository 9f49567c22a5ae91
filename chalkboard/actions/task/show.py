from typing import Annotated

from chalkboard.actions import Action, Answer, Sandboxed, argument
from chalkboard.base import Refused
from chalkboard.rules import task_state
from chalkboard.session import Session
from chalkboard.tasks import task_brief
from chalkboard.tasks.task_brief import TaskBrief


class ShowTask(Action[TaskBrief], command="task show", sandboxed=Sandboxed.ASKS):
    """All about a task: its body, notes, mail, decisions, branch, and the results of those it came after."""

    about = ("task_key", "task")

    task_key: Annotated[str, argument("KEY")]

    def run(self, session: Session) -> Answer[TaskBrief]:
        view = session.look()
        try:
            brief = task_brief.brief(session, task_state.require(session.index, self.task_key))
        except Refused as refusal:
            raise view.offline or refusal from None
        text = f"{view.describe()}\n" * bool(view.offline) + brief.describe(session.say)
        return Answer(brief, view.as_json() | brief.as_json(), text, view.offline)
