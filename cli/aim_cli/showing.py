"""Printing an answer: plain text in a pipe, and colour and tables on a terminal."""

import os
import select
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aim_cli import output
from chalkboard.actions import Action, Answer
from chalkboard.base import Ending

_TABLES = ("mail list", "who")


def finish(perform: Callable[[Action[Any]], Answer[Any]], action: Action[Any]) -> int:
    """Perform `action`, show its answer, and only then have the mail in it marked read. Gives the exit status."""
    done = perform(action)
    if (done.has_mail or action.command in _TABLES) and sys.stdout.isatty() and not output.wants_json():
        from aim_cli import styling

        styling.show(done)
    else:
        output.emit(done.json, done.text)
        if done.has_mail and _reader_has_left():
            return Ending.REFUSED
    if done.mark:
        perform(done.mark)
    return done.failure.ending if done.failure else Ending.DONE


def _reader_has_left() -> bool:
    """A pipe takes 64 KB even from a reader such as `head` that then leaves, so give it a moment to be seen leaving."""
    if sys.platform != "win32":
        with suppress(ValueError):  # a captured stream has no descriptor
            descriptor = sys.stdout.fileno()
            if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                watcher = select.poll()
                watcher.register(descriptor, select.POLLERR | select.POLLHUP)
                return bool(watcher.poll(20))
    return False
