"""The one way to a person from a command. An agent chooses its command's stdin, variables and flags."""

import getpass
import os
import sys
from contextlib import suppress

from aim_cli import caller
from chalkboard.base import Refused
from chalkboard.session import no_terminal

_DEVICE = "CONOUT$" if sys.platform == "win32" else "/dev/tty"


def exists() -> bool:
    caller.current.require_own_terminal()
    with suppress(OSError), open(_DEVICE, "wb", buffering=0) as device:
        # A job in the background would be stopped as soon as it read.
        return sys.platform == "win32" or os.tcgetpgrp(device.fileno()) == os.getpgrp()
    return False


def is_attended() -> bool:
    """An agent's commands inherit the terminal of its host, but with every stream led elsewhere."""
    return any(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)) and exists()


def show(text: str) -> None:
    if not exists():
        raise no_terminal()
    with open(_DEVICE, "w", encoding="utf-8", errors="backslashreplace") as device:
        print(text, file=device)


def passphrase() -> str:
    if not exists():  # getpass would fall back to stdin
        raise no_terminal()
    try:
        return getpass.getpass("Passphrase: ")
    except (EOFError, UnicodeError):
        raise Refused("No passphrase was read.", "Run the command again.", code="wrong_passphrase") from None
