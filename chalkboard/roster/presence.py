"""Whether an agent is at work. Hooks, `aim run` and waits note it on their own machine; Git holds no heartbeats."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from chalkboard.base import addresses, files, ids
from chalkboard.session import Session, processes

UNHEARD_SECONDS = 86400  # after this, a run whose process cannot be seen from here is unknown
_KEPT_SECONDS = 30 * 86400
_GLANCE_SECONDS = 5
_LAST_WORDS_SECONDS = 60


class Activity(StrEnum):
    WAITING = "waiting"
    WORKING = "working"
    IDLE = "idle"
    EXITED = "exited"


class Presence(NamedTuple):
    activity: Activity
    since: float
    folder: Path  # where the agent works


def _folder(session: Session, address: str) -> Path:
    return session.hub.folder / "presence" / addresses.folder_of(address)


def record_of(session: Session, source: str) -> Path:
    """`source` names one run of an agent, such as a host's session. The file is dated when that was last alive."""
    return _folder(session, session.address) / f"{ids.derived_id(source)}.json"


def note(session: Session, source: str, activity: Activity, process: str = "", within: str = "") -> None:
    """`process` is the mark of the process whose end is the run's. `within` is the source of a run that wraps it."""
    path = record_of(session, source)
    path.parent.mkdir(parents=True, exist_ok=True)
    before = files.read_notes(path)
    record = {"activity": activity, "folder": str(session.workspace.root), "process": process}
    since = before.get("since") if record.items() <= before.items() else None
    record |= {"within": within and ids.derived_id(within)}
    files.write_atomically(path, json.dumps(record | {"since": since or time.time()}).encode())
    for other in () if before else path.parent.glob("*.json"):
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _KEPT_SECONDS and not _is_alive(files.read_notes(other)):
                other.unlink()


def saw_alive(session: Session, process: str) -> None:
    """From one who would notice that process end, so that a kill is dated well."""
    folders = [_folder(each, each.address) for each in (session, *session.at_added_hubs())]
    for path in (path for folder in folders for path in folder.glob("*.json")):
        with suppress(OSError):
            if files.read_notes(path).get("process") == process:
                os.utime(path)


@contextmanager
def waiting(session: Session) -> Iterator[None]:
    """Show, in a way that ends when this process does, that the agent is waiting."""
    folder = _folder(session, session.address)
    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / f"{ids.new_id()}.waiting"
    try:
        with files.locked(lock):
            yield
    finally:
        with suppress(OSError):
            lock.unlink()


def _is_alive(record: dict[str, Any]) -> bool:
    return record.get("activity") != Activity.EXITED and processes.has_ended(str(record.get("process"))) is False


def _judged(path: Path) -> dict[str, Any]:
    """The record, with what its process tells. That is written down for readers in sandboxes, who cannot see it."""
    record, alive_at = files.read_notes(path), path.stat().st_mtime
    if record["activity"] == Activity.EXITED:
        return record
    ended, unheard = processes.has_ended(record.get("process", "")), time.time() - alive_at
    if ended is None:
        return record if unheard < UNHEARD_SECONDS else {}
    if ended:
        record |= {"activity": Activity.EXITED, "since": max(alive_at, record["since"])}
    with suppress(OSError):
        if ended and path.stat().st_mtime == alive_at:  # unless it has been resumed meanwhile
            files.write_atomically(path, json.dumps(record).encode())
        elif unheard > _GLANCE_SECONDS:
            os.utime(path)
    return record


def runs(session: Session, address: str) -> list[Presence]:
    """Each run of `address` that this machine knows of, the latest first. A killed one exited when last seen alive."""
    found, wrappers = {}, set()
    for path in _folder(session, address).glob("*.json"):
        with suppress(KeyError, TypeError, ValueError, AttributeError, OSError):
            record = _judged(path)
            found[path.stem] = Presence(Activity(record["activity"]), float(record["since"]), Path(record["folder"]))
            if record["activity"] != Activity.EXITED:
                wrappers.add(record.get("within"))  # hooks know better than a terminal's silence
    return sorted((run for name, run in found.items() if name not in wrappers), key=lambda run: -run.since)


def _last_wait(session: Session, address: str) -> float | None:
    for lock in _folder(session, address).glob("*.waiting"):
        with suppress(OSError):
            if files.is_locked(lock):
                return lock.stat().st_mtime
    return None


def is_back(exited: float, active: float) -> bool:
    """Whether activity on the hub shows that an agent has come back, without hooks or on another machine.

    What it had queued may land a little after its exit, and a kill is dated a little early.
    """
    return active > exited + _LAST_WORDS_SECONDS


def has_stopped_waiting(session: Session, address: str) -> bool:
    """Only of an agent that works on this machine can that be known."""
    return _folder(session, address).is_dir() and not _last_wait(session, address)


def of(session: Session, address: str) -> Presence | None:
    """None where this machine cannot tell. An agent has exited only when all its runs have."""
    if not os.path.isdir(os.path.join(session.hub.folder, "presence", addresses.folder_of(address))):
        return None
    known = runs(session, address)
    if since := _last_wait(session, address):
        return Presence(Activity.WAITING, since, known[0].folder if known else Path())
    return min(known, key=lambda run: list(Activity).index(run.activity), default=None)
