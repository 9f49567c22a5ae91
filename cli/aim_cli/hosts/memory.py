"""What one session of an agent has been told, and the stamp that spares its next hook a full look."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aim_cli.hosts.quick import HostEvent, sessions_folder
from chalkboard.base import files

_KEPT_SECONDS = 30 * 86400


Told = defaultdict[str, set[str]]  # keys, by topic


@contextmanager
def of_session(event: HostEvent) -> Iterator[Told]:
    """Held under a lock, since hosts run the hooks of parallel tool calls together."""
    path = Path(event.file("told"))
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.locked(Path(event.file("lock")), 1):
        before = files.read_notes(path)
        memory = Told(set, {topic: set(keys) for topic, keys in before.items()})
        yield memory
        if (after := {topic: sorted(keys) for topic, keys in memory.items() if keys}) != before:
            files.write_atomically(path, json.dumps(after).encode())


def leave_stamp(
    event: HostEvent, watched: dict[str, list[int]], quiet: list[str], until: float, presence: list[Path]
) -> None:
    stamp = {"asker": event.asker(), "watched": watched, "quiet": quiet, "from": time.time(), "until": until}
    record = {"records": list(map(str, presence))}
    files.write_atomically(Path(event.file("stamp")), json.dumps(stamp | record).encode())


def forget_old_sessions() -> None:
    for path in Path(sessions_folder()).iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
