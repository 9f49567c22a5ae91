from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base import one_line, tip
from chalkboard.index import work
from chalkboard.rules.task_state import Task, TaskSurvey
from chalkboard.session import Session
from chalkboard.tasks import task_brief


class ListTasks(Action[list[Task]], command="task list", sandboxed=Sandboxed.ASKS):
    """List the tasks in the order that they were added. If there are too many, the oldest that have ended go first."""

    limit: Annotated[int | None, Input("At most N.  [default: 50; with --json, all]", "N", least=1)] = None
    whole: Annotated[bool, Input(listed=False)] = False

    def run(self, session: Session) -> Answer[list[Task]]:
        view, index = session.look(), session.index
        survey, total = TaskSurvey(index), sum(work.stage_counts(index).values())
        most = self.limit or (total if self.whole else 50)
        rows = survey.open[:most] + work.ended_tasks(index, max(0, most - len(survey.open)))
        rows.sort(key=lambda row: (row.seq, row.position))
        tasks, lines = [*map(survey.task, rows)], [view.describe()] * bool(view.offline)
        for row, task in zip(rows, tasks, strict=True):
            step = None if row.is_open or self.whole else task_brief.last_step(index, row)
            where = f" [branch {one_line(step.branch, 60)}]" if step and step.branch else ""
            lines.append(task_brief.line(task) + where)
        lines += ["There is no task."] * (not tasks)
        if remaining := total - len(tasks):
            lines.append(session.say(f"{remaining:,} more" + tip("limit", "; raise {} to see them")))
        found = {"tasks": [task.as_json() for task in tasks], "remaining": remaining}
        return Answer(tasks, view.as_json() | found, "\n".join(lines), view.offline)

    def run_on_several(self, session: Session) -> Answer[list[Task]]:
        from chalkboard.actions import several_hubs

        covered = several_hubs.synced(session)
        parts = several_hubs.from_each(covered, self.run)
        tasks = [task for _, done in parts for task in done.value]
        return several_hubs.gathered(covered, parts, found=bool(tasks))._replace(value=tasks)
