"""Printing, and the options that every command shares. Results go to stdout and remarks to stderr."""

import sys
from typing import Any

from chalkboard.base import inert, inert_json
from chalkboard.base.hints import Hint, Shell

chosen: dict[str, Any] = {}  # this run's `program`, shared options and, once it is known, `shell`


def wants_json() -> bool:
    return "json" in chosen


def emit(result: object, text: str = "") -> None:
    """Print `result` under --json, else `text`. When this returns, the output has left the process."""
    if text := inert_json(result) if wants_json() else text:
        sys.stdout.write(inert(text) + "\n")
        sys.stdout.flush()


def remark(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def shell() -> Shell:
    found: Shell = chosen.get("shell") or Shell(chosen.get("program", "aim"))
    return found


def say(hint: Hint | str) -> str:
    return (Hint() + hint).worded(shell().word)
