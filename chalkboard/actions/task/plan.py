from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base import first_few
from chalkboard.base.text import one_line
from chalkboard.format import plans
from chalkboard.session import Session
from chalkboard.tasks import adding


class LoadPlan(Action[list[str]], command="task plan", sandboxed=Sandboxed.ASKS):
    """Add the tasks in FILE, in one push: YAML, Markdown or a Beads export; - is stdin. A second load adds what is new.

    \b
      limit: 2                 # optional: how many run at once
      tasks:
        - {key: db, title: Add the orders table, files: [db/]}
        - {key: api, title: Serve /orders, after: [db], to: backend, body: "..."}

    In Markdown, a task is a heading or a list item, such as `## api: Serve /orders`, over lines such as `after: db`.
    """

    text: Annotated[str, Input(listed=False)]
    file_name: Annotated[str, Input(listed=False)] = ""
    limit: Annotated[int | None, Input("Let N of them be held at once.", "N", least=1, most=999_999)] = None

    def run(self, session: Session) -> Answer[list[str]]:
        plan = plans.read(self.text, self.file_name)
        added = adding.add_plan(session, plan._replace(limit=self.limit or plan.limit))
        if plan.ignored:
            session.warn(
                f"these fields of the plan mean nothing here: {first_few([*map(repr, sorted(plan.ignored))], 5)}"
            )
        if plan.skipped:
            skipped = first_few([repr(one_line(first, 60)) for first in plan.skipped], 5)
            session.warn(f"not read as tasks, since the others have a `KEY:` or a `[ ]`: {skipped}")
        return Answer(added.new, {"added": added.new, "known": added.known, **added.as_json()}, added.describe())
