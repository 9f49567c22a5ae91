"""What waits in the outbox and becomes one commit. Each module here named for a kind has that kind's payload.

Outboxes store the kind and the payload's fields, so both keep their names.
"""

from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from chalkboard.base import Record
from chalkboard.format import Change
from chalkboard.index import Index


class Payload(Record):
    takes_turns: ClassVar[bool] = False  # many machines make it in long runs, so on a crowded hub it waits its turn
    may_be_lost: ClassVar[bool] = False  # it is kept after delivery, and asked `is_lost` if the hub is rewound
    goes_first: ClassVar[bool] = False  # it overtakes whatever else is queued

    @classmethod
    def kind(cls) -> str:
        return cls.__module__.rpartition(".")[2]

    def apply(self, index: Index, actor: str) -> Change | None:
        """Look at the hub's tip and give a change, or None if nothing is left to do, or raise Refused.

        It may run many times and in any process, so it uses nothing but its arguments.
        """
        raise NotImplementedError

    def undo(self, index: Index, actor: str) -> Change | None:
        """Take back a verdict whose command never learned of it."""
        return None

    def is_lost(self, index: Index, actor: str) -> bool:
        """Whether the hub, which once took this, now lacks it."""
        return False

    def may_overflow(self, actor: str) -> bool:
        """Whether it only adds mail, and so may bypass a contended branch."""
        return False

    def may_await_fold(self) -> bool:
        """Whether it already counts on this machine, and so is not worth a race."""
        return False

    def may_await_budget(self) -> bool:
        return False

    def may_linger(self) -> float:
        """For how many seconds it may wait for a push to share. Only what counts here already, and is never refused."""
        return 0


class UnknownPayload(Payload):
    """A later version queued it, and it stays queued for that version."""

    name: str
    data: dict[str, Any]


Carried = TypeVar("Carried", bound=Payload, covariant=True)


class Operation(NamedTuple, Generic[Carried]):
    id: str
    actor: str
    payload: Carried
    attended: bool = False  # counts only while its command is waiting for the verdict

    @property
    def kind(self) -> str:
        return self.payload.name if isinstance(self.payload, UnknownPayload) else self.payload.kind()


@cache
def _payload_type(kind: str) -> type[Payload] | None:
    with suppress(ModuleNotFoundError):
        import_module(f"{__name__}.{kind}")
    return next((found for found in Payload.__subclasses__() if found.kind() == kind), None)


def load(kind: str, data: dict[str, Any]) -> Payload:
    """Raises ValueError."""
    found = _payload_type(kind)
    return found.from_json(data) if found else UnknownPayload(name=kind, data=data)
