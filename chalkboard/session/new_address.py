"""Following a hub to its new address."""

from chalkboard.base import Hint, count, do
from chalkboard.delivery import moving
from chalkboard.delivery.hub import Hub
from chalkboard.session import bindings


def carry(old: Hub, new: Hub) -> int:
    """Take the queue, the choice of keys and the bindings along. Gives how many operations were queued."""
    bindings.copy(old.environment, old.location, new.location)
    return moving.carry(old, new)


def follow_or_warn(old: Hub, new: Hub) -> list[Hint | str]:
    """For a workspace that joins `new` in place of `old`. One hub's mail must never go to another unasked."""
    if old.location.key == new.location.key:
        return []
    name = old.location.name
    if moving.is_same_hub(old, new):
        carried = carry(old, new)
        new.try_sync()
        return [f"This is the hub that was at {name}; {count(carried, 'queued operation')} came along."]
    if not (left := len(old.outbox.names())):
        return []
    flush, move = do("mail flush", hub=name), do("hub move", new.location.name, hub=name)
    warning = f"warning: {count(left, 'operation')} still queued for {name}. To deliver: " + flush
    return [warning + "; or, if that hub has moved here: " + move]
