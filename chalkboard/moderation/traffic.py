"""Mail as the loop rules see it: small records in the hub's order, arranged so that each rule looks at only a few."""

from collections import defaultdict
from typing import NamedTuple

_BRIEF = 24
"""A body this short, such as "Fixed.", can honestly be said many times in one conversation."""


class Hop(NamedTuple):
    """One recipient's copy of a message. `at` is on the sender's clock, so compare it only with that sender's."""

    id: str
    sender: str | None
    recipient: str
    topic: str
    at: float
    body: str = ""
    """Folded, and possibly shortened with a digest of the rest."""
    thread: str | None = None
    in_reply_to: str | None = None
    auto: bool = False


class Traffic:
    """The hops seen so far. `repeats` and `same_bodies` end with the latest one."""

    def __init__(self) -> None:
        self.hops: list[Hop] = []
        self.routes: dict[str | None, dict[str, list[int]]] = defaultdict(dict)
        """Positions in `hops`, by sender and recipient."""
        self.repeats: list[Hop] = []
        """What its sender has sent its recipient on this topic since it was last part of a conversation."""
        self.same_bodies: list[Hop] = []
        self.answers: set[int] = set()
        """Positions of the hops that take up a subject or thread which their sender had been written to about."""
        self._bodies: dict[str, str] = {}
        self._heard: dict[tuple[str | None, str], int] = {}
        self._runs: dict[tuple[str | None, str, str, str], tuple[int, list[Hop]]] = {}
        self._same: dict[tuple[str | None, str, str, str], list[Hop]] = defaultdict(list)

    def add(self, hop: Hop) -> None:
        position = len(self.hops)
        self.hops.append(hop)
        self.routes[hop.sender].setdefault(hop.recipient, []).append(position)
        self._bodies[hop.id] = hop.body or hop.topic
        heard = max(self._heard.get((hop.sender, name), -1) for name in self._names(hop))
        if heard >= 0 or hop.in_reply_to:
            self.answers.add(position)
        self._add_repeat(hop, position, heard)
        # "LGTM" in answer to five different requests is five different messages.
        answered = hop.in_reply_to or (self.hops[heard].id if heard >= 0 else "")
        self.same_bodies = self._same[hop.sender, hop.recipient, hop.body, self._bodies.get(answered, answered)]
        self.same_bodies.append(hop)
        if not hop.auto and hop.sender != hop.recipient:
            for name in self._names(hop):
                self._heard[hop.recipient, name] = position

    def route(self, sender: str | None, recipient: str | None) -> list[int]:
        return self.routes.get(sender, {}).get(recipient or "", [])

    def _add_repeat(self, hop: Hop, position: int, heard: int) -> None:
        # Mail that names no sender could be from anyone, so only identical copies are taken for one sender's.
        key = (hop.sender, hop.recipient, hop.topic, "" if hop.sender else hop.body)
        last, run = self._runs.get(key, (-1, []))
        if run and heard > last and not (len(hop.body) > _BRIEF and hop.body == run[-1].body):
            run = []
        run.append(hop)
        self._runs[key] = (position, run)
        self.repeats = run

    @staticmethod
    def _names(hop: Hop) -> tuple[str, str]:
        return hop.topic, f"\n{hop.thread or hop.id}"
