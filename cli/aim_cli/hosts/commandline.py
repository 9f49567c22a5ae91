"""The command lines that hosts are given to run, and recognising them again."""

import os
import shlex
import sys
import sysconfig
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from aim_cli import output

_NAMES = ("aim", "aim-chalkboard")
_AS_MODULE = ["-P", "-m", "aim_cli"]  # -P keeps the project's own modules off the import path


class Call(NamedTuple):
    program: list[str]
    arguments: list[str]

    @property
    def words(self) -> list[str]:
        return self.program + self.arguments

    def option(self, name: str) -> str | None:
        return self.arguments[self.arguments.index(name) + 1] if name in self.arguments[:-1] else None

    def for_shell(self, host: str) -> str:
        if sys.platform == "win32" and host == "antigravity":  # it uses cmd
            return " ".join(f'"{word}"' if " " in word else word for word in self.words)
        line = shlex.join(self.words)
        # On Windows, Claude Code uses Git's bash and the others PowerShell, where a quoted path is only a string.
        return f"& {line}" if sys.platform == "win32" and host != "claude" and line.startswith("'") else line

    def is_this_install(self) -> bool:
        """Settings can arrive with a clone, so we run a program that they name only if it is ourselves."""
        first, ours = Path(self.program[0]), Path(this_program()[0])
        if len(self.program) > 1:
            return first == Path(sys.executable)
        return first.is_absolute() and first.is_file() and first.resolve().parent == ours.resolve().parent


def this_program() -> list[str]:
    """How to start this installation from any folder, whatever the PATH."""
    invoked = Path(os.path.abspath(sys.argv[0]))
    name = invoked.stem if invoked.stem in _NAMES else output.shell().program
    script = (name if name in _NAMES else _NAMES[1]) + (".exe" if sys.platform == "win32" else "")
    folder = invoked.parent if invoked.stem in _NAMES else Path(sysconfig.get_path("scripts"))
    if (folder / script).is_file():
        return [(folder / script).as_posix()]
    return [Path(sys.executable).as_posix(), *_AS_MODULE]


def recognise(words: list[str], command: str) -> Call | None:
    """`words` as a call of our `command`, by this installation or any other; None if it is someone else's."""
    length = 1 + len(_AS_MODULE) if words[1 : 1 + len(_AS_MODULE)] == _AS_MODULE else 1
    if words[length : length + 1] == [command] and (length > 1 or PurePosixPath(words[0]).stem in _NAMES):
        return Call(words[:length], words[length:])
    return None


def recognise_hook(line: object, host: str) -> Call | None:
    """A hook's command, if it is nothing but ours. One that a person has wrapped or chained is theirs."""
    try:
        call = recognise(shlex.split(line.removeprefix("& ")), "hook") if isinstance(line, str) else None
    except ValueError:
        return None
    return call if call and call.arguments[1:2] == [host] and call.for_shell(host) == line else None
