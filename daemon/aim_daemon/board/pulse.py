"""Keeping the board level with the hub, for as long as somebody is looking."""

import threading
import zlib

from chalkboard.base import ChalkboardError
from chalkboard.delivery.hub import Hub

_LOCAL_SECONDS, _REMOTE_SECONDS = 1.0, 10.0


class Pulse:
    """Pages never wait for the network: they show the index, and ask here whether it has moved."""

    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.interval = _LOCAL_SECONDS if hub.location.path else _REMOTE_SECONDS
        self.trouble: str | None = None  # why the last sync failed, or left something queued
        self._wanted = threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="board-sync", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *error: object) -> None:
        self._stopped.set()
        self._wanted.set()
        self._thread.join(2)

    def beat(self) -> str:
        """Ask for a sync soon. The result differs whenever a page might."""
        self._wanted.set()
        return f"{zlib.crc32(repr((self.hub.change_mark(), self.hub.outbox.names(), self.trouble)).encode()):x}"

    def sync(self) -> None:
        try:
            delay = self.hub.sync(self.interval)
            self.trouble = str(delay) if delay else None
        except (ChalkboardError, OSError) as error:
            self.trouble = str(error)

    def _follow(self) -> None:
        while self._wanted.wait() and not self._stopped.is_set():
            self._wanted.clear()
            self.sync()
            self._stopped.wait(self.interval)
