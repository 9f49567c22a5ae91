"""A round trip through the hub to an address's daemon or listener. No model sees it."""

import time
from typing import NamedTuple

from chalkboard.base import clock, hints, ids
from chalkboard.base.errors import TryLater
from chalkboard.format import documents, layout
from chalkboard.format.changes import Operation
from chalkboard.index.tables import Event
from chalkboard.listening import waiting
from chalkboard.rules import directory, hub_policy, verdicts
from chalkboard.session import Session

_CLOCK_SKEW = 300
_ANSWERS_AT_ONCE = 20
_POLL_SECONDS = 1.0


class RoundTrip(NamedTuple):
    id: str
    to: str
    seconds: float


def _operation(session: Session, event_id: str, kind: str, target: str, recipient: str, **more: str) -> Operation:
    date, actor = clock.stamp(), session.address
    event = {"id": event_id, "kind": kind, "actor": actor, "target": target, "recipient": recipient, "date": date}
    files = {layout.event_path(date, event_id): session.signed(documents.dump(event | more))}
    return Operation(event_id, "write", actor, {"subject": f"{kind.title()}: {actor} -> {recipient}", "files": files})


def _genuine(session: Session, event: Event) -> bool:
    return verdicts.of_event(session.index, event).trust != verdicts.FORGED


def ping(session: Session, name: str, timeout: float) -> RoundTrip:
    """Raises TryLater if no answer comes in time."""
    session.hub.sync()
    address, ping_id, started = directory.resolve(session.index, name), ids.new_id(), time.monotonic()
    directory.admit(session.index, session.address, address)
    session.hub.decide(
        _operation(session, ping_id, "ping", ping_id, address, expires=clock.stamp(time.time() + timeout))
    )

    def answered() -> float | None:
        pongs = session.index.events("target = ? AND kind = 'pong' AND actor = ?", (ping_id, address))
        return time.monotonic() if any(_genuine(session, pong) for pong in pongs) else None

    ended, offline = waiting.until(session, answered, timeout, interval=_POLL_SECONDS)
    if ended:
        return RoundTrip(ping_id, address, round(ended - started, 3))
    raise offline or TryLater(
        f"{address} did not answer within {timeout:g} s: it runs no daemon or listener, or one that polls less often.",
        f"Mail still reaches its inbox. `{hints.command('mail daemon start')}` in its workspace starts one.",
        code="no_answer",
    )


class Responder:
    """Answers the pings that come while it lives, whatever their dates, and earlier ones that are still awaited."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._start: tuple[str, int] | None = None

    def answer(self) -> list[str]:
        """Call this when the index has moved. Gives who was answered."""
        session, index = self.session, self.session.index
        if not self._start or self._start[0] != index.epoch:
            self._start = (index.epoch, index.last_seq)
        unanswered = """recipient = ?1 AND kind = 'ping' AND (seq > ?2 OR json_extract(raw_fields, '$.expires') > ?3)
            AND NOT EXISTS (SELECT 1 FROM events e WHERE e.target = events.id AND e.kind = 'pong' AND e.actor = ?1)"""
        pings = index.events(unanswered, (session.address, self._start[1], clock.stamp(time.time() - _CLOCK_SKEW)))
        # The id is derived, so a daemon and a listener that both answer make one commit.
        queued = {entry.operation.id for entry in session.hub.outbox.entries("write")} if pings else set()
        owed = {
            pong_id: event
            for event in pings[-_ANSWERS_AT_ONCE:]
            if (pong_id := ids.derived_id("pong", event.id)) not in queued and _genuine(session, event)
        }
        if not owed or hub_policy.why_read_only(index):
            return []
        session.hub.submit([_operation(session, key, "pong", event.id, event.actor) for key, event in owed.items()])
        return [event.actor for event in owed.values()]
