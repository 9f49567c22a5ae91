"""Holding leases for the life of a command."""

import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.text import one_line
from chalkboard.reservations import releasing, reserving
from chalkboard.rules.leases import Lease
from chalkboard.session import Session

# Short, because this is how long the files stay reserved after `kill -9`.
DEFAULT_TTL = 900.0


def find_program(command: Sequence[str]) -> str:
    if not (program := shutil.which(command[0])):
        raise Refused(f"There is no command '{one_line(command[0], 80)}' to run.", "Check its name and your PATH.")
    return program


def _keep(session: Session, held: list[Lease], finished: threading.Event, tell: Callable[[str], object]) -> None:
    pause = held[0].length / 2
    while not finished.wait(pause):
        try:
            held = reserving.extend(session, held)
            pause = held[0].length / 2
        except (TryLater, OSError) as error:
            tell(f"The lease ends at {held[0].expires} unless it can be renewed. {error}")
            pause = max(1, held[0].length / 10)
        except Refused as error:
            tell(f"The command is still running, but no longer holds its files. {error.cause}")
            return


@contextmanager
def _signals_passed_to(child: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Outlive the child, to release after it. A terminal's Ctrl-C reaches the child by itself."""

    def pass_on(number: int, frame: object) -> None:
        if number != signal.SIGINT or not (sys.platform == "win32" or sys.stdin.isatty()):
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {number: signal.signal(number, pass_on) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run(session: Session, held: list[Lease], command: Sequence[str], tell: Callable[[str], object]) -> int:
    """Run `command`, renewing `held` meanwhile and releasing it afterwards. Gives the exit status as a shell would."""
    finished = threading.Event()
    keeper = threading.Thread(target=_keep, args=(session, held, finished, tell))
    keeper.start()
    try:
        with subprocess.Popen([find_program(command), *command[1:]]) as child, _signals_passed_to(child):
            status = child.wait()
    finally:
        finished.set()
        keeper.join()
        if (released := releasing.give_up(session, held)).delay:
            tell(released.describe())
    return status if status >= 0 else 128 - status
