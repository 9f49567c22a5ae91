"""Taking turns at a branch that many machines race for. Only for the holder of the lock.

Whoever has just won is the likeliest to win again, so on a crowded hub a winner sits out a round, and the longer a
loser has waited, the sooner it tries again. Only operations that come in long runs do this, and they hold up no other.
"""

import json
import random
import time
from typing import TYPE_CHECKING

from chalkboard.base import files

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub

_LOOK_BACK_SECONDS = 30
_CROWDED = 0.3  # the share of the time that goes to pushes which land
_SLICE_SECONDS = 0.05


class TurnTaking:
    """Its notes are in a file, since each claim and each finish is a command of its own."""

    def __init__(self, hub: "Hub") -> None:
        self._hub, self._path = hub, hub.folder / "turns.json"
        self._notes = files.read_notes(self._path) if files.age(self._path) < 2 * _LOOK_BACK_SECONDS else {}

    def _note(self, try_seconds: float, losses: int, pause: float) -> None:
        pause = min(pause, self._hub.patience / 3)
        self._notes = {"try": try_seconds, "losses": losses, "next": time.time() + pause}
        files.write_atomically(self._path, json.dumps(self._notes).encode())

    def _round(self, try_seconds: float) -> float:
        """How long all the other machines take to push once each; 0 if the hub is not crowded."""
        machines, pushes, seconds = self._hub.index.recent_pushes(time.time() - _LOOK_BACK_SECONDS)
        # Quick pushes that share a second count as one machine's, so each is given between one try and that second.
        each = max(try_seconds, try_seconds**0.5)
        return max(0, machines - 1) * each if pushes * try_seconds >= _CROWDED * max(seconds, 5) else 0

    def note_loss(self, try_seconds: float) -> None:
        losses = self._notes.get("losses", 0) + 1
        crowded = self._round(try_seconds)
        longest = max(2 * crowded / losses**2, try_seconds) if crowded else min(2**losses, 8) * try_seconds
        self._note(try_seconds, losses, longest * random.uniform(0.2, 1))

    def note_win(self) -> None:
        if self._notes:
            self._note(self._notes["try"], 0, self._round(self._notes["try"]))

    def is_mine(self) -> bool:
        return not 0 < self._notes.get("next", 0) - time.time() <= self._hub.patience

    def wait(self) -> None:
        """Until it is this machine's turn, or something else is queued."""
        queued = set(self._hub.outbox.names())
        while not self.is_mine() and queued.issuperset(self._hub.outbox.names()):
            time.sleep(_SLICE_SECONDS)
