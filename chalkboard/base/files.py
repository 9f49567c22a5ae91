"""Writes that a crash cannot leave half done, and locks that die with their holder, on every platform."""

import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from chalkboard.base.errors import TryLater

Result = TypeVar("Result")

if sys.platform == "win32":
    import msvcrt

    def try_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

    def _sync_folder(folder: Path) -> None:
        """Windows cannot open a folder; NTFS journals the rename."""

else:
    import fcntl

    def try_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def _sync_folder(folder: Path) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            flush(descriptor)
        finally:
            os.close(descriptor)


def flush(descriptor: int) -> None:
    """Make a file survive a power cut. On macOS, `fsync` leaves it in the drive's cache."""
    if sys.platform == "darwin":
        with suppress(OSError):  # some file systems, such as SMB, do not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def open_lock(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


@contextmanager
def trying(path: Path, wait: Callable[[], bool] = bool) -> Iterator[bool]:
    """Hold the lock at `path` if it can be had, which the value says. It is tried for as long as `wait()` is true."""
    descriptor = open_lock(path)
    try:
        while not (held := try_lock(descriptor)) and wait():
            pass
        try:
            yield held
        finally:
            if held:
                unlock(descriptor)
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    with trying(path) as held:
        return not held


@contextmanager
def locked(path: Path, patience: float = 10) -> Iterator[None]:
    """Hold the lock at `path`, waiting at most `patience` seconds for it."""
    deadline = time.monotonic() + patience

    def wait() -> bool:
        if time.monotonic() >= deadline:
            raise TryLater(f"Another process holds {path}.", "Try again when it has finished.", code="busy")
        time.sleep(0.01)
        return True

    with trying(path, wait):
        yield


def patiently(action: Callable[[], Result]) -> Result:
    """Windows refuses a file for as long as a reader, a rename or a virus scanner is at it, so retry."""
    for _ in range(40 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return action()
        time.sleep(0.025)
    return action()


def rename(source: Path, target: Path) -> None:
    """Move `source` over `target`."""
    patiently(lambda: os.replace(source, target))


def remove(path: Path) -> None:
    patiently(lambda: path.unlink(missing_ok=True))


def read_notes(path: Path) -> dict[str, Any]:
    """A JSON file of ours whose loss costs no mail, so that one which is missing or damaged counts as empty."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def write_atomically(path: Path, data: bytes, *, durable: bool = False, mode: int = 0o666) -> None:
    """Replace `path` in one step. With `durable`, the new content also survives a power cut."""
    write_each(path.parent, {path.name: data}, durable=durable, mode=mode)


def write_each(folder: Path, contents: Mapping[str, bytes], *, durable: bool = False, mode: int = 0o666) -> None:
    """`write_atomically` for many files. All are written before any is synced, so the disk commits them together."""
    drafts = {name: folder / f".{os.urandom(6).hex()}.tmp" for name in contents}
    try:
        for name, draft in drafts.items():
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode | 0o200)) as file:
                file.write(contents[name])
        for number, draft in enumerate(drafts.values() if durable else (), 1):
            with open(draft, "r+b") as written:
                # Emptying the drive's cache is slow, and once serves them all.
                (flush if number == len(drafts) else os.fsync)(written.fileno())
        for name, draft in drafts.items():
            rename(draft, folder / name)
    except BaseException:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
        raise
    if durable and drafts:
        _sync_folder(folder)


def age(path: Path) -> float:
    """Seconds since `path` was last written. A file that is missing, or dated in the future, is endlessly old."""
    try:
        passed = time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return math.inf
    return passed if passed >= 0 else math.inf
