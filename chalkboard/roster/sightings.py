"""What to show of agents' presence: this machine's knowledge, what others say at the doorbell, or last activity."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from chalkboard.base import clock
from chalkboard.delivery import doorbell
from chalkboard.roster import presence
from chalkboard.roster.presence import Activity
from chalkboard.rules import directory
from chalkboard.session import Session

if TYPE_CHECKING:
    from chalkboard.delivery.watcher import Watcher

_ORDER = list(Activity)


class Sighting(NamedTuple):
    activity: Activity | None  # None where that is unknown
    since: float | None  # when that began or, without it, the last activity on the hub
    online: bool | None = None  # whether the agent is running; None with no doorbell and no presence

    def words(self) -> str:
        if self.since is None:
            return "never active"
        span = clock.span(max(0, time.time() - self.since))
        if self.activity in (None, Activity.EXITED):
            return f"{self.activity or 'active'} {span} ago"
        return "working" if self.activity == Activity.WORKING else f"{self.activity} for {span}"


def is_running(session: Session, address: str) -> bool:
    """As far as this machine knows."""
    here = presence.of(session, address)
    return here is not None and here.activity != Activity.EXITED


def of_all(session: Session, addresses: Sequence[str], *, ask_doorbell: bool = True) -> dict[str, Sighting]:
    """One for each address. Asking the doorbell, if there is one, takes a quarter of a second for all of them."""
    called = doorbell.who_is_there(session.hub) if ask_doorbell and addresses else None
    known = {name: [(here.activity, here.since)] if (here := presence.of(session, name)) else [] for name in addresses}
    for report in called.reports if called else ():
        if report.address in known and report.activity in _ORDER:
            known[report.address].append((Activity(report.activity), time.time() - report.age))

    def sighting(address: str) -> Sighting:
        best = min(known[address], key=lambda each: (_ORDER.index(each[0]), -each[1]), default=None)
        if best and best[0] != Activity.EXITED:
            return Sighting(*best, online=True)
        active = directory.last_active(session.index, address)
        if best and not presence.is_back(best[1], active or 0):
            return Sighting(*best, online=False)
        return Sighting(None, active, False if called else None)

    return {address: sighting(address) for address in addresses}


def answer_roll_calls(session: Session, watcher: "Watcher") -> None:
    """Have a watcher that is listening at the doorbell speak for every agent on this machine."""

    def reports() -> list[doorbell.PresenceReport]:
        found = {name: presence.of(session, name) for name in directory.known(session.index)}
        return [
            doorbell.PresenceReport(name, here.activity, max(0, int(time.time() - here.since)))
            for name, here in found.items()
            if here
        ]

    if watcher.ear:
        watcher.ear.reports = reports
