from chalkboard.base import first_few
from chalkboard.format import Change, EventFile, Files, State
from chalkboard.index import Index
from chalkboard.operations import Payload, moves


class WithdrawPayload(Payload):
    """Take a message back from those who have not read it."""

    may_be_lost = True

    target: str
    subject: str
    events: dict[str, EventFile]  # by recipient
    superseded_by: str | None = None  # only those who have that message lose this one

    def is_lost(self, index: Index, actor: str) -> bool:
        return self.apply(index, actor) is not None

    def apply(self, index: Index, actor: str) -> Change | None:
        wanted = set(self.events)
        if self.superseded_by:
            wanted &= {copy.recipient for copy in index.copies.with_id(self.superseded_by)}
        files: Files = {}
        taken = []
        for copy in index.copies.with_id(self.target, sender=actor):
            if not copy.settled_by and copy.recipient in wanted and copy.state in (State.UNREAD, State.HELD):
                moves.move(index, copy, State.WITHDRAWN, files)
                files |= self.events[copy.recipient].files
                taken.append(copy.recipient)
        return Change(f"Withdraw: {actor} -> {first_few(taken, 4)}: {self.subject}", files) if taken else None
