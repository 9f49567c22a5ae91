from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import Refused, addresses, one_line
from chalkboard.format import task_file
from chalkboard.format.plans import TaskPlan
from chalkboard.format.task_file import NewTask
from chalkboard.reservations import patterns
from chalkboard.session import Session
from chalkboard.tasks import adding


class AddTask(Action[str], command="task add", sandboxed=Sandboxed.ASKS):
    """Ask for work to be done, and print its key. The key is also the task's mail thread.

    \b
      aim task add "Add the orders table" --key db --files 'db/**'
      aim task add "Serve /orders" --after db --to backend --body-file orders.md
    """

    title: Annotated[str, argument()]
    body: Annotated[str, argument()] = ""
    task_key: Annotated[str | None, Input("Such as bd-123. With one, a retry is safe.", "KEY", flag="--key")] = None
    after: Annotated[Sequence[str], Input("It is not ready until these are done.", "KEY,...")] = ()
    files: Annotated[Sequence[str], Input("What it will edit; a claim leases them.", "PATTERN,...")] = ()
    to: Annotated[str | None, Input("Only this address or group may claim it.", "ADDRESS")] = None

    def check(self) -> None:
        if self.files and patterns.looks_like_path(self.body):
            cause = f"The body {one_line(self.body, 80)!r} looks like one more of the files."
            raise Refused(cause, "Join files with commas and quote globs, or put the body in a sentence.")

    def run(self, session: Session) -> Answer[str]:
        key = adding.new_key() if self.task_key is None else self.task_key
        task = task_file.checked(NewTask(key, self.title, self.body, addresses.split(self.after), self.files, self.to))
        added = adding.add_plan(session, TaskPlan([task]), alone=True)
        return Answer(task.key, {"key": task.key, **added.as_json()}, added.describe())
