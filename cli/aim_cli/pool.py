"""`python -m aim_cli.pool STATE`: the workers that serve a state folder's commands, for as long as stdin is open.

One of the folder's daemons runs it. It imports the commands once and forks workers from that, which the daemon itself,
having threads, could not. A worker that is busy when the pool ends finishes its command.
"""

import gc
import os
import selectors
import socket
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from aim_cli import handover
from chalkboard.base import files

_MOST_WORKERS = 32  # further commands do their own work
_IDLE_SECONDS = 10.0  # after which all workers but one leave
_TICK_SECONDS = 1.0
_PACKAGES = ("aim_cli", "chalkboard")
_LATE_IMPORTS = (
    "aim_cli.express aim_cli.relay aim_cli.commands.mail_relay aim_cli.worker chalkboard.delivery.courier "
    "chalkboard.delivery.fetching chalkboard.delivery.spool chalkboard.git.commit_reader chalkboard.git.transport "
    "chalkboard.index.staging chalkboard.mail.follow_up chalkboard.session.lineage "
    "cryptography.hazmat.primitives.asymmetric.ed25519"
)


def _import_commands() -> None:
    from chalkboard import actions

    for first, seconds in handover.COMMANDS.items():
        for second in seconds or [""]:
            actions.find(f"{first} {second}".strip())
    for name in _LATE_IMPORTS.split():
        import_module(name)
    gc.freeze()  # or a worker's first collection would copy every page


class Pool:
    def __init__(self, start: str, lock: int) -> None:
        self._lock, self._path = Path(f"{start}.lock"), Path(f"{start}.sock")
        self._descriptor, self._held = lock, os.fstat(lock)
        self._events = selectors.SelectSelector()
        self._listener: socket.socket | None = None
        self._workers: set[socket.socket] = set()
        self._in_transit: dict[socket.socket, socket.socket] = {}  # macOS can lose one that is closed on its way
        self._idle: dict[socket.socket, float] = {}  # since when, the longest first
        modules = [module for name, module in sys.modules.items() if name.partition(".")[0] in _PACKAGES]
        self._sources = [module.__file__ for module in modules if module.__file__]
        self._written = self._sources_written()

    def _sources_written(self) -> list[int]:
        return [os.stat(path).st_mtime_ns for path in self._sources]

    def _has_lock(self) -> bool:
        """False once the state folder has been wiped."""
        with suppress(OSError):
            return os.path.samestat(self._held, self._lock.stat())
        return False

    def _is_current(self) -> bool:
        """An upgrade changes the place that commands look in, but an edit to a checkout does not."""
        with suppress(OSError):
            return self._has_lock() and self._sources_written() == self._written
        return False

    def _listen(self) -> None:
        if self._listener:
            self._events.unregister(self._listener)
            self._listener.close()
        self._path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX)
        handover.at_socket(str(self._path), self._listener.bind)
        self._listener.listen(128)
        self._listener.setblocking(False)
        self._events.register(self._listener, selectors.EVENT_READ)

    def run(self) -> None:
        if not self._has_lock():
            return
        self._listen()
        self._events.register(0, selectors.EVENT_READ)
        tick_at = time.monotonic() + _TICK_SECONDS
        try:
            while True:
                ready = {key.fileobj for key, _ in self._events.select(max(0, tick_at - time.monotonic()))}
                if 0 in ready:
                    return
                for channel in self._workers & ready:
                    self._hear(channel)
                if self._listener in ready:
                    with suppress(OSError):  # the command does its own work
                        self._dispatch()
                if time.monotonic() >= tick_at:
                    if not self._is_current():
                        return
                    self._tidy()
                    tick_at = time.monotonic() + _TICK_SECONDS
        finally:
            if self._has_lock():
                self._path.unlink(missing_ok=True)

    def _hear(self, channel: socket.socket) -> None:
        if connection := self._in_transit.pop(channel, None):
            connection.close()
        with suppress(OSError):
            if said := channel.recv(1):
                if said == b"r":
                    self._idle[channel] = time.monotonic()
                return
        self._dismiss(channel)

    def _dismiss(self, channel: socket.socket) -> None:
        self._events.unregister(channel)
        self._workers.remove(channel)
        self._idle.pop(channel, None)
        channel.close()

    def _tidy(self) -> None:
        for channel, since in list(self._idle.items())[:-1]:
            if time.monotonic() - since > _IDLE_SECONDS:
                self._dismiss(channel)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not self._path.exists():
            self._listen()

    def _dispatch(self) -> None:
        assert self._listener
        # Before accepting, so that the new worker has no copy of the connection.
        if not self._idle and len(self._workers) < _MOST_WORKERS:
            with suppress(OSError):
                self._fork()
        connection = self._listener.accept()[0]
        if not self._idle:
            connection.close()
            return
        channel = self._idle.popitem()[0]
        self._in_transit[channel] = connection
        socket.send_fds(channel, [b"\0"], [connection.fileno()])

    def _fork(self) -> None:
        from aim_cli import worker

        ours, theirs = socket.socketpair()
        with theirs:
            if not os.fork():
                try:
                    for inherited in filter(None, (ours, self._listener, *self._workers, *self._in_transit.values())):
                        inherited.close()
                    os.close(self._descriptor)
                    os.dup2(1, 0)
                    os.dup2(1, 2)
                    worker.work(theirs, self._held)
                finally:
                    os._exit(0)
        self._workers.add(ours)
        self._idle[ours] = time.monotonic()
        self._events.register(ours, selectors.EVENT_READ)


def _clear_other_versions(own: Path) -> None:
    for lock in own.parent.glob("*.lock"):
        if lock != own and not files.is_locked(lock):
            lock.with_suffix(".sock").unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


def _main(state: str) -> None:
    gc.disable()
    path = Path(f"{(start := handover.place(state))}.lock")
    path.parent.mkdir(mode=0o700, exist_ok=True)
    lock, deadline = files.open_lock(path), time.monotonic() + 0.1  # a daemon that looks holds it for an instant
    while not files.try_lock(lock):
        if time.monotonic() > deadline:
            return
        time.sleep(0.01)
    _clear_other_versions(path)
    _import_commands()
    Pool(start, lock).run()


if __name__ == "__main__":
    try:
        _main(sys.argv[1])
    except OSError as error:
        sys.exit(str(error))
