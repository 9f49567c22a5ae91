"""The lock that lets one process on this machine write a hub's mirror and index."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from chalkboard.base import files
from chalkboard.base.errors import TryLater

_ORPHAN_GRACE = 3.0


@contextmanager
def hold(folder: Path, patience: float, unless: Callable[[], bool]) -> Iterator[int | None]:
    """Wait for the lock and give the descriptor for Git children to inherit, or None once `unless()` is true."""
    descriptor = files.open_lock(folder / "lock")
    try:
        started = time.monotonic()
        while not (needless := unless()) and not files.try_lock(descriptor):
            waited = time.monotonic() - started
            if waited >= patience:
                raise TryLater(
                    f"Another command on this machine has been talking to the hub for {patience:g} s.",
                    "Try again shortly.",
                    code="busy",
                )
            time.sleep(min(0.004 + waited / 40, 0.05))
        if needless:
            yield None
            return
        try:
            with _outlive_orphans(folder / "lock-children") as inherited:
                yield None if unless() else inherited
        finally:
            files.unlock(descriptor)
    finally:
        os.close(descriptor)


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
        try:
            yield descriptor
        finally:
            files.unlock(descriptor)
    finally:
        os.close(descriptor)
