"""Take read mail dated before `before` out of the tree. The index is a fold over history, so it forgets nothing."""

from chalkboard.base.text import count
from chalkboard.format.changes import Change, Operation
from chalkboard.index.store import Index
from chalkboard.operations import moves
from chalkboard.operations.founding import Files


def apply(index: Index, operation: Operation) -> Change | None:
    before = operation.data["before"]
    mail, events = index.copies.prunable(before)
    files: Files = dict.fromkeys([*mail, *events])
    if not files:
        return None
    for recipient in set(mail.values()):
        moves.keep_inbox(index, recipient, files)
    what = f"{count(len(mail), 'read message')} and {count(len(events), 'event')}"
    return Change(f"Prune: {what} from before {before[:10]}", files)
