"""Holding leases for the life of a command."""

import signal
import subprocess
import sys
import threading
from collections.abc import Sequence

from chalkboard.base import Environment, Refused, TryLater, one_line, signals
from chalkboard.reservations import releasing, reserving
from chalkboard.rules.leases import Lease
from chalkboard.session import Session


def find_program(environment: Environment, command: Sequence[str]) -> str:
    if not (program := environment.which(command[0])):
        raise Refused(f"There is no command '{one_line(command[0], 80)}' to run.", "Check its name and your PATH.")
    return program


def _keep(session: Session, held: list[Lease], finished: threading.Event) -> None:
    pause = held[0].length / 2
    while not finished.wait(pause):
        try:
            held = reserving.extend(session, held)
            pause = held[0].length / 2
        except (TryLater, OSError) as error:
            session.remark(f"The lease ends at {held[0].expires} unless it can be renewed. {error}")
            pause = max(1, held[0].length / 10)
        except Refused as error:
            session.remark(f"The command is still running, but no longer holds its files. {error.cause}")
            return


def run(session: Session, held: list[Lease], command: Sequence[str]) -> int:
    """Run `command`, renewing `held` meanwhile and releasing it afterwards. Gives the exit status as a shell would."""
    finished = threading.Event()
    keeper = threading.Thread(target=_keep, args=(session, held, finished))
    keeper.start()
    try:
        words, environment = [find_program(session.environment, command), *command[1:]], session.environment
        child = subprocess.Popen(words, cwd=environment.folder, env=environment.variables)

        def pass_on(number: int) -> None:
            """Outlive the child, to release after it. A terminal's Ctrl-C reaches the child by itself."""
            if number != signal.SIGINT or not (sys.platform == "win32" or sys.stdin.isatty()):
                child.send_signal(number)

        with child, signals.handling(pass_on, "SIGINT", "SIGTERM", "SIGHUP"):
            status = child.wait()
    finally:
        finished.set()
        keeper.join()
        if (released := releasing.give_up(session, held)).delay:
            session.remark(released.describe())
    return status if status >= 0 else 128 - status
