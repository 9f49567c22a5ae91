from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.rules.task_steps import TaskStep
from chalkboard.session import Session
from chalkboard.tasks import ending
from chalkboard.tasks.ending import Ended


class CancelTask(Action[Ended], command="task cancel", sandboxed=Sandboxed.QUEUES):
    """Call a task off. Those that come after it never become ready, and their requesters are told."""

    about = ("task_key", "task")

    task_key: Annotated[str, argument("KEY")]
    note: Annotated[str, Input("Why.", "TEXT")] = ""

    def run(self, session: Session) -> Answer[Ended]:
        return answer(ending.end(session, self.task_key, TaskStep.CANCELLED, self.note))
