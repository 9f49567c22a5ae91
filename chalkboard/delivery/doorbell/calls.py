"""Short visits to the doorbell: ringing it, and asking who is there."""

import queue
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from chalkboard.base import TryLater, addresses
from chalkboard.delivery.doorbell import Doorbell, RollCall, wire
from chalkboard.delivery.hub import Hub
from chalkboard.format import Commit, EventKind, documents, layout
from chalkboard.index import Event, Index, pause_rows
from chalkboard.rules import pauses

if TYPE_CHECKING:
    from nats.aio.client import Client

Result = TypeVar("Result")

PATIENCE = 2.0
ROLL_CALL_SECONDS = 0.25


def _visit(server: Doorbell, errand: Callable[["Client"], Awaitable[Result]], patience: float) -> Result:
    """In a thread of its own: the caller may be inside an event loop, and looking up a name has no deadline."""
    wire.require_usable(server)
    import asyncio

    import nats.aio.client  # noqa: F401 (loaded before the clock starts)

    outcomes: queue.SimpleQueue[Result | TryLater] = queue.SimpleQueue()

    async def visit() -> None:
        try:
            async with asyncio.timeout(patience), wire.connection(server) as client:
                outcomes.put(await errand(client))
        except TryLater as error:
            outcomes.put(error)
        except TimeoutError:
            pass

    visitor = threading.Thread(target=lambda: asyncio.run(visit()), name="doorbell-call", daemon=True)
    visitor.start()
    visitor.join(patience)
    outcome = wire.unreachable(server, f"no answer in {patience:g} s") if outcomes.empty() else outcomes.get()
    if isinstance(outcome, TryLater):
        raise outcome
    return outcome


def _moved_by_pause(index: Index, event: Event) -> list[str]:
    """Whom it stops or frees, or brings mail that was withheld."""
    if event.kind == EventKind.RELEASE:
        keys = documents.strings(event.fields.get("withheld"))
        return [copy.recipient for key in keys for copy in index.copies.with_key(key)]
    pause = pause_rows.with_id(index, event.target if event.kind == EventKind.UNPAUSE else event.id)
    return pauses.covered(index, pause) if pause else []


def concerned(hub: Hub, commits: Sequence[Commit]) -> set[str]:
    """Whose mail `commits` change, and who is named by their events or sent the mail that those are about."""
    found: set[str] = set()
    for commit in commits:
        for path in commit.change.files:
            if (place := layout.place_of(path)) and place.recipient != commit.actor:
                found.add(place.recipient)
            elif event := hub.index.events.with_id(path.rpartition("/")[2].removesuffix(".yaml")):
                copy = hub.index.copies.first(event.target)
                found |= {event.recipient, (copy and copy.sender) or ""} - {"", event.actor}
                found.update(_moved_by_pause(hub.index, event))
    return found


def ring(server: Doorbell, hub: Hub, commits: Sequence[Commit]) -> None:
    async def publish(client: "Client") -> None:
        for address in recipients:
            await client.publish(wire.ring_subject(hub, address))
        await client.flush()

    if recipients := concerned(hub, commits):
        _visit(server, publish, PATIENCE)


def roll_call(server: Doorbell, hub: Hub) -> RollCall:
    import asyncio

    async def ask(client: "Client") -> set[bytes]:
        inbox = client.new_inbox()
        subscription = await client.subscribe(inbox)
        asked = time.monotonic()
        await client.publish(wire.roll_call_subject(hub), reply=inbox)
        await client.flush()
        # Nobody knows how many will answer. Allow them a round trip like ours, and some time to wake.
        await asyncio.sleep(min(2 * (time.monotonic() - asked), 1) + ROLL_CALL_SECONDS)
        return {(await subscription.next_msg()).data for _ in range(subscription.pending_msgs)}

    answers = _visit(server, ask, PATIENCE + 1 + ROLL_CALL_SECONDS)
    names = {wire.token(hub, name).encode(): name for name in (*hub.index.inboxes(), addresses.HUMAN)}
    reports = [report for answer in answers for report in wire.decode_reports(answer, names)]
    return RollCall({names[answer] for answer in answers if answer in names}, reports)
