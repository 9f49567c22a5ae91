"""Whose mail is being looked at, and how far that look can be trusted to be complete."""

from typing import NamedTuple

from chalkboard.base import clock
from chalkboard.base.errors import TryLater


class View(NamedTuple):
    team: str
    hub: str
    synced: float | None
    offline: TryLater | None = None
    obstacle: str | None = None  # why nobody can write to it

    def as_json(self) -> dict[str, object]:
        found: dict[str, object] = {"team": self.team, "hub": self.hub, "sync_age_seconds": clock.age(self.synced)}
        return found | ({"offline": str(self.offline)} if self.offline else {})

    def describe(self) -> str:
        heading = f"{self.team} on {self.hub}, {clock.synced(clock.age(self.synced))}"
        if self.offline:
            return f"{heading}\nCould not look for new mail; what follows is from that sync. {self.offline}"
        return f"{heading}\n{self.obstacle}" if self.obstacle else heading
