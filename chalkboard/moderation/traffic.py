"""Mail as the loop rules see it: small records in the hub's order, arranged so that each rule looks at only a few."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

BRIEF = 24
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
    of_task: bool = False
    """Whether it is about a task that was open when it came."""


def before(positions: list[int], position: int, most: int) -> list[int]:
    """The last few of `positions` that come before `position`."""
    end = bisect_left(positions, position)
    return positions[max(0, end - most) : end]


class Traffic:
    """The hops seen so far, known by their positions in `hops`. `repeats` and `same_bodies` end with the latest."""

    def __init__(self) -> None:
        self.hops: list[Hop] = []
        self.routes: dict[str | None, dict[str, list[int]]] = defaultdict(dict)
        """By sender and recipient."""
        self.sent: dict[str | None, list[int]] = defaultdict(list)
        self.received: dict[str | None, list[int]] = defaultdict(list)
        self.threads: dict[str, list[int]] = defaultdict(list)
        self.with_id: dict[str, int] = {}
        self.repeats: list[int] = []
        """What its sender has sent its recipient on this topic since it was last part of a conversation."""
        self.same_bodies: list[int] = []
        self.follow_ups: set[int] = set()
        """Replies, and mail about a live task. The rest is new mail."""
        self._pairs: dict[frozenset[str | None], list[int]] = defaultdict(list)
        self._heard: dict[tuple[str | None, str], int] = {}
        self._opened: set[tuple[str | None, str]] = set()
        self._runs: dict[tuple[str | None, str, str, str], list[int]] = {}
        self._same: dict[tuple[str | None, str, str, str], list[int]] = defaultdict(list)

    def add(self, hop: Hop) -> None:
        position, names = len(self.hops), (hop.topic, f"\n{hop.thread or hop.id}")
        self.hops.append(hop)
        self.routes[hop.sender].setdefault(hop.recipient, []).append(position)
        for positions in (
            self.sent[hop.sender],
            self.received[hop.recipient],
            self.between(hop),
            self.threads[hop.thread or hop.id],
        ):
            positions.append(position)
        self.with_id[hop.id] = position
        heard = max(self._heard.get((hop.sender, name), -1) for name in names)
        if heard < 0:
            self._opened.add((hop.sender, hop.topic))
        # First-generation mail has no reply headers: there, to take up another's subject is to reply.
        if hop.of_task or hop.in_reply_to or (hop.sender, hop.topic) not in self._opened:
            self.follow_ups.add(position)
        self._add_repeat(hop, position, heard)
        # "LGTM" in answer to five different requests is five different messages.
        self.same_bodies = self._same[hop.sender, hop.recipient, hop.body, self._occasion(hop, heard)]
        self.same_bodies.append(position)
        if not hop.auto and hop.sender != hop.recipient:
            for name in names:
                self._heard[hop.recipient, name] = position

    def at(self, positions: Iterable[int]) -> list[Hop]:
        return [self.hops[position] for position in positions]

    def route(self, sender: str | None, recipient: str | None) -> list[int]:
        return self.routes.get(sender, {}).get(recipient or "", [])

    def between(self, hop: Hop) -> list[int]:
        """Its route, and the way back."""
        return self._pairs[frozenset((hop.sender, hop.recipient))]

    def _occasion(self, hop: Hop, heard: int) -> str:
        """The words that it answers."""
        if hop.in_reply_to and hop.in_reply_to not in self.with_id:
            return hop.in_reply_to
        answered = max(heard, self.with_id.get(hop.in_reply_to or "", -1))
        parent = self.hops[answered]
        return f"{parent.topic}\n{parent.body}" if answered >= 0 and parent.sender != hop.sender else ""

    def _add_repeat(self, hop: Hop, position: int, heard: int) -> None:
        # Mail that names no sender could be from anyone, so only identical copies are taken for one sender's.
        key = (hop.sender, hop.recipient, hop.topic, "" if hop.sender else hop.body)
        run = self._runs.get(key, [])
        if run and heard > run[-1]:
            # To put one's own request again, word for word, ignores the answer.
            insists = len(hop.body) > BRIEF and hop.body == self.hops[run[-1]].body and run[0] not in self.follow_ups
            run = run if insists else []
        run.append(position)
        self.repeats = self._runs[key] = run
