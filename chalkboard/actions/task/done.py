from typing import Annotated, Self

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.base import first_few, one_line
from chalkboard.rules.task_steps import TaskStep
from chalkboard.session import Session
from chalkboard.tasks import ending
from chalkboard.tasks.ending import Ended


class FinishTask(Action[Ended], command="task done", sandboxed=Sandboxed.QUEUES):
    """Finish your task: record your branch and commit, free its files, and wake those who wait for it."""

    about = ("task_key", "task held")

    task_key: Annotated[str, argument("KEY")]
    note: Annotated[str, Input("The result, for the requester and the tasks that follow.", "TEXT")] = ""
    list_changes: bool = True

    def run(self, session: Session) -> Answer[Ended]:
        ended = ending.end(session, self.task_key, TaskStep.DONE, self.note)
        if self.list_changes and (left := ending.left_uncommitted(session, ended.key)):
            names = first_few([*map(one_line, left)], 5)
            session.warn(f"not committed: {names}. Commit that on this branch now, or the next task will not find it.")
        return answer(ended)

    def for_sandbox(self, *, late: bool) -> Self:
        return self.replace(list_changes=False)  # Git would obey a config that the sandbox can write
