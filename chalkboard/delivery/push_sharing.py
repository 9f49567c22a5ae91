"""Senders released by one push are often about to send again, and a short wait lets them share the next."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from chalkboard.format import Commit

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub

_NOTE = "crowd"


def note_push(hub: "Hub", delivered: Sequence[Commit], started: float) -> None:
    if (senders := len({commit.actor for commit in delivered}) + len(hub.outbox.names())) > 1:
        now = time.time()
        (hub.folder / _NOTE).write_text(f"{senders} {now} {now - started}", encoding="utf-8")


def await_senders(hub: "Hub") -> None:
    with suppress(OSError, ValueError):
        senders, pushed_at, push_seconds = map(float, (hub.folder / _NOTE).read_bytes().split())
        since, gap = min(pushed_at, time.time()), min(push_seconds / 3, 0.25)
        until, latest, queued = since + gap, since + 3 * gap, 0
        while time.time() < until and (found := len(hub.outbox.names())) < senders:
            if 0 < queued < found:  # they are still coming, as fast as the processors allow
                until = min(max(until, time.time() + gap / 2), latest)
            queued = found
            time.sleep(0.005)
