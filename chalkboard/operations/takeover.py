from chalkboard.base import Refused
from chalkboard.format import Change, EventFile, Files
from chalkboard.index import Index, work
from chalkboard.index.work import TaskRow
from chalkboard.operations import Payload, carried_mail, founding
from chalkboard.operations.reserve import ReservePayload
from chalkboard.operations.send import SendPayload
from chalkboard.rules import conflicts, directory, leases, pauses


def tasks_of(index: Index, address: str) -> list[TaskRow]:
    """Those that it holds, and those that only it could claim."""
    return [row for row in work.open_tasks(index) if address == (row.owner or row.recipient)]


def holdings(index: Index, address: str) -> list[str]:
    """Differs whenever its tasks or leases do."""
    tasks = [f"{row.key} {row.step}" for row in tasks_of(index, address)]
    return tasks + [lease.id for lease in leases.held_by(index, address)]


class TakeoverPayload(Payload):
    """Move all that another address holds to the actor, who signs every new file in its own name."""

    may_be_lost = True

    former: str
    seen: list[str]  # its `holdings`, when this was prepared
    events: list[EventFile]
    grant: ReservePayload | None
    mail: list[SendPayload]

    @property
    def subject(self) -> str:
        return f"takeover from {self.former}"

    def is_lost(self, index: Index, actor: str) -> bool:
        granted = self.grant and self.grant.is_lost(index, actor)
        return bool(granted) or not all(index.events.with_id(event.id) for event in self.events)

    def apply(self, index: Index, actor: str) -> Change:
        directory.require_distinct(index, actor)
        pauses.require_free(index, actor, "Takeovers are")
        if holdings(index, self.former) != self.seen:
            raise Refused(f"What {self.former} holds has just changed.", "Run it again.", code="stale")
        files: Files = {lease.path: None for lease in leases.held_by(index, self.former)}
        others = [lease for lease in leases.recorded(index) if lease.holder != self.former]
        for wanted in self.grant.wanted() if self.grant else ():
            clashes = conflicts.clashes([wanted], others)
            if standing := [clash for clash in clashes if not clash.held.is_dead]:
                raise conflicts.refusal(standing)
            files |= {clash.held.path: None for clash in clashes}
        files |= {path: text.encode() for path, text in (self.grant.files if self.grant else {}).items()}
        files |= founding.inbox_files(index, actor) | carried_mail.files(index, actor, self.mail)
        files |= {event.path: event.text.encode() for event in self.events}
        return Change(f"Takeover: {actor} from {self.former}", files)
