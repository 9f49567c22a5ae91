from collections.abc import Sequence

from chalkboard.base import Record
from chalkboard.format import Change, EventKind, Files, State
from chalkboard.index import Index
from chalkboard.operations import Payload, founding, moves


class PostmasterMail(Record):
    name: str
    text: str
    recipients: list[str]


class PostmasterPayload(Payload):
    """What the postmaster, or whoever releases mail, has decided: events, mail and moves, all or none."""

    subject: str
    events: dict[str, tuple[str, str]]  # from id to path and text
    mail: PostmasterMail | None = None
    copies: Sequence[tuple[str, str]] = ()  # recipient and key
    state: State = State.HELD  # what becomes of `copies`
    after: tuple[EventKind, str | None] | None = None  # the id that must still be the newest of that kind
    only_with_moves: bool = False

    def _is_overtaken(self, index: Index) -> bool:
        """Another postmaster got there first. This one looks again and finds what, if anything, is left."""
        if self.after and ((newest := index.events.newest(self.after[0])) and newest.id) != self.after[1]:
            return True
        return any(map(index.events.with_id, self.events))

    def apply(self, index: Index, actor: str) -> Change | None:
        if self._is_overtaken(index):
            return None
        files: Files = {}
        for copy in (copy for recipient, key in self.copies for copy in index.copies.with_key(key, recipient)):
            if not copy.seq or copy.state != (State.HELD if self.state == State.UNREAD else State.UNREAD):
                continue
            if self.state in (State.HELD, State.DELETED) and copy.has_moved:
                continue  # it has been released
            moves.move(index, copy, self.state, files)
        if self.only_with_moves and not files:
            return None
        files |= {path: text.encode() for path, text in self.events.values()}
        if mail := self.mail:
            files |= {f"{founding.inbox_folder(index, to)}/{mail.name}": mail.text.encode() for to in mail.recipients}
        return Change(self.subject, files)
