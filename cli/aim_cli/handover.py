"""Handing a command to one of the daemon's workers, which have everything imported. This imports next to nothing.

The worker gets the arguments, variables, folder and streams. Reading the body and writing the answer stay here, and the
worker tells of each step that must not be taken twice. So it may go at any moment, and this process takes over.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

from aim_cli import read_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

# Each can be run again from any point: it only looks, or a repeat changes nothing, or it uses `Door.recall`.
COMMANDS = {
    "mail": ("send", "reply", "notice", "ack", "check", "read", "thread", "list", "search", "status", "flush"),
    "task": ("claim", "done", "list", "show"),
    **dict.fromkeys(("reserve", "release", "renew", "reservations", "resume", "status", "who"), ()),
}
# These run a program, name a file that may be this process's alone, wait for long, or cannot be repeated.
_NOT_WITH = ("--", "--attach", "--wait", "--force")
GREETING_SECONDS = 2.0
SILENCE_SECONDS = 5.0  # a worker speaks every second
_LONGEST_ADDRESS = 100
INTERRUPTED = 130


def place(state: str) -> str:
    """What the names of the socket and its lock start with. Another version or installation has another place."""
    installed = os.stat(__file__)
    python = int.from_bytes(os.fsencode(sys.prefix + sys.getfilesystemencoding()))
    version = hash((installed.st_ino, installed.st_mtime_ns, installed.st_size, sys.hexversion, python))
    return os.path.join(state, "serving", f"{version & 0xFFFFFFFFFF:010x}")


def at_socket(path: str, use: "Callable[[str], object]") -> None:
    """Bind or connect. Linux has a way round the limit on the length of a socket's path."""
    if sys.platform != "linux" or len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        use(path)
        return
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        use(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
    finally:
        os.close(folder)


def say(connection: _socket.socket, message: "Any", descriptors: "Sequence[int]" = ()) -> None:
    content = marshal.dumps(message)
    frame = len(content).to_bytes(4) + content
    if descriptors:
        packed = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
        connection.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
    connection.sendall(frame)


def hear(connection: _socket.socket) -> "Any":
    """Raises EOFError if the other side has gone."""

    def exactly(size: int) -> bytearray:
        content = bytearray()
        while len(content) < size:
            if not (more := connection.recv(min(size - len(content), 1 << 20))):
                raise EOFError
            content += more
        return content

    return marshal.loads(exactly(int.from_bytes(exactly(4))))


class Handover:
    """One command. `write` and `go_on` are for whoever hands over another command than its own."""

    def __init__(self, write: "Callable[[bytes], object]", go_on: "Callable[[], bool]" = lambda: True) -> None:
        self.notes: dict[str, Any] = {}  # how far the worker has got
        self.worker: int | None = None  # its process id, once it has been given the command
        self.unwritten: OSError | None = None
        self._write, self._go_on = write, go_on

    def run(
        self, state: str, arguments: list[str], variables: dict[str, str], folder: str, streams: "Sequence[int]"
    ) -> int | None:
        """Gives the exit status, or None if the command is left to the caller. By then no worker is at it."""
        own: list[int] = []
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            start = place(state)
            # The variables hold credentials, so whoever listens must be this user.
            found = os.stat(os.path.dirname(start))
            if found.st_uid != os.geteuid() or found.st_mode & 0o077:
                return None
            own.append(os.open(f"{start}.lock", os.O_RDWR))  # shows that this is not kept out of the state folder
            own.append(os.open(folder, os.O_RDONLY))
            worker = self._greet(connection, f"{start}.sock")
            own += os.pipe()  # its closing tells the worker that this process has gone
            connection.settimeout(SILENCE_SECONDS)
            self.worker = worker
            say(connection, (arguments, variables, os.getppid(), _umask()), [*own[:3], *streams])
            return self._attend(connection)
        except TimeoutError:
            self._stop(connection, _signal.SIGKILL)
        except (OSError, EOFError):
            pass
        except KeyboardInterrupt:
            self._stop(connection, _signal.SIGINT)
            return INTERRUPTED
        finally:
            connection.close()
            for descriptor in own:
                os.close(descriptor)
        return None

    def _greet(self, connection: _socket.socket, path: str) -> int:
        connection.settimeout(GREETING_SECONDS)
        try:
            at_socket(path, connection.connect)
            return int(hear(connection))
        except TimeoutError:
            os.unlink(path)  # so that the next command need not wait; a pool that lives puts it back
            raise

    def _attend(self, connection: _socket.socket) -> int | None:
        while True:
            match hear(connection):
                case ("note", name, value):
                    self.notes[name] = value
                case ("read", path, size):
                    try:
                        self.notes["body"] = read_start(path, size)
                    except OSError:
                        return None  # nothing has been done yet, and the caller meets the same error
                    say(connection, self.notes["body"])
                case ("answer", text, status, mark, is_last):
                    try:
                        self._write(text)
                    except OSError as error:
                        self.unwritten = error
                        return None
                    if is_last:
                        return int(status)
                    self.notes["shown"] = (status, mark)
                    say(connection, None)
                case _ if not self._go_on():
                    self._stop(connection, _signal.SIGKILL)
                    return None

    def _stop(self, connection: _socket.socket, signal: int) -> None:
        """The connection is open for as long as the worker is at this command, so until then the id is its own."""
        try:
            if self.worker:
                os.kill(self.worker, signal)
                while True:
                    if (message := hear(connection))[0] == "note":
                        self.notes[message[1]] = message[2]
        except (OSError, EOFError, ValueError, KeyboardInterrupt):
            pass


def _umask() -> int | None:
    """Reading it means setting it, which only a process with one thread may do."""
    if "threading" in sys.modules and sys.modules["threading"].active_count() > 1:
        return None
    os.umask(mask := os.umask(0o077))
    return mask


def _print(text: bytes) -> None:
    sys.stdout.buffer.write(text)
    sys.stdout.buffer.flush()


def _is_served(arguments: list[str]) -> bool:
    first, second = [*arguments, "", ""][:2]
    listed = first in COMMANDS and second in (COMMANDS[first] or [second])
    return listed and not any(word.partition("=")[0] in _NOT_WITH for word in arguments)


def offer(state: str) -> "int | Handover":
    """This process's own command. Gives its exit status, or else how far it has got."""
    handover, status = Handover(_print), None
    is_wanted = os.environ.get("AIM_NO_DAEMON", "") in ("", "0")
    if is_wanted and _is_served(sys.argv[1:]) and sys.stdin and sys.stdout and sys.stderr:
        status = handover.run(state, sys.argv, dict(os.environ), ".", (0, 1, 2))
    return handover if status is None else status
