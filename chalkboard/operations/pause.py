from chalkboard.base import Refused, do
from chalkboard.format import Change, EventFile
from chalkboard.index import Index
from chalkboard.operations import Payload
from chalkboard.rules.pauses import Pause


class PausePayload(Payload):
    """Pause an address, or lift pauses."""

    may_be_lost = True
    goes_first = True

    address: str
    events: list[EventFile]
    reason: str = ""
    person: str | None = None
    date: str = ""
    lifts: list[str] | None = None  # the ids of the pauses that it ends

    @property
    def subject(self) -> str:
        return f"{'end of the pause' if self.lifts else 'pause'} of {self.address}"

    def as_pause(self, actor: str) -> Pause:
        return Pause(self.events[0].id, self.address, actor, self.person, self.reason, self.date)

    def is_lost(self, index: Index, actor: str) -> bool:
        return not all(index.events.with_id(event.id) for event in self.events)

    def apply(self, index: Index, actor: str) -> Change:
        from chalkboard.rules import pause_events

        if refusal := pause_events.why_not_pause(index, actor):
            raise refusal
        if any(index.events.with_id(event.id) for event in self.events):
            raise Refused("The hub already has an event with this one's id.", "See " + do("status") + ".", code="stale")
        files = {event.path: event.text.encode() for event in self.events}
        return Change(f"{'Unpause' if self.lifts else 'Pause'}: {actor} -> {self.address}", {**files})
