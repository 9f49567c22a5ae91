"""Read marks and receipts wait a little in the outbox for a push to share, while a daemon can see to them."""

import time
from typing import TYPE_CHECKING

from chalkboard.base import files

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub

_INSISTING = ("AIM_REQUIRE_HUB", "AIM_NO_DAEMON")


def seconds_left(hub: "Hub") -> float:
    if not any(map(files.is_locked, hub.pledges.glob("*"))) or any(map(hub.environment.is_on, _INSISTING)):
        return 0
    left = []
    for entry in hub.outbox.each(hub.outbox.names()):
        waited = time.time() - entry.queued_at  # below zero if the clock was set back
        if not 0 <= waited < (longest := entry.operation.payload.may_linger()):
            return 0
        left.append(longest - waited)
    return min(left, default=0)
