from contextlib import suppress

from chalkboard.base import Refused
from chalkboard.format import Change, EventFile, EventKind
from chalkboard.index import Index
from chalkboard.operations import Payload
from chalkboard.operations.read import ReadPayload
from chalkboard.operations.send import SendPayload
from chalkboard.rules import mail_state, pauses


class ReceiptPayload(Payload):
    """Acknowledge a message, and archive it."""

    target: str
    subject: str
    to: str | None
    note: str | None
    event: EventFile
    copies: list[str]
    date: str
    mail: SendPayload | None = None  # for a first-generation sender, who sees no events

    def may_await_budget(self) -> bool:
        return True

    def may_linger(self) -> float:
        return 0 if self.note or self.mail else 5  # its sender may be waiting

    def apply(self, index: Index, actor: str) -> Change | None:
        archived = ReadPayload(copies=self.copies, date=self.date).apply(index, actor)
        given = mail_state.genuine_events(index, self.target, EventKind.RECEIPT, actor)
        if any(self.note in (None, event.text("note")) for event in given):
            return archived
        if self.note:  # which is mail in all but name
            pauses.require_may_write(pauses.of(index, actor), actor, [self.to])
        files = (archived.files if archived else {}) | self.event.files
        with suppress(Refused):  # the sender has gone since; the receipt still counts
            if self.mail and (sent := self.mail.apply(index, actor)):
                files |= sent.files
        return Change(f"Receipt: {actor}{f' -> {self.to}' if self.to else ''}: {self.subject}", files)
