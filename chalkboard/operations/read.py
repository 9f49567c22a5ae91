"""Archive the copies that have been shown to their recipient."""

from chalkboard.base import ids
from chalkboard.base.text import count
from chalkboard.format import documents, layout
from chalkboard.format.changes import Change, Operation
from chalkboard.format.layout import State
from chalkboard.index.store import Index
from chalkboard.operations import moves
from chalkboard.operations.founding import Files


def apply(index: Index, operation: Operation) -> Change | None:
    reader, date = operation.actor, operation.data["date"]
    files: Files = {}
    subjects = {}
    for key in operation.data["copies"]:
        # Twins too, so that a duplicate does not stay in the inbox for ever.
        for copy in index.copies.with_key(key, reader, twins=True):
            if copy.state == State.UNREAD and copy.problem and operation.data.get("discard"):
                files[str(copy.path)] = None
                moves.keep_inbox(index, reader, files)
            elif copy.state == State.UNREAD:
                moves.move(index, copy, State.READ, files)
            elif copy.state in (State.WITHDRAWN, State.HELD):
                # It was taken out while this mark was on its way. It stays out, but its sender should know.
                event_id = ids.derived_id("read", reader, key)
                if index.events.with_id(event_id):
                    continue
                event = {"id": event_id, "kind": "read", "actor": reader, "target": copy.id, "recipient": reader}
                files[layout.event_path(date, event_id)] = documents.dump(event | {"date": date}).encode()
            else:
                continue
            subjects[key] = copy.subject
    if not files:
        return None
    what = next(iter(subjects.values())) if len(subjects) == 1 else count(len(subjects), "message")
    return Change(f"{'Discard' if operation.data.get('discard') else 'Read'}: {reader}: {what}", files)
