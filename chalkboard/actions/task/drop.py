from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.rules.task_steps import TaskStep
from chalkboard.session import Session
from chalkboard.tasks import ending
from chalkboard.tasks.ending import Ended


class DropTask(Action[Ended], command="task drop", sandboxed=Sandboxed.QUEUES):
    """Hand back a task that you hold, or that is for you, so that anyone can claim it."""

    about = ("task_key", "task held")

    task_key: Annotated[str, argument("KEY")]
    note: Annotated[str, Input("What its next owner should know.", "TEXT")] = ""

    def run(self, session: Session) -> Answer[Ended]:
        return answer(ending.end(session, self.task_key, TaskStep.DROPPED, self.note))
