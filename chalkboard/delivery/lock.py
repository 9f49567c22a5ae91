"""The lock that lets one process on this machine write a hub's mirror and index."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from chalkboard.base import TryLater, files

_ORPHAN_GRACE = 3.0


@contextmanager
def hold(folder: Path, patience: float, unless: Callable[[], bool]) -> Iterator[int | None]:
    """Wait for the lock and give the descriptor for Git children to inherit, or None once `unless()` is true."""
    started = time.monotonic()

    def wait() -> bool:
        if (waited := time.monotonic() - started) >= patience:
            cause = f"Another command on this machine has been talking to the hub for {patience:g} s."
            raise TryLater(cause, "Try again shortly.", code="busy")
        time.sleep(min(0.004 + waited / 40, 0.05))
        return not unless()

    with (
        nullcontext(False) if unless() else files.trying(folder / "lock", wait) as held,
        _outlive_orphans(folder / "lock-children") if held else nullcontext() as inherited,
    ):
        yield None if inherited is None or unless() else inherited


@contextmanager
def _outlive_orphans(path: Path) -> Iterator[int]:
    """A second lock, which Git children inherit, so that those of a killed holder can finish before we start.

    Only they and their own children can hold it now. One that stays, such as a credential cache or a fetch from a
    hung hub, is left holding a file that no longer has a name.
    """
    descriptor = files.open_lock(path)
    try:
        deadline = time.monotonic() + _ORPHAN_GRACE
        while not files.try_lock(descriptor):
            if time.monotonic() >= deadline:
                path.unlink()
                orphaned, descriptor = descriptor, files.open_lock(path)
                os.close(orphaned)
            time.sleep(0.01)
        if sys.platform == "win32":
            _outlive_log_writers(path.parent, deadline)
        try:
            yield descriptor
        finally:
            files.unlock(descriptor)
    finally:
        os.close(descriptor)


def _outlive_log_writers(folder: Path, deadline: float) -> None:
    """On Windows no child inherits a lock. But a Git that talks to the hub has a log, which nobody else can delete."""
    given_up = folder / "orphan-stays"
    while True:
        try:
            for path in (*folder.glob("git*.log"), given_up):
                path.unlink(missing_ok=True)
            return
        except PermissionError:
            if given_up.exists() or time.monotonic() >= deadline:
                given_up.touch()
                return
            time.sleep(0.01)
