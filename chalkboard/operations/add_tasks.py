from chalkboard.base import Refused, first_few
from chalkboard.format import Change, EventFile, layout
from chalkboard.index import Index, work
from chalkboard.operations import Payload, carried_mail, founding
from chalkboard.operations.send import SendPayload
from chalkboard.rules import directory, pauses


class AddTasksPayload(Payload):
    """Put tasks on the hub, all or none."""

    may_be_lost = True

    texts: dict[str, str]  # from key to finished file
    needs: list[str]  # the keys that they come after, and that must be there already
    limit: EventFile | None = None
    mail: list[SendPayload]

    @property
    def subject(self) -> str:
        return first_few(list(self.texts), 5) or "a plan's limit"

    def is_lost(self, index: Index, actor: str) -> bool:
        return len(work.tasks(index, list(self.texts))) < len(self.texts)

    def apply(self, index: Index, actor: str) -> Change:
        directory.require_distinct(index, actor)
        pauses.require_free(index, actor, "New tasks are")
        known = work.tasks(index, [*self.texts, *self.needs])
        if taken := [key for key in self.texts if key.lower() in known]:
            raise Refused(f"The task {taken[0]} was added by someone else first.", "Run it again.", code="stale")
        if missing := [key for key in self.needs if key.lower() not in known]:
            raise Refused(f"There is no task {missing[0]} to come after.", "Nothing was added.", code="not_found")
        files = founding.hub_files(index) | founding.inbox_files(index, actor)
        files |= {layout.task_path(key): text.encode() for key, text in self.texts.items()}
        files |= (self.limit.files if self.limit else {}) | carried_mail.files(index, actor, self.mail)
        return Change(f"Task: {actor} adds {self.subject}", files)
