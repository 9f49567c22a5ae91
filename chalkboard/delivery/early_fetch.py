"""A fetch that runs beside a push, so that a send to a hub which has not moved waits for one connection.

The swap tells whether the view was current, so the push needs nothing from the fetch unless it loses. Only the fetch
writes the mirror's refs meanwhile, or it could put an older tip over the one just pushed.
"""

import subprocess
import threading
import time
from typing import TYPE_CHECKING, Self

from chalkboard.base import TryLater
from chalkboard.delivery import fetching
from chalkboard.git import failures, runner
from chalkboard.git.failures import HubError
from chalkboard.git.transport import Transport

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub


class EarlyFetch:
    """Only for the holder of the lock. Its Git has ended when the block does."""

    def __init__(self, hub: "Hub") -> None:
        self._hub, self._branch, self._tip = hub, hub.mirror.branch, hub.index.tip
        self._began, self.queued_before = time.time(), set(hub.outbox.names())
        self._refs: dict[str, str] | None = None
        self._failure: Exception | None = None
        self._git: subprocess.Popen[bytes] | None = None
        self._unwanted = False
        self._thread = threading.Thread(target=self._fetch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._unwanted = True
        if self._git:
            runner.stop(self._git)
        self._thread.join()

    def _fetch(self) -> None:
        def started(git: "subprocess.Popen[bytes]") -> None:
            self._git = git
            if self._unwanted:
                runner.stop(git)

        hub = self._hub
        try:
            self._refs = Transport(hub.location, hub.mirror, hub.timeout, "git.early.log", started).fetch()
        except Exception as failure:
            self._failure = failure

    def push(self, sha: str, *, bulky: bool) -> None:
        """Move the hub's branch to `sha`, and then the mirror's. The index must not get ahead of the mirror."""
        hub = self._hub
        hub.transport.push(sha, self._branch, self._tip, bulky=bulky, tracked=False)
        self._thread.join()
        if hub.mirror.branch != self._branch:
            raise HubError(f"The hub {hub.location.name} has another default branch.", "", code=failures.MOVED)
        seen = self._refs and self._refs.get(self._branch)
        if seen != sha:
            hub.mirror.clear_stale_locks()
            hub.mirror.run("update-ref", self._branch, sha)
        # Any other tip cannot be placed before or after ours, so it is left for the next fetch.
        self._refs = self._refs | {self._branch: sha} if self._refs and seen in (self._tip, sha) else None

    def take_in(self) -> None:
        """Wait for it, and index what it brought. Raises why there is nothing."""
        self._thread.join()
        if self._refs is None:
            raise self._failure or TryLater("The hub moved on while it was being fetched.", "Try again shortly.")
        fetching.catch_up(self._hub, self._refs)
        fetching.conclude(self._hub, self._began)
