"""Take a message back from those who have not read it.

Data: `target`, `subject`, and `events`, from each recipient to a finished event. With `superseded_by`, only those who
have that message lose this one.
"""

from chalkboard.base.text import first_few
from chalkboard.format.changes import Change, Operation
from chalkboard.format.layout import State
from chalkboard.index.store import Index
from chalkboard.operations import moves
from chalkboard.operations.founding import Files


def apply(index: Index, operation: Operation) -> Change | None:
    data = operation.data
    wanted = set(data["events"])
    if successor := data.get("superseded_by"):
        wanted &= {copy.recipient for copy in index.copies.with_id(successor)}
    files: Files = {}
    taken = []
    for copy in index.copies.with_id(data["target"], sender=operation.actor):
        if not copy.settled_by and copy.recipient in wanted and copy.state in (State.UNREAD, State.HELD):
            moves.move(index, copy, State.WITHDRAWN, files)
            event = data["events"][copy.recipient]
            files[event["path"]] = event["text"].encode()
            taken.append(copy.recipient)
    named = first_few(taken, 4)
    return Change(f"Withdraw: {operation.actor} -> {named}: {data['subject']}", files) if taken else None
