"""Take read mail dated before `before` out of the tree. The index is a fold over history, so it forgets nothing."""

from typing import NamedTuple

from chalkboard.base.text import count
from chalkboard.format.changes import Change, Operation
from chalkboard.index.store import Index
from chalkboard.operations import moves
from chalkboard.operations.founding import Files

_OLD = "path IS NOT NULL AND state = 'read' AND date < ?1"
# Receipts are as many as messages, so an event goes with the last copy of its message.
_EVENTS = f"""SELECT events.path FROM events JOIN files USING (path)
    WHERE EXISTS (SELECT 1 FROM copies WHERE id = target AND state = 'read' AND date < ?1)
    AND NOT EXISTS (SELECT 1 FROM copies WHERE id = target AND path IS NOT NULL AND NOT ({_OLD}))"""


class Prunable(NamedTuple):
    mail: dict[str, str]  # from path to recipient
    events: list[str]


def select(index: Index, before: str) -> Prunable:
    mail = dict(index.rows(f"SELECT path, recipient FROM copies WHERE {_OLD} AND seq", (before,)))
    return Prunable(mail, [path for (path,) in index.rows(_EVENTS, (before,))])


def apply(index: Index, operation: Operation) -> Change | None:
    before = operation.data["before"]
    old = select(index, before)
    files: Files = dict.fromkeys([*old.mail, *old.events])
    if not files:
        return None
    for recipient in set(old.mail.values()):
        moves.keep_inbox(index, recipient, files)
    what = f"{count(len(old.mail), 'read message')} and {count(len(old.events), 'event')}"
    return Change(f"Prune: {what} from before {before[:10]}", files)
