from chalkboard.format import Change, EventFile, Files
from chalkboard.index import Index, work
from chalkboard.operations import Payload, carried_mail, founding
from chalkboard.operations.reserve import ReservePayload
from chalkboard.operations.send import SendPayload
from chalkboard.rules import directory, pauses, task_state


class ClaimTaskPayload(Payload):
    """Take a task, lease its files and tell its requester, or do none of it."""

    may_be_lost = takes_turns = True

    key: str
    event: EventFile
    undoing: EventFile | None  # None if the task is already its claimer's, who only takes the leases again
    grant: ReservePayload | None
    mail: list[SendPayload]

    @property
    def subject(self) -> str:
        return f"{self.key} claimed"

    def is_lost(self, index: Index, actor: str) -> bool:
        return not index.events.with_id(self.event.id)

    def apply(self, index: Index, actor: str) -> Change:
        directory.require_distinct(index, actor)
        pauses.require_free(index, actor, "Claims are")
        row = task_state.require(index, self.key)
        task_state.TaskSurvey(index).require_claimable(row, actor)
        files: Files = {lease.path: None for lease in task_state.leases_of(index, row)}
        files |= self.grant.apply(index, actor).files if self.grant else founding.inbox_files(index, actor)
        files |= self.event.files | carried_mail.files(index, actor, self.mail)
        return Change(f"Task: {actor} claims {row.name}: {row.title}", files)

    def undo(self, index: Index, actor: str) -> Change | None:
        row = work.task(index, self.key)
        if not (row and row.step == self.event.id and self.undoing):
            return None
        files: Files = {lease.path: None for lease in task_state.leases_of(index, row)}
        return Change(f"Task: {actor} never learned that it had {row.name}", files | self.undoing.files)
