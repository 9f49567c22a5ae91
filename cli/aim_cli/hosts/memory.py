"""What one session of an agent has been told, and the stamp that spares its next hook a full look."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aim_cli.hosts.quick import HostEvent, sessions_folder
from chalkboard.base import files

_KEPT_SECONDS = 30 * 86400


class Told:
    """Sets of keys, by topic."""

    def __init__(self, stored: dict[str, list[str]]) -> None:
        self._topics = {topic: set(keys) for topic, keys in stored.items()}

    def __getitem__(self, topic: str) -> set[str]:
        return self._topics.setdefault(topic, set())

    def as_json(self) -> dict[str, list[str]]:
        return {topic: sorted(keys) for topic, keys in self._topics.items() if keys}


@contextmanager
def of_session(event: HostEvent) -> Iterator[Told]:
    """Held under a lock, since hosts run the hooks of parallel tool calls together."""
    path = Path(event.file("told"))
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.locked(Path(event.file("lock")), 1):
        try:
            memory = Told(json.loads(path.read_bytes()))
        except (FileNotFoundError, ValueError):
            memory = Told({})
        before = memory.as_json()
        yield memory
        if memory.as_json() != before:
            files.write_atomically(path, json.dumps(memory.as_json()).encode())


def leave_stamp(event: HostEvent, watched: dict[str, list[int]], quiet: list[str], until: float) -> None:
    stamp = {"asker": event.asker(), "watched": watched, "quiet": quiet, "from": time.time(), "until": until}
    files.write_atomically(Path(event.file("stamp")), json.dumps(stamp).encode())


def forget_old_sessions() -> None:
    for path in Path(sessions_folder()).iterdir():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
