"""A round trip through the hub to an address's daemon or listener. No model sees it."""

import time
from typing import NamedTuple

from chalkboard.base import TryLater, clock, do, ids
from chalkboard.delivery.watcher import Watcher
from chalkboard.format import EventKind
from chalkboard.operations import Operation, Payload
from chalkboard.operations.write import WritePayload
from chalkboard.rules import directory, hub_policy, mail_state, verdicts
from chalkboard.session import Session, signing

_CLOCK_SKEW = 300
_ANSWERS_AT_ONCE = 20
_POLL_SECONDS = 1.0


class RoundTrip(NamedTuple):
    id: str
    to: str
    seconds: float


def _operation(
    session: Session, event_id: str, kind: EventKind, target: str, recipient: str, **more: str
) -> Operation[Payload]:
    event = signing.event(session, kind, target, id=event_id, recipient=recipient, **more)
    subject = f"{kind.title()}: {session.address} -> {recipient}"
    return session.operation(WritePayload(subject=subject, files={event.path: event.text}), event_id)


def ping(session: Session, name: str, timeout: float) -> RoundTrip:
    """Raises TryLater if no answer comes in time."""
    session.hub.sync()
    address, ping_id, started = directory.resolve(session.index, name), ids.new_id(), time.monotonic()
    directory.admit(session.index, session.address, address)
    session.hub.decide(
        _operation(session, ping_id, EventKind.PING, ping_id, address, expires=clock.stamp(time.time() + timeout))
    )
    watcher = Watcher(session.hub, _POLL_SECONDS, session.address)
    if watcher.until(lambda: mail_state.genuine_events(session.index, ping_id, EventKind.PONG, address), timeout):
        return RoundTrip(ping_id, address, round(time.monotonic() - started, 3))
    raise watcher.offline or TryLater(
        f"{address} did not answer within {timeout:g} s: it runs no daemon or listener, or one that polls less often.",
        "Mail still reaches its inbox. " + do("mail daemon", "start") + " in its workspace starts one.",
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
        pings = index.events.unanswered_pings(session.address, self._start[1], clock.stamp(time.time() - _CLOCK_SKEW))
        # The id is derived, so a daemon and a listener that both answer make one commit.
        queued = {operation.id for operation in session.hub.outbox.queued(WritePayload)} if pings else set()
        owed = {
            pong_id: event
            for event in pings[-_ANSWERS_AT_ONCE:]
            if (pong_id := ids.derived_id("pong", event.id)) not in queued and verdicts.is_genuine(index, event)
        }
        if not owed or hub_policy.why_read_only(index):
            return []
        session.hub.submit(
            [_operation(session, key, EventKind.PONG, event.id, event.actor) for key, event in owed.items()]
        )
        return [event.actor for event in owed.values()]
