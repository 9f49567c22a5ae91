from chalkboard.base import count, ids
from chalkboard.format import Change, EventKind, Files, State, documents, layout
from chalkboard.index import Index
from chalkboard.operations import Payload, moves


class ReadPayload(Payload):
    """Archive the copies that have been shown to their recipient."""

    copies: list[str]  # their keys
    date: str
    discard: bool = False  # delete those that are unreadable

    def may_await_fold(self) -> bool:
        return True

    def may_await_budget(self) -> bool:
        return True

    def may_linger(self) -> float:
        return 0 if self.discard else 30  # time for an agent to answer

    def apply(self, index: Index, actor: str) -> Change | None:
        files: Files = {}
        read = {}
        # Twins too, so that a duplicate does not stay in the inbox for ever.
        for copy in (copy for key in self.copies for copy in index.copies.with_key(key, actor, twins=True)):
            if copy.state == State.UNREAD:
                moves.move(index, copy, State.DELETED if copy.problem and self.discard else State.READ, files)
            elif copy.state in (State.WITHDRAWN, State.HELD):
                # It was taken out while this mark was on its way. It stays out, but its sender should know.
                if index.events.with_id(event_id := ids.derived_id("read", actor, copy.key)):
                    continue
                event = {"id": event_id, "kind": EventKind.LATE_READ, "actor": actor, "target": copy.id}
                text = documents.dump(event | {"recipient": actor, "date": self.date})
                files[layout.event_path(self.date, event_id)] = text.encode()
            else:
                continue
            read[copy.key] = copy.subject
        what = next(iter(read.values())) if len(read) == 1 else count(len(read), "message")
        return Change(f"{'Discard' if self.discard else 'Read'}: {actor}: {what}", files) if files else None
