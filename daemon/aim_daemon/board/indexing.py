"""Building the search index beside the requests, since on a large hub the first search would otherwise seem to hang."""

from contextlib import suppress
from threading import Lock, Thread

from chalkboard.base import ChalkboardError
from chalkboard.delivery.hub import Hub
from chalkboard.index import full_text

_PATIENCE_SECONDS = 2.0


class Indexing:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._starting = Lock()
        self._thread = Thread()
        self._share: float | None = None

    def unfinished(self) -> float | None:
        """Bring the index up to date. If there is much to do, this returns early with the share that is done."""
        with self._starting:
            if not self._thread.is_alive():
                self._thread = Thread(target=self._build, name="board-index", daemon=True)
                self._thread.start()
            thread = self._thread
        while thread.is_alive():
            thread.join(_PATIENCE_SECONDS)
            if (share := self._share) is not None:
                return share
        return None

    def _build(self) -> None:
        def note(done: int, total: int) -> None:
            # Until the first batch is in, the whole may be no more than that batch.
            self._share = done / total if 0 < done < total else None

        try:
            # The search that follows meets the same fault, and repairs or reports it.
            with suppress(ChalkboardError), full_text.opened(self._hub, note):
                pass
        finally:
            self._share = None
