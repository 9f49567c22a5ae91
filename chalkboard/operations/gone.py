from chalkboard.format import Change, EventFile, Files
from chalkboard.index import Index, work
from chalkboard.operations import Payload, carried_mail
from chalkboard.operations.send import SendPayload
from chalkboard.rules import leases, pauses, waits


class GonePayload(Payload):
    """Say once that an agent has gone, and free the files of its tasks. The tasks stay its own until a takeover."""

    address: str
    seq: int  # the last commit that was known when it was found gone
    event: EventFile
    mail: list[SendPayload]

    def apply(self, index: Index, actor: str) -> Change | None:
        if waits.departure(index, self.address) or work.has_acted_since(index, self.address, self.seq):
            return None
        if pauses.is_excused(index, self.address) or pauses.of(index, actor):
            return None
        files: Files = {lease.path: None for lease in leases.held_by(index, self.address) if lease.task}
        return Change(f"Gone: {self.address}", files | self.event.files | carried_mail.files(index, actor, self.mail))
