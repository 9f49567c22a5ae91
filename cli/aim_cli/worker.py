"""A process that runs the commands which are handed over, one at a time, each as its caller would have."""

import fcntl
import gc
import io
import os
import resource
import select
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import NoReturn

from aim_cli import boundary, caller, handover, peers
from chalkboard.index import database
from chalkboard.session import processes

_MOST_COMMANDS = 1000
_MOST_GROWTH = 32 << (20 if sys.platform == "darwin" else 10)  # 32 MiB, in the unit of `ru_maxrss`
_BEAT_SECONDS = 1.0


class _Answer(io.BytesIO):
    """Holds what is printed until the caller writes it, and is a terminal or a pipe if the caller's stdout is."""

    def fileno(self) -> int:
        return 1

    def isatty(self) -> bool:
        return os.isatty(1)


class _RemoteCaller(caller.Caller):
    def __init__(self, connection: socket.socket) -> None:
        super().__init__()
        self._connection, self._speaking, self._is_answered = connection, threading.Lock(), False
        self._answer = _Answer()
        self.stdout = io.TextIOWrapper(self._answer, write_through=True)

    def _say(self, *message: object, and_hear: bool = False) -> object:
        try:
            with self._speaking:
                handover.say(self._connection, message)
            return handover.hear(self._connection) if and_hear else None
        except (OSError, EOFError):
            _die()

    def _printed(self) -> bytes:
        text = self._answer.getvalue()
        self._answer.seek(0)
        self._answer.truncate()
        return text

    def note(self, name: str, value: str) -> None:
        self._say("note", name, value)

    def read_body(self, path: str, size: int) -> bytes:
        body = self._say("read", path, size, and_hear=True)
        assert isinstance(body, bytes)
        return body

    def show(self, status: int, mark: Mapping[str, object] | None) -> None:
        self._say("answer", self._printed(), int(status), mark, False, and_hear=True)

    def require_own_terminal(self) -> None:
        _die()

    def end(self, status: int) -> None:
        self._is_answered = True
        self._say("answer", self._printed(), int(status), None, True)

    def watch(self, lifeline: int) -> None:
        """A command ends with its caller, and so do its locks: a lease counts only while someone waits for it."""
        while not select.select([lifeline], [], [], _BEAT_SECONDS)[0] and not self._is_answered:
            # Never waiting: a caller that is stopped, or held up by its reader, may yet be killed.
            if select.select([], [self._connection], [], 0)[1] and not self._speaking.locked():
                with suppress(OSError), self._speaking:
                    handover.say(self._connection, ("beat",))
        if not self._is_answered:
            _die()


def _die() -> NoReturn:
    """As a command that is killed, which is safe at any point. A caller that lives takes over."""
    os._exit(1)


@contextmanager
def _standing_in(remote: _RemoteCaller, variables: dict[str, str], folder: int, streams: list[int]) -> Iterator[None]:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in variables.items() if os.environ.get(name) != value})
    time.tzset()
    tempfile.tempdir = None
    os.fchdir(folder)
    os.close(os.open(os.getcwd(), os.O_RDONLY))  # macOS may keep a service out of it; then the caller takes over
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    caller.current = remote
    with (
        open(0, closefd=False, encoding="utf-8") as sys.stdin,
        open(2, "w", closefd=False, encoding="utf-8") as sys.stderr,
    ):
        sys.stdout = remote.stdout
        yield
    # Whoever reads the caller's output waits until every copy of it is closed.
    with open(os.devnull, "r+b") as null:
        for number in range(3):
            os.dup2(null.fileno(), number)
    os.chdir("/")


def _is_writable(proof: int, lock: os.stat_result) -> bool:
    return os.path.samestat(os.fstat(proof), lock) and fcntl.fcntl(proof, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDWR


def _serve(connection: socket.socket, lock: os.stat_result, own_mask: int) -> bool:
    """False if this process is unfit for another command."""
    if not peers.is_like_me(connection):
        return True
    with ExitStack() as given, ExitStack() as kept:
        handover.say(connection, os.getpid())
        _, descriptors, _, _ = socket.recv_fds(connection, 1, 6)
        for number, descriptor in enumerate(descriptors):
            os.set_inheritable(descriptor, False)
            (kept if number == 2 else given).callback(os.close, descriptor)
        if len(descriptors) != 6 or not _is_writable(descriptors[0], lock):
            return True
        _, folder, lifeline, *streams = descriptors
        sys.argv, variables, processes.caller_parent, mask = handover.hear(connection)
        os.umask(own_mask if mask is None else mask)
        remote = _RemoteCaller(connection)
        watcher = threading.Thread(target=remote.watch, args=(lifeline,), daemon=True)
        watcher.start()
        with _standing_in(remote, variables, folder, streams):
            status = boundary.run(sys.argv[1:], sys.argv[0])
        given.close()
        remote.end(status)
        if status == handover.INTERRUPTED:
            return False
        watcher.join()
    gc.collect()
    return threading.active_count() == 1


def work(channel: socket.socket, lock: os.stat_result) -> None:
    """Take connections from `channel`, and say there when one is taken, and when ready. Leaving keeps memory flat."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.umask(mask := os.umask(0o077))
    database.keep_last_open()
    gc.enable()
    size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(_MOST_COMMANDS):
        if not (given := socket.recv_fds(channel, 1, 1)[1]):
            return
        with socket.socket(fileno=given[0]) as connection:
            channel.send(b"t")
            connection.set_inheritable(False)
            connection.setblocking(True)
            if not _serve(connection, lock, mask):
                return
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - size > _MOST_GROWTH:
            return
        channel.send(b"r")
