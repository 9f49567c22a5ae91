from chalkboard.base import count
from chalkboard.format import Change, Files
from chalkboard.index import Index, open_rows
from chalkboard.operations import Payload, moves


class PrunePayload(Payload):
    """Take old read mail out of the tree. The index is a fold over history, so it forgets nothing."""

    before: str
    keeping: int | None = None  # by the policy: all but so many go, unless they are still open at `before`

    def apply(self, index: Index, actor: str) -> Change | None:
        if self.keeping is None:
            (mail, events), which = index.copies.prunable(self.before), f" from before {self.before[:10]}"
        else:
            (mail, events), which = open_rows.surplus(index, self.before, self.keeping), ", by the hub's policy"
        files: Files = dict.fromkeys([*mail, *events])
        for recipient in set(mail.values()):
            moves.keep_inbox(index, recipient, files)
        what = f"{count(len(mail), 'read message')} and {count(len(events), 'event')}"
        return Change(f"Prune: {what}{which}", files) if files else None
