from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.rules.task_steps import TaskStep
from chalkboard.session import Session
from chalkboard.tasks import ending
from chalkboard.tasks.ending import Ended


class FinishTask(Action[Ended], command="task done", sandboxed=Sandboxed.QUEUES):
    """Finish your task: record your branch and commit, free its files, and wake those who wait for it."""

    about = ("task_key", "task held")

    task_key: Annotated[str, argument("KEY")]
    note: Annotated[str, Input("The result, for the requester and the tasks that follow.", "TEXT")] = ""

    def run(self, session: Session) -> Answer[Ended]:
        return answer(ending.end(session, self.task_key, TaskStep.DONE, self.note))
