"""How far the person had seen the hub when they last looked away."""

import json
import time
from contextlib import suppress

from chalkboard.base import clock, files
from chalkboard.delivery.hub import Hub

_AWAY_SECONDS = 15 * 60
_FIRST_SECONDS = 86400


class LastVisit:
    """A visit ends with the run, or once the first screen has been out of sight for a while. A reload ends none."""

    def __init__(self, hub: Hub) -> None:
        self._hub, self._path = hub, hub.folder / "board-visit.json"
        self._seen = clock.parse_date(str(files.read_notes(self._path).get("seen")))
        self._looked = 0.0
        self.ended = self._seen

    @property
    def since(self) -> str:
        return self.ended or clock.stamp(time.time() - _FIRST_SECONDS)

    def note_look(self) -> None:
        if time.time() - self._looked > _AWAY_SECONDS:
            self.ended = self._seen
        self._looked = time.time()
        if synced := self._hub.synced_at:
            self._seen = clock.stamp(synced)
            with suppress(OSError):
                files.write_atomically(self._path, json.dumps({"seen": self._seen}).encode())
