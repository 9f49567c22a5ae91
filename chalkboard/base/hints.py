"""What to do next, as data. Each door words a hint in its own terms; `Shell` words it as a command line."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple


class Step(NamedTuple):
    """An action with its arguments. Capitals, as in ID, stand for what the reader fills in."""

    action: str
    words: Sequence[str]
    options: Mapping[str, object]
    mine: bool  # otherwise it is for someone else to do, on their own hub and identity


class Tip(NamedTuple):
    """Words about one argument, which stands at `{}`. A door that lacks the argument leaves them out."""

    argument: str
    words: str


Part = str | Step | Tip


class Hint:
    """Text with steps and tips in it. It is joined with `+`: formatting would give it the plainest wording."""

    def __init__(self, *parts: Part) -> None:
        self.parts = parts

    def __add__(self, other: "Hint | str") -> "Hint":
        return Hint(*self.parts, *(other.parts if isinstance(other, Hint) else [other]))

    def __radd__(self, other: str) -> "Hint":
        return Hint(other, *self.parts)

    def worded(self, word: Callable[[Step | Tip], str]) -> str:
        return "".join(part if isinstance(part, str) else word(part) for part in self.parts)

    def __str__(self) -> str:
        return self.worded(Shell().word)

    @classmethod
    def from_json(cls, parts: Sequence[Any]) -> "Hint":
        return cls(
            *(part if isinstance(part, str) else Tip(*part) if len(part) == 2 else Step(*part) for part in parts)
        )


Wording = Callable[[Hint | str], str]


def do(action: str, *words: str, **options: object) -> Hint:
    return Hint(Step(action, words, options, True))


def theirs(action: str, *words: str, **options: object) -> Hint:
    return Hint(Step(action, words, options, False))


def tip(argument: str, words: str) -> Hint:
    return Hint(Tip(argument, words))


def shell_word(word: str) -> str:
    """`word` as it can be pasted into a shell, PowerShell included."""
    return word if re.fullmatch(r"[\w%+=:./-][\w@%+=:,./#~-]*", word, re.ASCII) else shlex.quote(word)


def _flag(argument: str) -> str:
    return "--as" if argument == "address" else f"--{argument.replace('_', '-')}"


class Shell(NamedTuple):
    """`address` and `hub` are set if the folder and the environment alone would choose others."""

    program: str = "aim"
    address: str | None = None
    hub: str | None = None

    def command(self, step: Step) -> str:
        own = {"address": None if step.action == "init" else self.address, "hub": self.hub} if step.mine else {}
        before = _options({name: value for name, value in own.items() if name not in step.options})
        # A pattern may start with a dash.
        words = [f"./{word}" if word.startswith("-") else word for word in step.words]
        return " ".join([self.program, *before, step.action, *map(shell_word, words), *_options(step.options)])

    def word(self, part: Step | Tip) -> str:
        return f"`{self.command(part)}`" if isinstance(part, Step) else part.words.replace("{}", _flag(part.argument))

    def word_without_flags(self, part: Step | Tip) -> str:
        """For a door that cannot do it, and can only name the command."""
        if isinstance(part, Tip):
            return ""
        address = part.options.get("address") or (part.mine and self.address)
        # Its options are said in words, since without them it may do something else: `retire` without `undo`.
        given = {name: value for name, value in part.options.items() if name != "address" and value is not None}
        notes = [f"as {address}"] * bool(address)
        notes += [f"with the option {name}" + ("" if value is True else f" {value}") for name, value in given.items()]
        bare = f"`{Shell(self.program).command(part._replace(options={}))}`"
        return f"{bare} ({', '.join(notes)})" if notes else bare


def _options(options: Mapping[str, object]) -> list[str]:
    given = {_flag(name): value for name, value in options.items() if value is not None}
    return [flag if value is True else f"{flag} {shell_word(str(value))}" for flag, value in given.items()]
