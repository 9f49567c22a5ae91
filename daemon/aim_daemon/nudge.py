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
from chalkboard.git import runner

ECHO_PATIENCE = 5.0
# Agents take an Enter that follows text at once for part of a paste.
PAUSE_BEFORE_ENTER = 0.3
_MOST_LISTED = 100
_FRAME = "[ │┃║▌]"
_SIGN = r"(?:>+|[❯›»➜λ$#%])"
# What may stand before the first character that a person types: a frame, a sign, or a prompt such as `me@box:~$`.
_PROMPT = re.compile(rf"{_FRAME}*{_SIGN} +|(?:\(\S+\) )?[A-Za-z~/]\S*[>$#] ")
_MARGIN = re.compile(f"{_FRAME}*")
# Where a program has wrapped its input: the rest of one row, which may have a sidebar, and the margin of the next.
_GAP = rf" *+(?:(?:(?<=   ).*+|{_FRAME}*+)\n{_FRAME}*+)?"


class Arrival(NamedTuple):
    """What may be told about a new message: nothing that its sender worded."""

    id: str
    sender: str | None
    urgent: bool = False


def notice(address: str, shell: Shell | None = None, *, of_task: bool = False) -> str:
    """The only text that is ever typed. It is harmless if it reaches a shell instead of an agent."""
    program, _, hub = shell or Shell()
    # The program's name can come from a config file that arrived with a clone.
    plain = Shell(program if re.fullmatch(r"[\w.-]+", program) else "aim")
    command = plain.command(Step("task claim" if of_task else "mail check", (), {"address": address, "hub": hub}, True))
    if of_task:
        return f"Chalkboard has a task that you could take. To take it, run: {command}"
    return f"Chalkboard has new mail for you. To read it, run: {command}"


def check_pane(pane: str) -> str:
    """The lasting id, such as `%3`, of the pane that a tmux target names. Refused if there is none."""
    if not shutil.which("tmux"):
        lack = "Windows has no tmux." if sys.platform == "win32" else "tmux is not installed."
        raise Refused(lack, "Use --notify COMMAND instead.", code="unsupported")
    # Unlike display-message, capture-pane fails on an unknown target instead of falling back to another pane.
    return _tmux(pane, "capture-pane", "-p", "-t", pane, ";", "display-message", "-p", "-t", pane, "#D").split()[-1]


class _Screen(NamedTuple):
    rows: list[str]
    scrolled: int
    column: int  # of the cursor
    row: int

    def is_start_of_input(self, row: int, column: int) -> bool:
        """Whether nothing has been typed before this place, on its row or on an earlier one of the same input."""
        before = self.rows[row].ljust(column)[:column]
        if _MARGIN.fullmatch(before):
            return not (row and column and self._has_words_from(row - 1, column))
        return bool(_PROMPT.fullmatch(before))

    def _has_words_from(self, row: int, column: int) -> bool:
        return bool(re.search(r"[^\s─-▟]", re.split("   ", self.rows[row][column:])[0]))

    def notices(self) -> dict[int, int]:
        """The column of each, by rows counted from the start of the pane's history so that scrolling moves none."""
        found = {self.scrolled + row: text.find("Chalkboard has") for row, text in enumerate(self.rows)}
        return {row: column for row, column in found.items() if column >= 0}

    def end_of(self, text: str, row: int, column: int) -> tuple[int, int] | None:
        """Where `text` ends that starts at this place. None if anything else is mixed in."""
        shown = "\n".join(self.rows[row:])
        if not (found := re.compile(_GAP.join(map(re.escape, text.replace(" ", "")))).match(shown, column)):
            return None
        return row + shown.count("\n", 0, found.end()), len(shown[: found.end()].rpartition("\n")[2])

    def is_whole_input(self, text: str, row: int, column: int) -> bool:
        if not (self.is_start_of_input(row, column) and (end := self.end_of(text, row, column))):
            return False
        below = end[0] + 1 < len(self.rows) and column and _MARGIN.fullmatch(self.rows[end[0] + 1][:column])
        return not (self._has_words_from(*end) or (below and self._has_words_from(end[0] + 1, column)))


def _screen(pane: str) -> _Screen:
    where = "#{history_size} #{cursor_x} #{cursor_y}"
    shown = _tmux(pane, "capture-pane", "-p", "-t", pane, ";", "display-message", "-p", "-t", pane, where)
    *rows, place = shown.replace("\xa0", " ").removesuffix("\n").split("\n")
    return _Screen(rows, *map(int, place.split()))


def type_into_pane(pane: str, text: str) -> None:
    """Type the notice and, once it shows as the whole input, press Enter. Else raises TryLater, with Enter unpressed.

    A dialog that asks for permission shows nothing of what is typed, and would take Enter for a yes.
    """
    pane = check_pane(pane)
    in_use = TryLater(f"The input line in tmux pane {pane} is not empty.", "The notice waits until it is.")
    before = _screen(pane)
    if not before.is_start_of_input(before.row, before.column):
        raise in_use
    _paste(pane, text, "-p")
    deadline = time.monotonic() + ECHO_PATIENCE
    while _screen(pane).notices().keys() <= before.notices().keys():
        if time.monotonic() >= deadline:
            raise TryLater(f"The program in tmux pane {pane} is not taking text.", "It may be waiting for an answer.")
        time.sleep(0.05)
    time.sleep(PAUSE_BEFORE_ENTER)
    # Only now can text after the cursor be told from a placeholder, and someone may have started to type.
    screen = _screen(pane)
    places = [(row - screen.scrolled, column) for row, column in screen.notices().items()][-1:]
    if not any(screen.is_whole_input(text, *place) for place in places):
        if any(screen.end_of(text, *place) == (screen.row, screen.column) for place in places):
            _paste(pane, "\x7f" * len(text))
        raise in_use
    _paste(pane, "\r")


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
            if sys.platform == "win32":
                runner.stop(child)  # with what cmd has started
            else:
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
