"""Running an agent in a pseudo-terminal, and typing to it when it has gone quiet. POSIX only."""

import os
import pty
import re
import select
import subprocess
import termios
import time
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from aim_daemon.nudge import ECHO_PATIENCE, PAUSE_BEFORE_ENTER
from chalkboard.base import Refused, signals

DRAFT_PATIENCE = 120.0
_TICK = 0.05
_CHUNK = 65536
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)|O.|.)?")
_PASTE_MODE = re.compile(rb"\x1b\[\?2004([hl])")


class Typist:
    """Decides, from what passes through the terminal, when a line may be typed and when Enter may follow."""

    def __init__(self, next_line: Callable[[], str | None], quiet: float, now: float) -> None:
        self._next_line = next_line
        self._quiet = quiet
        self._active_at = now
        self._draft_until = 0.0
        self._bracketed = False
        self._recent = b""
        self._line: bytes | None = None
        self._typed_at: float | None = None
        self._in_dialog = False

    def saw_output(self, data: bytes, now: float) -> None:
        self._recent = self._recent[-_CHUNK:] + data
        if modes := _PASTE_MODE.findall(self._recent[-len(data) - 8 :]):
            self._bracketed = modes[-1] == b"h"
        # An idle program may still blink its cursor or set its title.
        if _ESCAPE.sub(b"", data).strip():
            self._active_at = now

    def saw_input(self, data: bytes, now: float) -> None:
        # The terminal itself sends escape sequences: focus changes, and answers to the program's queries.
        if keys := _ESCAPE.sub(b"", data) or (data if data == b"\x1b" else b""):
            self._active_at = now
            self._draft_until = 0.0 if keys[-1] in b"\r\n\x03\x15\x1b" else now + DRAFT_PATIENCE
            self._in_dialog = False
            self._typed_at = None

    def keys(self, now: float) -> bytes:
        """What to type at this moment; mostly nothing."""
        if self._line and self._typed_at is not None:
            if now - self._typed_at >= PAUSE_BEFORE_ENTER and self._echoed(self._line):
                self._line, self._typed_at, self._active_at = None, None, now
                return b"\r"
            if now - self._typed_at >= ECHO_PATIENCE:
                # A dialog shows nothing of what is typed, and would take Enter for a yes. Wait for its answer.
                self._typed_at, self._in_dialog = None, True
            return b""
        if self._in_dialog or now < max(self._active_at + self._quiet, self._draft_until):
            return b""
        self._line = self._line or (self._next_line() or "").encode()
        if not self._line:
            return b""
        self._typed_at, self._recent = now, b""
        return b"\x1b[200~" + self._line + b"\x1b[201~" if self._bracketed else self._line

    def _echoed(self, line: bytes) -> bool:
        # Programs wrap, clip and colour their input line, so half of its words will do.
        shown, words = _ESCAPE.sub(b"", self._recent), line.split()
        return 2 * sum(len(word) for word in words if word in shown) >= sum(map(len, words))


def run(command: Sequence[str], variables: dict[str, str], next_line: Callable[[], str | None], quiet: float) -> int:
    """Relay between this terminal and `command` until it ends, and return its exit status as a shell would."""
    master, slave = pty.openpty()
    with ExitStack() as cleanup:
        cleanup.callback(os.close, master)
        try:
            _copy_size(master)
            if os.isatty(0):
                termios.tcsetattr(slave, termios.TCSANOW, termios.tcgetattr(0))
            child = subprocess.Popen(command, env=os.environ | variables, preexec_fn=lambda: os.login_tty(slave))
        except OSError as error:
            raise Refused(f"Cannot run {command[0]}: {error.strerror}.", "Check its name and your PATH.") from None
        finally:
            os.close(slave)
        cleanup.enter_context(signals.handling(lambda _: _copy_size(master), "SIGWINCH"))
        cleanup.enter_context(signals.handling(child.send_signal, "SIGINT", "SIGTERM", "SIGHUP"))
        if os.isatty(0):
            cleanup.enter_context(_raw_keyboard())
        _relay(master, child, Typist(next_line, quiet, time.monotonic()))
        status = child.wait()
    return status if status >= 0 else 128 - status


def _relay(master: int, child: "subprocess.Popen[bytes]", typist: Typist) -> None:
    os.set_blocking(master, False)
    keyboard, waiting = [0], b""
    while True:
        ended = child.poll() is not None
        readable, writable, _ = select.select(
            [master, *(keyboard if len(waiting) < _CHUNK else [])], [master] if waiting else [], [], _TICK
        )
        now = time.monotonic()
        if master in readable:
            if not (output := _read(master)):
                return
            typist.saw_output(output, now)
            while output:
                output = output[os.write(1, output) :]
        elif ended:
            return
        if 0 in readable:
            if keys := _read(0):
                typist.saw_input(keys, now)
                waiting += keys
            else:
                keyboard = []  # an unattended agent goes on waiting for mail
        if writable:
            with suppress(OSError):
                waiting = waiting[os.write(master, waiting) :]
        waiting += typist.keys(now)


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _CHUNK)
    except OSError:  # Linux reports a closed terminal as EIO
        return b""


def _copy_size(master: int) -> None:
    terminal = next((descriptor for descriptor in (0, 1) if os.isatty(descriptor)), None)
    termios.tcsetwinsize(master, (24, 80) if terminal is None else termios.tcgetwinsize(terminal))


@contextmanager
def _raw_keyboard() -> Iterator[None]:
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        with suppress(termios.error):  # the window may have been closed
            termios.tcsetattr(0, termios.TCSADRAIN, before)
