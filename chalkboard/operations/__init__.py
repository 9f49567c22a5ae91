"""One module for each kind of operation. Outboxes store the name, so a module keeps its name and its data's shape.

`apply(index, operation)` looks at the hub's tip and gives a Change, gives None if nothing is left to do, or raises
Refused. It may run many times and in any process, so it uses nothing but its arguments. A kind that is used with
`Hub.decide` may also have `undo(index, operation)`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from chalkboard.format.changes import Change, Operation
    from chalkboard.index.store import Index


class Handler(Protocol):
    def apply(self, index: "Index", operation: "Operation") -> "Change | None": ...


def find(kind: str) -> Handler | None:
    """None for a kind that a later version queued."""
    module = f"{__name__}.{kind}"
    try:
        return cast(Handler, import_module(module)) if kind.isidentifier() else None
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        return None
