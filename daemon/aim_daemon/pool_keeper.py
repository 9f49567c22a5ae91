"""Seeing to it that a state folder has a pool of workers. Its daemons share one, which ends with whoever started it."""

import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from chalkboard.base import TryLater, files, one_line
from chalkboard.git import runner

_RETRY_SECONDS = 30.0
_PATIENCE = 3.0


class PoolKeeper:
    def __init__(self, command: Sequence[str], variables: Mapping[str, str], place: Callable[[], str]) -> None:
        """`place` gives what the names of the pool's lock and socket start with, which an upgrade changes."""
        self._command, self._variables, self._place = command, variables, place
        self._child: subprocess.Popen[bytes] | None = None
        self._failure: tuple[float, str] | None = None
        self._is_closed = False

    def _is_running(self) -> bool:
        lock = Path(f"{self._place()}.lock")
        return lock.exists() and files.is_locked(lock)

    def is_serving(self) -> bool:
        with suppress(OSError):
            return Path(f"{self._place()}.sock").exists() and self._is_running()
        return False

    def keep(self) -> None:
        """Raises TryLater while the pool cannot start."""
        if self._child and (status := self._child.poll()) is not None:
            with self._child as child:
                said = child.stderr.read().decode(errors="replace").strip() if child.stderr and status > 0 else ""
            self._child, self._failure = None, (time.monotonic(), said[-300:]) if status > 0 else None
        if self._failure and time.monotonic() - self._failure[0] < _RETRY_SECONDS:
            raise TryLater(f"Commands do their own work, since no worker starts: {one_line(self._failure[1], 300)}")
        if not (self._child or self._is_closed or self._is_running()):
            pipe, null = subprocess.PIPE, subprocess.DEVNULL
            self._child = subprocess.Popen(
                self._command, cwd="/", env=self._variables, stdin=pipe, stdout=null, stderr=pipe, **runner.detached()
            )

    def await_serving(self) -> None:
        """So that the first command after a start is served too."""
        deadline = time.monotonic() + _PATIENCE
        while not self.is_serving() and time.monotonic() < deadline:
            time.sleep(0.02)

    def close(self) -> None:
        self._is_closed = True
        if child := self._child:
            try:
                child.communicate(timeout=_PATIENCE)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
