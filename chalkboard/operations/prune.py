from chalkboard.base import count
from chalkboard.format import Change, Files
from chalkboard.index import Index
from chalkboard.operations import Payload, moves


class PrunePayload(Payload):
    """Take old read mail out of the tree. The index is a fold over history, so it forgets nothing."""

    before: str

    def apply(self, index: Index, actor: str) -> Change | None:
        mail, events = index.copies.prunable(self.before)
        files: Files = dict.fromkeys([*mail, *events])
        for recipient in set(mail.values()):
            moves.keep_inbox(index, recipient, files)
        what = f"{count(len(mail), 'read message')} and {count(len(events), 'event')}"
        return Change(f"Prune: {what} from before {self.before[:10]}", files) if files else None
