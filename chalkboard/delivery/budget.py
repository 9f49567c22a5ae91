"""The push budget: with `push_budget: N` in its policy, a hub gets about N ordinary pushes a minute from a machine.

It applies only while a daemon runs here, since otherwise nothing would come back for the mail that waits.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

from chalkboard.base import TryLater, clock, files
from chalkboard.rules import hub_policy

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub

CODE = "push_budget"


def _interval(hub: "Hub") -> float:
    with suppress(TypeError, ValueError):
        if (pushes := float(hub_policy.current(hub.index).get("push_budget", 0))) > 0:
            return min(60 / pushes, 3600)
    return 0


def require_turn(hub: "Hub") -> None:
    """Raise TryLater if all that is queued should wait for the daemon's next push."""
    if not (interval := _interval(hub)):
        return
    passed = files.age(hub.folder / "pushed")
    if (
        passed < interval
        and all(entry.operation.payload.may_await_budget() for entry in hub.outbox.entries())
        and any(map(files.is_locked, (hub.folder / "daemons").glob("*.lock")))
    ):
        raise TryLater(
            f"The hub's push budget holds this for at most {clock.span(interval - passed + 1)}.",
            "The daemon then delivers it. Urgent mail goes at once.",
            code=CODE,
            details={"retry_after": interval - passed},
        )


def note_push(hub: "Hub") -> None:
    if _interval(hub):
        (hub.folder / "pushed").touch()
