"""Running an agent in a pseudo-terminal, and typing to it when it has gone quiet. POSIX only."""

import math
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

_TICK = 0.05
_CHUNK = 65536
_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)|O.|.)?")
_PASTE_MODE = re.compile(rb"\x1b\[\?2004([hl])")
_KEY = re.compile(
    rb"\x1b\[200~.*?(?:\x1b\[201~|\Z)|\x1b\r|" + _ESCAPE.pattern + rb"|[^\x80-\xbf][\x80-\xbf]*", re.DOTALL
)
_CODED_KEY = re.compile(rb"\x1b\[(\d+)[\d:]*(?:;(\d*)(:3)?[\d:;]*)?u")  # as terminals send keys to programs that ask
# What the terminal itself sends: focus changes, the mouse, and answers to the program's queries.
_REPORT = re.compile(rb"\x1b(?:\[(?:[IO]|[?<>=].*|[\d;]*[Rnt])|[\]P_].+)", re.DOTALL)


class Keyboard:
    """Whether a person's keys may have left something on the input line. In doubt they have, until Enter or Ctrl-C."""

    def __init__(self) -> None:
        self._length = 0.0  # endless where it cannot be counted
        self._last = b""

    @property
    def has_draft(self) -> bool:
        return self._length > 0

    def press(self, data: bytes, *, edits_lines: bool) -> bool:
        """False if no key was in `data`. A program that `edits_lines` takes Ctrl-J for a line break."""
        keys = [key for found in _KEY.finditer(data) if (key := self._plain(found[0]))]
        for key in keys:
            if key == b"\x03" or (key in (b"\r", b"\r" if edits_lines else b"\n") and self._last != b"\\"):
                self._length = 0
            elif key in (b"\x7f", b"\x08"):
                self._length = max(self._length - 1, 0)
            elif key == b"\x15" and self._length < math.inf:
                self._length = 0
            elif key[0] >= 0x20:
                self._length += 1
            elif key != b"\x1b" or self._length:  # such a key may paste, complete, or bring back an earlier line
                self._length = math.inf
            self._last = key
        return bool(keys)

    @staticmethod
    def _plain(key: bytes) -> bytes:
        if coded := _CODED_KEY.fullmatch(key):
            known = {(13, 1): b"\r", (27, 1): b"\x1b", (127, 1): b"\x7f", (99, 5): b"\x03", (117, 5): b"\x15"}
            return b"" if coded[3] else known.get((int(coded[1]), int(coded[2] or 1)), key)
        return b"" if _REPORT.fullmatch(key) else key


class Typist:
    """Decides, from what passes through the terminal, when a line may be typed and when Enter may follow."""

    def __init__(self, next_line: Callable[[], str | None], quiet: float, now: float) -> None:
        self._next_line = next_line
        self._quiet = quiet
        self._active_at = now
        self._keyboard = Keyboard()
        self._output_at = now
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
            self._output_at = self._output_at if self._keyboard.has_draft else now  # an echo is not work

    def is_silent(self, now: float) -> bool:
        return now >= self._output_at + self._quiet

    def saw_input(self, data: bytes, now: float) -> None:
        if self._keyboard.press(data, edits_lines=self._bracketed):
            self._active_at = now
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
        if self._in_dialog or self._keyboard.has_draft or now < self._active_at + self._quiet:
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


def run(
    command: Sequence[str],
    variables: dict[str, str],
    next_line: Callable[[], str | None],
    quiet: float,
    note_silence: Callable[[bool], None],
) -> int:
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
        _relay(master, child, Typist(next_line, quiet, time.monotonic()), note_silence)
        status = child.wait()
    return status if status >= 0 else 128 - status


def _relay(master: int, child: "subprocess.Popen[bytes]", typist: Typist, note_silence: Callable[[bool], None]) -> None:
    os.set_blocking(master, False)
    keyboard, waiting = [0], b""
    was_silent = None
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
        if was_silent != (is_silent := typist.is_silent(now)):
            note_silence(was_silent := is_silent)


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
