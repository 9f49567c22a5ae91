"""A post office for coding agents, kept in a Git repository."""

# Each thing that a user can do is one Action, in the module that is named like its command or like its group. That
# module is imported only when the action is wanted. The docstrings are the commands' help.

from collections.abc import Mapping, Sequence
from enum import StrEnum
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

from chalkboard.base import ChalkboardError, Record, TryLater
from chalkboard.session import Session

Value = TypeVar("Value")


class Input(NamedTuple):
    """Marks a field that users give. One without this mark is set only by a door, and never from a sandbox."""

    help: str | None = None
    metavar: str | None = None
    positional: bool = False
    flag: str | None = None  # if it is not the field's name
    bare: str | None = None  # what the option means without a value
    least: int = 0
    most: int | None = None
    local: bool = False  # it names a program, a file, a server or another identity, so a sandbox may not give it
    listed: bool = True

    def flags(self, field: str) -> list[str]:
        return (self.flag or f"--{field.replace('_', '-')}").split()


def argument(metavar: str | None = None) -> Input:
    return Input(metavar=metavar, positional=True)


class Sandboxed(StrEnum):
    """What becomes of an action where the state folder is read-only. Anyone who can write there can ask for it."""

    FAILS = "fails"
    RUNS = "runs"  # it needs no state folder
    ASKS = "asks"  # the daemon does it
    QUEUES = "queues"  # the same, and it is still wanted, and safe to do twice, after its command has left


_declared: dict[str, "type[Action[Any]]"] = {}


class Action(Record, Generic[Value]):
    command: ClassVar[str]
    sandboxed: ClassVar[Sandboxed]
    listed: ClassVar[bool]  # whether it is a command
    # The field that says which of several hubs it is for, and what that may name; see `several_hubs.hub_of`.
    about: ClassVar[tuple[str, str]] = ("", "")

    def __init_subclass__(cls, command: str = "", sandboxed: Sandboxed = Sandboxed.FAILS, listed: bool = True) -> None:
        super().__init_subclass__()
        cls.command, cls.sandboxed, cls.listed = command, sandboxed, listed
        _declared[command] = cls

    @classmethod
    def inputs(cls) -> dict[str, Input]:
        return {name: kind.__metadata__[0] for name, kind in cls.fields.items() if hasattr(kind, "__metadata__")}

    @classmethod
    def kind_of(cls, name: str) -> Any:
        """The type of one of its `inputs`."""
        return cls.fields[name].__origin__

    def check(self) -> None:
        """Raise what can be seen to be wrong without a hub. In a sandbox, that is said before anything is queued."""

    def run(self, session: Session) -> "Answer[Value]":
        raise NotImplementedError

    def run_on_several(self, session: Session) -> "Answer[Value]":
        """In place of `run`, where several hubs are covered. Unless it is `about` one, it is for the own hub."""
        from chalkboard.actions import several_hubs

        return several_hubs.routed(session, self) if self.about[0] else self.run(session)

    def perform(self, session: Session) -> "Answer[Value]":
        """What every door calls."""
        try:
            self.check()
            if session.workspace.named_hub:
                from chalkboard.actions import several_hubs

                if self.command == "init" and (joined := several_hubs.init_at_added_hub(session, self)):
                    return joined
                several_hubs.join_before_writing(session, self)
            elif self.about[0] and session.workspace.named_hubs:
                from chalkboard.actions import several_hubs

                several_hubs.require_joined(session, self)
            return self.run_on_several(session) if session.workspace.covered() else self.run(session)
        except ChalkboardError as error:
            error.worded(session.say)
            raise

    def for_sandbox(self, *, late: bool) -> Self:
        """As the daemon is to do it. `late` means that its command has left."""
        return self

    def without_daemon(self, session: Session, failure: TryLater) -> "Answer[Any]":
        """The best that a sandbox can do by itself."""
        raise failure


# After Action: a quoted type in a NamedTuple would cost every command 2 ms.
class Answer(NamedTuple, Generic[Value]):
    value: Value
    json: Mapping[str, object]
    text: str
    failure: ChalkboardError | None = None  # why it is not the whole answer, such as that the hub is out of reach
    mark: Action[Any] | None = None  # to be performed once the mail in it has been shown
    has_mail: bool = False


class Result(Protocol):
    def as_json(self) -> Mapping[str, object]: ...
    def describe(self) -> str: ...


Described = TypeVar("Described", bound=Result)


def answer(result: Described, failure: ChalkboardError | None = None) -> Answer[Described]:
    return Answer(result, result.as_json(), result.describe(), failure)


def module(words: Sequence[str]) -> ModuleType | None:
    """The module that is named like this command or group."""
    # A module named `list` would hide the builtin from the code of its package.
    name = ".".join([__name__, *words]) + "_" * (list(words) == ["hub", "list"])
    try:
        return import_module(name) if all(word.isalpha() and word.isascii() for word in words) else None
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return None


def find(command: str) -> "type[Action[Any]] | None":
    words = command.split()
    return _declared.get(command) if words and (module(words) or module(words[:-1])) else None


def names_under(words: Sequence[str]) -> list[str]:
    """The commands and groups that may follow `words`."""
    import pkgutil

    found = pkgutil.iter_modules(getattr(module(words), "__path__", []))
    modules = [name for each in found if (name := each.name.rstrip("_")).isalpha()]
    inside = [name.split() for name, action in _declared.items() if name and action.listed]
    return sorted({*modules, *(name[-1] for name in inside if name[:-1] == list(words))})
