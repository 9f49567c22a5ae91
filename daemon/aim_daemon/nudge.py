"""Telling an agent that has no hooks about its mail: a fixed notice typed into tmux, or a command of the user's."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from chalkboard.base import Refused, TryLater, one_line
from chalkboard.base.hints import Shell, Step

ECHO_PATIENCE = 5.0
# Agents take an Enter that follows text at once for part of a paste.
PAUSE_BEFORE_ENTER = 0.3
_MOST_LISTED = 100


class Arrival(NamedTuple):
    """What may be told about a new message: nothing that its sender worded."""

    id: str
    sender: str | None
    urgent: bool = False


def notice(address: str, shell: Shell | None = None) -> str:
    """The only text that is ever typed. It is harmless if it reaches a shell instead of an agent."""
    program, _, hub = shell or Shell()
    # The program's name can come from a config file that arrived with a clone.
    plain = Shell(program if re.fullmatch(r"[\w.-]+", program) else "aim")
    command = plain.command(Step("mail check", (), {"address": address, "hub": hub}, mine=True))
    return f"Chalkboard has new mail for you. To read it, run: {command}"


def check_pane(pane: str) -> str:
    """The lasting id, such as `%3`, of the pane that a tmux target names. Refused if there is none."""
    if not shutil.which("tmux"):
        lack = "Windows has no tmux." if sys.platform == "win32" else "tmux is not installed."
        raise Refused(lack, "Use --notify COMMAND instead.", code="unsupported")
    # Unlike display-message, capture-pane fails on an unknown target instead of falling back to another pane.
    return _tmux(pane, "capture-pane", "-p", "-t", pane, ";", "display-message", "-p", "-t", pane, "#D").split()[-1]


def type_into_pane(pane: str, text: str) -> None:
    """Type the notice and, once it shows, press Enter. Raises TryLater, with Enter unpressed, if it never shows.

    A dialog that asks for permission shows nothing of what is typed, and would take Enter for a yes.
    """
    pane = check_pane(pane)
    before = _notices_shown(pane)
    _paste(pane, text, "-p")
    deadline = time.monotonic() + ECHO_PATIENCE
    while _notices_shown(pane) <= before:
        if time.monotonic() >= deadline:
            raise TryLater(f"The program in tmux pane {pane} is not taking text.", "It may be waiting for an answer.")
        time.sleep(0.05)
    time.sleep(PAUSE_BEFORE_ENTER)
    _paste(pane, "\r")


def _notices_shown(pane: str) -> set[int]:
    """The lines that show the notice, counted from the start of the pane's history so that scrolling moves none."""
    *lines, scrolled = _tmux(
        pane, "capture-pane", "-p", "-t", pane, ";", "display-message", "-p", "-t", pane, "#{history_size}"
    ).splitlines()
    return {int(scrolled) + row for row, line in enumerate(lines) if "Chalkboard has" in line}


def _paste(pane: str, text: str, *flags: str) -> None:
    # A paste reaches the program even while a person scrolls in copy mode, which would swallow sent keys.
    buffer = f"chalkboard-{os.getpid()}"
    _tmux(pane, "set-buffer", "-b", buffer, text, ";", "paste-buffer", "-d", *flags, "-b", buffer, "-t", pane)


def _tmux(pane: str, *arguments: str) -> str:
    try:
        done = subprocess.run(["tmux", *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except subprocess.TimeoutExpired:
        raise TryLater("tmux did not answer within 10 s.", "Check that its server is running.") from None
    if done.returncode:
        reason = one_line(done.stderr.decode(errors="replace").strip(), 200)
        raise Refused(
            f"Cannot reach tmux pane {one_line(pane, 80)}: {reason}.",
            "Run `echo $TMUX_PANE` in the agent's pane for its name.",
            code="no_pane",
        )
    return done.stdout.decode(errors="replace")


def run_command(
    command: str, address: str, arrivals: Sequence[Arrival], timeout: float = 30, more: Mapping[str, str] | None = None
) -> None:
    """Run the user's shell command. Facts go in its environment, so that no sender's text is ever parsed as shell."""
    senders = dict.fromkeys(arrival.sender for arrival in arrivals if arrival.sender)
    facts = {
        "AIM_MAIL_TO": address,
        "AIM_MAIL_COUNT": str(len(arrivals)),
        "AIM_MAIL_URGENT": str(sum(arrival.urgent for arrival in arrivals)),
        "AIM_MAIL_IDS": " ".join(word(arrival.id) for arrival in arrivals[:_MOST_LISTED]),
        "AIM_MAIL_FROM": " ".join(word(sender) for sender in list(senders)[:_MOST_LISTED]),
        "AIM_MAIL_NOTICE": notice(address),
        **(more or {}),
    }
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, shell=True, env=os.environ | facts, stdin=quiet, stdout=quiet, start_new_session=True
    ) as child:
        try:
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            if sys.platform != "win32":
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
            child.kill()
            raise Refused(
                f"The --notify command was stopped after {timeout:g} s.", "Have it start slow work in the background."
            ) from None
    if status:
        raise Refused(f"The --notify command exited with status {status}.", "Run it by hand to see why.")


def word(name: str) -> str:
    """An id or address as it may be announced. A hand-written header can hold any text; that becomes `unknown`."""
    return name if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.#-]{0,129}", name) else "unknown"
