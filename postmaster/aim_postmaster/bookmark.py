"""How far this machine's sweeps have got. Losing it costs time only: the hub records everything that was done."""

import json
from typing import Any

from chalkboard.base import files
from chalkboard.delivery.hub import Hub


class Bookmark:
    """One stage's notes, which are forgotten if the index starts over or the stage's `basis` changes."""

    def __init__(self, hub: Hub, stage: str, *basis: object) -> None:
        self._path = hub.derived / f"postmaster-{stage}.json"
        self._basis = repr((hub.index.epoch, *basis))
        try:
            stored = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            stored = {}
        self.notes: dict[str, Any] = stored if stored.get("basis") == self._basis else {}

    def save(self, **notes: object) -> None:
        if (updated := {**self.notes, **notes, "basis": self._basis}) != self.notes:
            self._path.parent.mkdir(exist_ok=True)
            files.write_atomically(self._path, json.dumps(updated).encode())
            self.notes = updated
