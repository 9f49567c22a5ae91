"""All that the library knows of the process that it runs in. `chalkboard.process` makes one from the real thing."""

import errno
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from chalkboard.base import text
from chalkboard.base.errors import Refused

_LARGEST_SETTINGS = 4 << 20


class Environment(NamedTuple):
    variables: Mapping[str, str]
    folder: Path  # where relative paths start
    # The user's own folders. Nothing in them arrives with a clone.
    state: Path  # mirrors, outboxes and indexes; it can be wiped once the outboxes are delivered
    config: Path  # settings and keys
    data: Path  # embedded hubs
    program: str = "aim"  # the name that it was started by

    def get(self, name: str) -> str:
        return self.variables.get(name, "")

    def is_on(self, name: str) -> bool:
        return self.get(name).strip().lower() not in ("", "0", "false", "no", "off")

    def path(self, typed: Path | str) -> Path:
        return self.folder / Path(typed).expanduser()

    def which(self, program: str) -> str | None:
        if sys.platform == "win32":
            # Windows and `shutil.which` would look in the current folder first, where a clone could have put one.
            listed = os.get_exec_path(self.variables if self.get("PATH") else None)
            folders = [Path(folder) for folder in listed if os.path.isabs(folder)]
            stems = [self.path(program)] if os.path.dirname(program) else [folder / program for folder in folders]
            endings = (self.get("PATHEXT") or ".com;.exe;.bat;.cmd").lower().split(os.pathsep)
            endings = [""] if program.lower().endswith(tuple(endings)) else endings
            return next(filter(os.path.isfile, (f"{stem}{ending}" for stem in stems for ending in endings)), None)
        else:  # noqa: RET505 (mypy skips only whole branches)
            import shutil

            return shutil.which(str(self.path(program)) if os.path.dirname(program) else program, path=self.get("PATH"))

    def executable(self, name: str) -> str:
        """How to name a program of the PATH when starting it. Raises FileNotFoundError where starting it would."""
        if found := self.which(f"{name}.exe") if sys.platform == "win32" else name:
            return found
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)

    def user_settings(self) -> dict[str, Any]:
        """The only file that may name a command to run, or an address that receives a token."""
        return read_json(self.config / "settings.json")


def read_json(path: Path) -> dict[str, Any]:
    """The object in the file at `path`; empty if there is no file, or nothing in it."""
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_SETTINGS + 1)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    hint = "Correct that file; it has not been changed."
    if len(content) > _LARGEST_SETTINGS:
        raise Refused(f"{path} is over 4 MiB.", hint, code="bad_config")
    try:
        loaded = json.loads(text.decode(content).strip() or "{}")
    except UnicodeError:
        raise Refused(f"{path} is not UTF-8 text.", "Save it as UTF-8.", code="bad_config") from None
    except (ValueError, RecursionError) as error:
        hint += " JSON allows no comments or trailing commas, and a backslash is written twice."
        raise Refused(f"{path} is not valid JSON: {error}.", hint, code="bad_config") from None
    if not isinstance(loaded, dict):
        raise Refused(f"{path} must hold one JSON object.", hint, code="bad_config")
    return loaded
