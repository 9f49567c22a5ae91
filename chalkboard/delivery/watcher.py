"""Keeping up with the hub, for whatever waits or stays running. An outage is ridden out."""

import math
import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from chalkboard.base import ChalkboardError, Refused, TryLater, clock, files
from chalkboard.delivery import doorbell
from chalkboard.delivery.hub import FRESH_SECONDS, Hub
from chalkboard.format import layout
from chalkboard.git import failures

if TYPE_CHECKING:
    from chalkboard.delivery.doorbell.subscription import Subscription

Found = TypeVar("Found")

INTERVAL = 10.0  # between fetches from a remote hub, when no doorbell rings
LONGEST_BACKOFF = 300.0
_GLANCE = 0.05
_HEAD_START = 0.2  # for the command that has queued something: it waits for others to share its push
_BETWEEN_RINGS = 0.2  # whoever can reach the doorbell must not be able to hammer the hub through us


def interval(typed: str, unit: str) -> float:
    seconds = clock.duration(typed, unit)
    if not seconds:
        raise Refused("An interval of zero would never let the hub rest.", "Give one like 30s or 5m.")
    return seconds


def backoff(failed: int, interval: float) -> float:
    """Seconds to wait after `failed` failures in a row. Whoever polls often also wants to recover soon."""
    longest = min(max(30 * interval, 5), LONGEST_BACKOFF)
    return min(min(interval, 2) * 2.0 ** min(failed, 30), longest) * random.uniform(0.75, 1)


def hub_folders(hub: Hub) -> list[Path]:
    """For a hub on this machine, the folders in which a push replaces a file."""
    path = hub.location.path
    if not path:
        return []
    git_dir = path / ".git" if os.path.isdir(path / ".git") else path
    return [git_dir / "refs" / "heads", git_dir / layout.OVERFLOW_REFS, git_dir / "reftable"]


def _refs(hub: Hub) -> set[tuple[str, int, int]]:
    found = set()
    for folder in hub_folders(hub):
        with suppress(OSError), os.scandir(folder) as entries:
            found |= {
                (entry.name, entry.inode(), entry.stat().st_mtime_ns)
                for entry in entries
                if not entry.name.endswith(".lock")
            }
    return found


class Watcher:
    """Call `step` often: it costs a few `stat` calls unless there is a reason to sync.

    The reasons are the interval, counted from the last fetch by anyone on this machine, a push to a hub on this
    machine, the doorbell, and a queue that is not empty. As a context manager, it listens for rings to `address`.
    """

    def __init__(self, hub: Hub, interval: float, address: str | None = None) -> None:
        self.hub, self.interval, self.address = hub, interval, address
        self.wake = threading.Event()  # set by whoever thinks that `step` has work
        self.offline: ChalkboardError | None = None  # why the last fetch failed
        self.delay: TryLater | None = None  # why the outbox is not empty
        self.ear: Subscription | None = None
        self.syncs = 0
        self._news_at: float | None = None  # when we learned that the hub has moved
        self._refs: set[tuple[str, int, int]] | None = None
        self._queued: set[str] = set()
        self._outages = self._stalls = 0
        self._last_try = self._retry_at = self._deliver_at = float("-inf")
        self._change: bytes | None = None

    def __enter__(self) -> Self:
        if self.address and (server := doorbell.configured(self.hub.environment)):
            from chalkboard.delivery.doorbell.subscription import Subscription

            self.ear = Subscription(server, self.hub, self.address, self.expect_news)
        return self

    def __exit__(self, *error: object) -> None:
        if self.ear:
            self.ear.close()

    def expect_news(self) -> None:
        """Have the next step fetch. Any thread may call this."""
        self._news_at = time.time()
        self.wake.set()

    def due_in(self) -> float:
        """Seconds until `step` has work, if nothing else happens."""
        now = time.monotonic()
        waits = [self._poll_in()]
        if self._queued:
            waits.append(self._deliver_at - now)
        if self._news_at and not self._throttled():
            gap = 0 if self.hub.location.path else _BETWEEN_RINGS * (10 if self.offline else 1)
            waits.append(self._last_try + gap - now)
        return max(0, min(waits))

    def _poll_in(self) -> float:
        age = time.time() - (self.hub.synced_at or 0)
        left = self.interval - age if age >= 0 and not self.offline else 0
        return max(left, self._retry_at - time.monotonic())

    def _throttled(self) -> bool:
        return bool(self.offline and self.offline.code == failures.THROTTLED)

    def step(self) -> bool:
        """Sync if it is time to. True if the index may have moved since the last step, whoever moved it."""
        self.wake.clear()
        if (refs := _refs(self.hub)) != self._refs:
            self._refs, self._news_at = refs, time.time() if refs else self._news_at
        queued = set(self.hub.outbox.names())
        if queued - self._queued and not self._throttled():
            self._deliver_at = time.monotonic() + (self.hub.lingering() or _HEAD_START)
        self._queued = queued
        if not queued:
            self.delay, self._stalls = None, 0
        elif self._deliver_at <= time.monotonic() and files.is_locked(self.hub.folder / "lock"):
            self._deliver_at = time.monotonic() + _HEAD_START  # whoever holds it delivers
        if self.due_in() <= 0:
            self._sync()
        change = self.hub.change_mark()
        moved, self._change = change != self._change, change
        return moved

    def changes(self, timeout: float | None = None) -> Iterator[None]:
        """Yield after a first fetch, then after each sync and whenever the index moves, until time runs out."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        self.expect_news()
        while True:
            syncs = self.syncs
            moved = self.step()
            if isinstance(self.offline, Refused):
                raise self.offline
            if moved or syncs != self.syncs:
                yield
            if (left := deadline - time.monotonic()) <= 0:
                return
            self.wake.wait(min(_GLANCE, left))

    def until(self, look: Callable[[], Found | None], timeout: float | None) -> Found | None:
        """Wait until `look()`, which reads the index, gives something true. Afterwards, see `offline`."""
        with self:
            return next((found for _ in self.changes(timeout) if (found := look())), None)

    def _sync(self) -> None:
        news_at, polling = self._news_at, self._poll_in() <= 0
        max_age = self.interval if polling else max(self.interval, FRESH_SECONDS)
        if news_at:
            max_age = min(max_age, max(0, time.time() - news_at))
        if self.offline:  # only a fetch made since then shows that the outage is over
            max_age = min(max_age, time.monotonic() - self._last_try)
        self._last_try = time.monotonic()
        self.syncs += 1
        problem: ChalkboardError | None
        try:
            # A ring comes in the midst of the rush that causes overflow, and folding then would only add to it.
            problem = self.delay = self.hub.sync(max_age=max_age, fold=polling or bool(self._queued))
            self.offline, self._outages, self._retry_at = None, 0, float("-inf")
        except (ChalkboardError, OSError) as error:
            problem = error if isinstance(error, ChalkboardError) else TryLater(f"{error}.", code="local")
            self.offline, self.delay, pause = problem, None, problem.details.get("retry_after")
            if pause is None:
                self._outages += 1
                pause = backoff(self._outages, self.interval)
            self._retry_at = time.monotonic() + pause
        if self._news_at == news_at:
            self._news_at = None
        self._queued &= set(self.hub.outbox.names())
        pause = problem.details.get("retry_after") if problem else self.hub.lingering() or None
        if pause is None:
            self._stalls += 1
            pause = backoff(self._stalls, self.interval)
        self._deliver_at = time.monotonic() + pause
