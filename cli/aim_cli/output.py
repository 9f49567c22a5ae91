"""Printing, and the options that every command shares. Results go to stdout and remarks to stderr."""

import json
import sys
from typing import Any

from chalkboard.base.hints import Hint, Shell
from chalkboard.base.text import inert

chosen: dict[str, Any] = {}  # this run's `program`, shared options and, once it is known, `shell`


def wants_json() -> bool:
    return "json" in chosen


def emit(result: object, text: str = "") -> None:
    """Print `result` under --json, else `text`. When this returns, the output has left the process."""
    if wants_json():
        # JSON escapes only the C0 controls; a terminal obeys others too.
        spelled = json.dumps(result, ensure_ascii=False)
        text = spelled if inert(spelled) == spelled else json.dumps(result)
    if text:
        sys.stdout.write(inert(text) + "\n")
        sys.stdout.flush()


def remark(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def shell() -> Shell:
    found: Shell = chosen.get("shell") or Shell(chosen.get("program", "aim"))
    return found


def say(hint: Hint | str) -> str:
    return (Hint() + hint).worded(shell().word)
