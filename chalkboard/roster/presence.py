"""Whether an agent is at work. Hooks, `aim run` and waits note it on their own machine; Git holds no heartbeats."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import addresses, files, ids
from chalkboard.session import Session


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


def note(session: Session, source: str, activity: Activity) -> None:
    """`source` names one run of an agent, such as a host's session."""
    folder = _folder(session, session.address)
    folder.mkdir(parents=True, exist_ok=True)
    record = {"activity": activity, "since": time.time(), "folder": str(session.workspace.root)}
    files.write_atomically(folder / f"{ids.derived_id(source)}.json", json.dumps(record).encode())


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


def runs(session: Session, address: str) -> list[Presence]:
    """Each run of `address` that this machine knows of, the latest first."""
    found = []
    for path in _folder(session, address).glob("*.json"):
        with suppress(KeyError, TypeError, ValueError):
            record = files.read_notes(path)
            found.append(Presence(Activity(record["activity"]), float(record["since"]), Path(record["folder"])))
    return sorted(found, key=lambda run: -run.since)


def of(session: Session, address: str) -> Presence | None:
    """None where this machine cannot tell. An agent has exited only when all its runs have."""
    known = runs(session, address)
    for lock in _folder(session, address).glob("*.waiting"):
        with suppress(OSError):
            if files.is_locked(lock):
                return Presence(Activity.WAITING, lock.stat().st_mtime, known[0].folder if known else Path())
    return min(known, key=lambda run: list(Activity).index(run.activity), default=None)
