"""Requests from commands that cannot write the state folder, and the verdicts that come back.

A request is one file under `.requests/<identity>/`, and each step renames it:

    NAME.waiting           its command waits, and keeps NAME.alive fresh to show that
    NAME.queued            its command has left; if it is refused, a note says so
    either + .claimed      someone who holds a lock on it is carrying it out, and keeps it fresh
"""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import BinaryIO, NamedTuple

from chalkboard.base import Ending, Refused, addresses, files, ids
from chalkboard.sandbox import PRESENT, REQUESTS, drop_folder
from chalkboard.sandbox.confined import Folder
from chalkboard.session import Session

SILENCE = 10.0  # after which either side takes the other for gone

_REQUEST = re.compile(r"(\d{20}-[a-z2-7]{12})\.(waiting|queued)(\.claimed)?")
_LARGEST_VERDICT = 256 << 20
_LOCK_OFFSET = 1 << 30  # Windows would keep readers away from a locked byte


class Served(NamedTuple):
    status: int
    out: str
    err: str


class Unanswered(NamedTuple):
    taken: bool  # a daemon began on it and fell silent, so it may have been carried out


# Given the open request, whether its command has left, and a function to call each second that says whether to go on.
Execute = Callable[[Session, BinaryIO, bool, Callable[[], bool]], Served]


def _folder(session: Session, *, create: bool = False) -> AbstractContextManager[Folder]:
    workspace, name = session.workspace, addresses.folder_of(session.chosen_address)
    if not (workspace.settings.get("hub_repo") and workspace.on_own_hub):
        name += f"@{session.hub.location.key}"
    return drop_folder.opened(workspace, REQUESTS, name, create=create)


def announce(session: Session) -> None:
    """Show that a daemon serves this identity. A sandbox may be unable to see its process or its lock."""
    with _folder(session, create=True) as folder:
        folder.write(PRESENT, b"")


def is_announced(session: Session) -> bool:
    with suppress(OSError, Refused), _folder(session) as folder:
        return bool(folder.stat(PRESENT))
    return False


def retract(session: Session) -> None:
    with suppress(OSError, Refused), _folder(session) as folder:
        folder.remove(PRESENT)


class _Pulse:
    """Whether the other side still touches a file. Their clock is never compared with ours."""

    def __init__(self) -> None:
        self._last: tuple[int, int] | None = None
        self._since = time.monotonic()

    def beats(self, status: os.stat_result | None) -> bool:
        if status and (status.st_ino, status.st_mtime_ns) != self._last:
            self._last, self._since = (status.st_ino, status.st_mtime_ns), time.monotonic()
        return time.monotonic() - self._since < SILENCE


def _touch(file: BinaryIO) -> None:
    if os.utime in os.supports_fd:
        os.utime(file.fileno())
    else:
        os.ftruncate(file.fileno(), os.fstat(file.fileno()).st_size)


def ask(session: Session, request: bytes, *, may_queue: bool) -> Served | Unanswered:
    """Wait for a daemon's verdict. Without one, the request stays in the folder only if `may_queue`."""
    name = f"{time.time_ns():020}-{ids.new_id()}"
    if not (may_queue or is_announced(session)):
        return Unanswered(taken=False)
    with _folder(session, create=True) as folder:
        if not folder.stat(PRESENT):
            if may_queue:
                folder.write(f"{name}.queued", request, durable=True)
            return Unanswered(taken=False)
        try:
            with folder.open(f"{name}.alive", os.O_RDWR | os.O_CREAT) as alive:
                folder.write(f"{name}.waiting", request, durable=True)
                return _await(folder, name, alive, may_queue)
        finally:
            for suffix in ("waiting", "alive", "verdict"):
                folder.remove(f"{name}.{suffix}")


def _await(folder: Folder, name: str, alive: BinaryIO, may_queue: bool) -> Served | Unanswered:
    pulse, touched = _Pulse(), time.monotonic()
    while not (verdict := folder.read(f"{name}.verdict", _LARGEST_VERDICT)):
        claimed = folder.stat(f"{name}.waiting.claimed")
        if not pulse.beats(claimed):
            if claimed and may_queue:
                return Unanswered(taken=True)
            try:
                folder.move(f"{name}.waiting", folder, f"{name}.{'queued' if may_queue else 'verdict'}", durable=True)
            except FileNotFoundError:
                if claimed or not folder.stat(f"{name}.waiting.claimed"):
                    return Unanswered(taken=True)
                continue
            folder.remove(PRESENT)  # so that the next command need not wait; a daemon that lives puts it back
            return Unanswered(taken=False)
        if time.monotonic() - touched > 1:
            _touch(alive)
            touched = time.monotonic()
        time.sleep(0.02)
    return Served(*json.loads(verdict))


class Pending(NamedTuple):
    file: str
    name: str
    attended: bool  # its command seems to be waiting
    claimed: bool


def pending(session: Session) -> list[Pending]:
    """Oldest first. Also clears away what killed commands have left."""
    found = []
    with suppress(OSError, Refused), _folder(session) as folder:
        listing = folder.listing()
        for file, status in listing.items():
            if named := _REQUEST.fullmatch(file):
                attended = named[2] == "waiting" and not named[3] and f"{named[1]}.alive" in listing
                fresh = time.time() - status.st_mtime < 3 * SILENCE
                found.append(Pending(file, named[1], attended and fresh, bool(named[3])))
            elif file != PRESENT and time.time() - status.st_mtime > 3600:
                folder.remove(file)
    return found


def serve(session: Session, request: Pending, execute: Execute) -> Served | None:
    """Carry out one request. None if someone else has it."""
    claimed = request.file if request.claimed else f"{request.file}.claimed"
    with suppress(FileNotFoundError), _folder(session) as folder:
        try:
            drop_folder.refuse_tracked(session.workspace, folder.path / request.file)
            folder.move(request.file, folder, claimed)
            file = folder.open(claimed, os.O_RDWR)
        except Refused:
            folder.remove(request.file)
            folder.remove(claimed)
            raise
        with file:
            file.seek(_LOCK_OFFSET)
            if not files.try_lock(file.fileno()):
                return None
            os.lseek(file.fileno(), 0, os.SEEK_SET)
            verdict = _carry_out(session, folder, request, file, execute) if os.fstat(file.fileno()).st_size else None
            if verdict and not _settle(session, folder, request, file, verdict):
                return verdict
            file.truncate(0)  # done, for whoever locks it before it is deleted
        folder.remove(claimed)
        return verdict
    return None


def _carry_out(session: Session, folder: Folder, request: Pending, file: BinaryIO, execute: Execute) -> Served:
    pulse = _Pulse()

    def go_on() -> bool:
        with suppress(OSError):
            _touch(file)
        alive = folder.stat(f"{request.name}.alive")
        return not request.attended or (alive is not None and pulse.beats(alive))

    return execute(session, file, not request.attended, go_on)


def _settle(session: Session, folder: Folder, request: Pending, file: BinaryIO, verdict: Served) -> bool:
    """Pass the verdict on. False if the request is to be tried again."""
    if not request.attended and (verdict.status == Ending.TRY_LATER or verdict.status < 0):
        return False
    if folder.stat(f"{request.name}.alive"):
        folder.write(f"{request.name}.verdict", json.dumps(verdict).encode())
    if verdict.status and not request.attended:
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        note = f"A queued command was not carried out. Delete this note once you have read it.\n\n{verdict.err}\n"
        with drop_folder.opened(session.workspace) as top:
            top.write(request.name[21:] + drop_folder.NOTE, note.encode() + os.read(file.fileno(), 4 << 20) + b"\n")
    return True
