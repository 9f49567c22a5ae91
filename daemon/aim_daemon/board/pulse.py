"""Keeping the board level with the hub, for as long as somebody is looking or something is queued."""

import threading
import zlib

from chalkboard.base import ChalkboardError, TryLater
from chalkboard.delivery.hub import Hub

_LOCAL_SECONDS, _REMOTE_SECONDS = 1.0, 10.0


class Pulse:
    """Pages never wait for the network: they show the index, and ask here whether it has moved."""

    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.interval = _LOCAL_SECONDS if hub.location.path else _REMOTE_SECONDS
        self.trouble: ChalkboardError | None = None  # why the last sync failed, or left something queued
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
            self.trouble = self.hub.sync(self.interval)
        except ChalkboardError as error:
            self.trouble = error
        except OSError as error:
            self.trouble = TryLater(f"{error}.")

    def _follow(self) -> None:
        while not self._stopped.is_set():
            if self._wanted.is_set() or self.hub.outbox.names():
                self._wanted.clear()
                self.sync()
                self._stopped.wait(self.interval)
            else:
                self._wanted.wait(self.interval)
