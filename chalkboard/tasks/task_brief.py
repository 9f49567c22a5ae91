"""All that a successor needs to know of a task, in one answer."""

from typing import NamedTuple

from chalkboard.base import Wording, count, do, first_few, one_line, quote
from chalkboard.format import EventKind, layout
from chalkboard.index import Event, Index, work
from chalkboard.index.work import Stage, TaskRow
from chalkboard.mail import render, threads, unread_report
from chalkboard.mail.present import Mail
from chalkboard.rules import decision_log, leases, mail_state, task_state
from chalkboard.rules.decision_log import TeamDecision
from chalkboard.rules.task_state import Task, TaskState, TaskSurvey
from chalkboard.rules.task_steps import TaskStep
from chalkboard.session import Session

_MAIL_BUDGET = 8000
_MOST = 20


class StepTaken(NamedTuple):
    """The note and the branch are its actor's words."""

    key: str
    step: str
    actor: str
    date: str
    note: str | None
    branch: str | None
    commit: str | None

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in self._asdict().items() if value}

    def describe(self, width: int = 2000) -> str:
        words = [" ".join(filter(None, [self.branch and f"branch {self.branch}", self.commit and self.commit[:12]]))]
        said = one_line(": ".join(filter(None, [*words, self.note])), width)
        return f"{self.key} {self.step} by {self.actor}" + (f" > {said}" if said else "")


def step_of(event: Event, key: str) -> StepTaken:
    step = event.text("step") if event.text("step") in list(TaskStep) else "changed"
    words = (event.text(name) for name in ("note", "branch", "commit"))
    return StepTaken(key, str(step), render.name(event.actor), one_line(event.date, 20), *words)


def last_step(index: Index, row: TaskRow) -> StepTaken | None:
    return step_of(event, row.name) if row.step and (event := index.events.with_id(row.step)) else None


def facts(task: Task) -> str:
    """Its key, state and whom it concerns, in our words."""
    words = [task.key, task.state, task.owner or (f"for {task.to}" if task.to else "")]
    if task.state == TaskState.WAITING:
        words.append(f"after {first_few(task.unfinished, 4, ',')}")
    return " ".join(filter(None, [*words, task.question and f"on {task.question}"]))


def line(task: Task, width: int = 120) -> str:
    return f"{facts(task)} > {one_line(task.title, width)}"


class TaskBrief(NamedTuple):
    task: Task
    leased: bool  # its owner holds its files
    steps: list[StepTaken]
    results: list[StepTaken]  # of the tasks that it came after
    decisions: list[TeamDecision]
    mail: list[Mail]

    earlier_mail: int

    @property
    def branch(self) -> str | None:
        return next((step.branch for step in reversed(self.steps) if step.branch), None)

    def as_json(self) -> dict[str, object]:
        commit = next((step.commit for step in reversed(self.steps) if step.commit), None)
        return self.task.as_json() | {
            **{name: value for name, value in (("branch", self.branch), ("commit", commit)) if value},
            "steps": [step.as_json() for step in self.steps],
            "results": [step.as_json() for step in self.results],
            "decisions": [decision.as_json() for decision in self.decisions],
            "messages": [mail.as_json() for mail in self.mail],
            "earlier_messages": self.earlier_mail,
        }

    def describe(self, say: Wording) -> str:
        task = self.task
        lines = [f"{facts(task)}, asked by {task.requester}", quote(f"{task.title}\n\n{task.body or ''}")]
        if task.files:
            lines.append(f"Files{', leased' * self.leased} > {first_few([*map(leases.spell, task.files)], _MOST, ' ')}")
        if task.files and not self.leased and task.state in (TaskState.DOING, TaskState.BLOCKED):
            lines.append(say("Its leases have ended. Its owner takes them again with " + do("task claim", task.key)))
        lines += [f"After {step.describe()}" for step in self.results]
        lines += [step.describe() for step in self.steps]
        lines += [f"Decision {decision.describe()}" for decision in self.decisions]
        if self.earlier_mail:
            lines.append(say(f"{count(self.earlier_mail, 'earlier message')}: " + do("mail thread", task.key)))
        return "\n\n".join(["\n".join(lines), *(render.message(mail, say) for mail in self.mail)])


def body_of(index: Index, row: TaskRow) -> str:
    file = index.version(layout.task_path(row.key), row.seq)
    return str(file.fields.get("body")) if file else ""


def brief(session: Session, row: TaskRow) -> TaskBrief:
    """Marks nothing read. The automatic mail of its own steps is left out, since the steps say the same."""
    index = session.index
    for each in (row, *work.tasks(index, row.after).values()) if index.start else ():
        if each is row or (each.step and not last_step(index, each)):
            threads.fetch_whole(session, each.key)
    task = TaskSurvey(index).task(row)._replace(body=body_of(index, row))
    events = mail_state.genuine_events(index, row.key, EventKind.TASK)
    before = [other for other in work.tasks(index, row.after).values() if other.stage == Stage.DONE]
    results = [step for other in before[-_MOST:] if (step := last_step(index, other))]
    decisions = [each for each in decision_log.standing(index) if each.thread in (None, row.key, *row.after)]
    thread = [
        copy for copy in threads.copies_of(index, row.key, session.address) if copy.is_delivered and not copy.auto
    ]
    _, mail = unread_report.fitting(session, thread[::-1][:_MOST], _MAIL_BUDGET)
    return TaskBrief(
        task=task,
        leased=any(lease.remaining > 0 for lease in task_state.leases_of(index, row)),
        steps=[step_of(event, row.name) for event in events[-_MOST:]],
        results=results,
        decisions=decisions[:_MOST],
        mail=mail[::-1],
        earlier_mail=len(thread) - len(mail),
    )
