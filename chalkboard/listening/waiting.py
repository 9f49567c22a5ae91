"""Blocking until something arrives. Nothing here marks mail read, and an outage is ridden out."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from chalkboard.base.errors import ChalkboardError, Refused
from chalkboard.delivery.watcher import Watcher
from chalkboard.listening import feed
from chalkboard.listening.cursors import Cursor
from chalkboard.session import Session

Found = TypeVar("Found")

INTERVAL = 10.0  # between fetches from a remote hub, when no doorbell rings
_GLANCE = 0.05


class Waited(NamedTuple, Generic[Found]):
    found: Found | None  # None if time ran out
    offline: ChalkboardError | None  # set if the hub could not be read, so that something may have been missed


def changes(watcher: Watcher, timeout: float | None, stop: threading.Event | None = None) -> Iterator[None]:
    """Yield after a first fetch, then after each sync and whenever the index moves, until time runs out."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    watcher.expect_news()
    while True:
        syncs = watcher.syncs
        moved = watcher.step()
        if isinstance(watcher.offline, Refused):
            raise watcher.offline
        if moved or syncs != watcher.syncs:
            yield
        left = deadline - time.monotonic()
        if left <= 0 or (stop and stop.is_set()):
            return
        watcher.wake.wait(min(_GLANCE, left))


def until(
    session: Session,
    look: Callable[[], Found | None],
    timeout: float | None,
    *,
    interval: float = INTERVAL,
    stop: threading.Event | None = None,
) -> Waited[Found]:
    """Wait until `look()`, which reads the index, gives something true. Setting `stop` ends the wait."""
    with Watcher(session, interval) as watcher:
        for _ in changes(watcher, timeout, stop):
            if found := look():
                return Waited(found, watcher.offline)
        return Waited(None, watcher.offline)


class Batch(NamedTuple):
    items: list[feed.FeedItem]
    cursor: Cursor  # where to go on from
    offline: ChalkboardError | None


def events(
    session: Session,
    cursor: Cursor,
    timeout: float | None,
    *,
    limit: int = 100,
    interval: float = INTERVAL,
    stop: threading.Event | None = None,
) -> Batch:
    """Wait for events after `cursor`, which comes from `feed.now`, `feed.beginning` or an earlier batch."""

    def look() -> list[feed.FeedItem]:
        nonlocal cursor
        items = []
        for item, reached in feed.after(session, cursor):
            cursor = reached
            items += [item] if item else []
            if len(items) >= limit:
                break
        return items

    items, offline = until(session, look, timeout, interval=interval, stop=stop)
    return Batch(items or [], cursor, offline)
