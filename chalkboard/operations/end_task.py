from chalkboard.base import Refused, do
from chalkboard.format import Change, EventFile, Files
from chalkboard.index import Index, work
from chalkboard.index.work import Stage, TaskRow
from chalkboard.operations import Payload, carried_mail
from chalkboard.operations.send import SendPayload
from chalkboard.rules import pauses, task_state, task_steps
from chalkboard.rules.task_steps import TaskStep

VERBS = {TaskStep.DONE: "finishes", TaskStep.DROPPED: "hands back", TaskStep.CANCELLED: "cancels"}


def is_needed(row: TaskRow, step: TaskStep, actor: str) -> bool:
    """False if it is a repeat. Raises Refused if the step is not `actor`'s to take."""
    if task_steps.after_step(row, step, actor, ""):
        return True
    repeats = {
        TaskStep.DONE: (row.stage, row.owner) == (Stage.DONE, actor),
        TaskStep.DROPPED: (row.stage, row.dropper) == (Stage.FREE, actor),
        TaskStep.CANCELLED: row.stage == Stage.CANCELLED,
    }
    if repeats[step]:
        return False
    if row.stage == Stage.FREE and step == TaskStep.DROPPED:
        raise Refused(f"Nobody holds {row.name}.", "To end it: " + do("task cancel", row.name), code="not_held")
    if row.stage == Stage.FREE:
        raise Refused(f"Nobody holds {row.name}.", "Take it with " + do("task claim", row.name) + ".", code="not_held")
    cause = f"{row.name} is held by {row.owner}, not by {actor}." if row.is_open else f"{row.name} is {row.stage}."
    raise Refused(cause, "See " + do("task show", row.name) + ".", code="not_held")


class EndTaskPayload(Payload):
    """Finish, hand back or cancel a task, and free its files."""

    may_be_lost = takes_turns = True

    key: str
    step: TaskStep
    event: EventFile
    mail: list[SendPayload]
    records: dict[str, str]  # of unmerged work, from each event's path to its text
    offers: dict[str, SendPayload]  # by the key of a dependant; each goes only if that is now ready

    @property
    def subject(self) -> str:
        return f"{self.key} {self.step}"

    def is_lost(self, index: Index, actor: str) -> bool:
        return not index.events.with_id(self.event.id)

    def apply(self, index: Index, actor: str) -> Change | None:
        row = task_state.require(index, self.key)
        if not is_needed(row, self.step, actor):
            return None
        pauses.require_free(index, actor, "Changes to tasks are")
        survey, dependants = task_state.TaskSurvey(index), work.tasks(index, list(self.offers))
        ready = [key for key, other in dependants.items() if other.is_open and survey.unfinished(other) == [row.key]]
        files: Files = {lease.path: None for lease in task_state.leases_of(index, row)}
        files |= {path: text.encode() for path, text in self.records.items()}
        files |= self.event.files | carried_mail.files(index, actor, [*self.mail, *map(self.offers.__getitem__, ready)])
        return Change(f"Task: {actor} {VERBS[self.step]} {row.name}: {row.title}", files)
