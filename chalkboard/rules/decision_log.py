"""The decisions that stand. They are events about no message, so pruning leaves them."""

from typing import NamedTuple

from chalkboard.base import addresses, limits, one_line
from chalkboard.format import EventKind
from chalkboard.index import Event, Index
from chalkboard.rules import verdicts


class TeamDecision(NamedTuple):
    """The text is its author's."""

    id: str
    author: str
    date: str
    text: str
    thread: str | None = None

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in self._asdict().items() if value}

    def describe(self, width: int = limits.NOTE_CHARACTERS) -> str:
        return f"{self.id} {self.date[:10]} {self.author} > {one_line(self.text, width)}"


def of_event(event: Event) -> TeamDecision:
    text = (event.text("text") or "")[: limits.NOTE_CHARACTERS]
    return TeamDecision(event.id, event.actor, one_line(event.date, 20), text, event.text("thread"))


def standing(index: Index) -> list[TeamDecision]:
    """Newest first. Only what is at least as well proven replaces a decision."""
    found: dict[str, Event] = {}
    for event in index.events.every(EventKind.DECISION):
        if addresses.is_address(event.actor) and verdicts.is_genuine(index, event):
            old = found.get(event.text("replaces") or "")
            if old and verdicts.of(index, event).is_as_good_as(verdicts.of(index, old)):
                del found[old.id]
            found[event.id] = event
    return [*map(of_event, reversed(found.values()))]
