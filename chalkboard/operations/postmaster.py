"""What the postmaster, or whoever releases mail, has decided: events, mail and moves, in one commit or not at all.

Data: `subject`; `events`, from id to path and text; optionally `mail`, with a name, text and recipients; optionally
`copies`, pairs of recipient and key, with the `state` to put them in; optionally `after`, a kind of event and the id
of the newest one that the decision took into account; optionally `only_with_moves`.
"""

from chalkboard.format.changes import Change, Operation
from chalkboard.format.layout import State
from chalkboard.index.store import Index
from chalkboard.operations import founding, moves
from chalkboard.operations.founding import Files


def _overtaken(index: Index, operation: Operation) -> bool:
    """Another postmaster got there first. This one looks again and finds what, if anything, is left."""
    data = operation.data
    if after := data.get("after"):
        kind, newest = after
        if [event.id for event in index.events.latest(kind, 1)] != ([newest] if newest else []):
            return True
    return any(index.events.with_id(event_id) for event_id in data["events"])


def apply(index: Index, operation: Operation) -> Change | None:
    if _overtaken(index, operation):
        return None
    data, state = operation.data, operation.data.get("state", State.HELD)
    files: Files = {}
    for recipient, key in data.get("copies", ()):
        for copy in index.copies.with_key(key, recipient):
            if not copy.seq or copy.state != (State.HELD if state == State.UNREAD else State.UNREAD):
                continue
            if state in (State.HELD, State.DELETED) and copy.moved != copy.seq:
                continue  # it has been released
            if state == State.DELETED:
                files[str(copy.path)] = None
                moves.keep_inbox(index, recipient, files)
            else:
                moves.move(index, copy, state, files)
    if data.get("only_with_moves") and not files:
        return None
    files |= {path: text.encode() for path, text in data["events"].values()}
    if mail := data.get("mail"):
        for recipient in mail["recipients"]:
            files[f"{founding.inbox_folder(index, recipient)}/{mail['name']}"] = mail["text"].encode()
    return Change(data["subject"], files)
