"""Seeing, delivering and dropping what is queued or came back."""

from typing import NamedTuple

from chalkboard.base import hints
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.text import count
from chalkboard.delivery.hub import Hub
from chalkboard.delivery.outbox import Entry
from chalkboard.index import follow
from chalkboard.operations import UnknownPayload
from chalkboard.operations.send import SendPayload


class OutboxItem(NamedTuple):
    id: str
    kind: str
    actor: str
    status: str  # queued or returned
    accepted: str
    to: list[str]
    subject: str
    reason: str | None


class Flushed(NamedTuple):
    delivered: int
    queued: int
    returned: int
    delay: TryLater | None


def _item(entry: Entry) -> OutboxItem:
    operation, reason = entry.operation, None
    payload = operation.payload
    if entry.refusal:
        reason = f"{entry.refusal['cause']} {entry.refusal['hint']}".strip()
    elif isinstance(payload, UnknownPayload):
        reason = "A later version of Chalkboard queued this, and only such a version can deliver it."
    elif entry.suspect:
        reason = "The hub rejected it. It comes back if the hub takes other mail but not this."
    return OutboxItem(
        payload.id if isinstance(payload, SendPayload) else operation.id,
        operation.kind,
        operation.actor,
        "returned" if entry.refusal else "queued",
        entry.accepted,
        payload.recipients if isinstance(payload, SendPayload) else [],
        getattr(payload, "subject", ""),
        reason,
    )


def _entries(hub: Hub, actor: str | None) -> list[Entry]:
    entries = hub.outbox.entries() + hub.outbox.returned()
    return [entry for entry in entries if actor in (None, entry.operation.actor) and not entry.operation.attended]


def items(hub: Hub, actor: str | None = None) -> list[OutboxItem]:
    return [_item(entry) for entry in _entries(hub, actor)]


def returned(hub: Hub, actor: str) -> list[OutboxItem]:
    return [
        _item(entry)
        for entry in hub.outbox.returned()
        if entry.operation.actor == actor and not entry.operation.attended
    ]


def _find(hub: Hub, actor: str, prefix: str) -> list[Entry]:
    found = [entry for entry in _entries(hub, actor) if prefix and _item(entry).id.startswith(prefix.lower())]
    if len({_item(entry).id for entry in found}) != 1:
        raise Refused(
            f"{'More than one' if found else 'No'} id of yours in the outbox starts with {prefix[:40]!r}.",
            f"`{hints.command('mail outbox')}` lists them; what is not there has been delivered.",
            code="ambiguous" if found else "not_found",
        )
    return found


def show(hub: Hub, actor: str, prefix: str) -> tuple[OutboxItem, str]:
    """An item with its body, so that mail which came back can be sent again."""
    entry = _find(hub, actor, prefix)[-1]
    payload = entry.operation.payload
    return _item(entry), payload.message.body if isinstance(payload, SendPayload) else ""


def drop(hub: Hub, actor: str, prefix: str) -> tuple[OutboxItem, bool]:
    """Forget an item. The flag says whether it is certain never to have reached the hub."""
    with hub.locked():
        entries = _find(hub, actor, prefix)
        certain = all(entry.refusal for entry in entries)
        if not certain:
            try:
                hub.refresh()
                certain = True
            except TryLater:
                pass
        for entry in entries:
            waiting = {commit.operation for commit in follow.overflow_commits(hub.index)}
            if not entry.refusal and (hub.index.has_operation(entry.operation.id) or entry.operation.id in waiting):
                hub.outbox.remove(entry)
                raise Refused(
                    "It is too late: that has reached the hub.", f"Try `{hints.command('mail withdraw ID')}`."
                )
            hub.outbox.drop(entry)
    return _item(entries[-1]), certain


def flush(hub: Hub) -> Flushed:
    """Deliver the outbox and fold overflow now."""
    before = hub.outbox.entries()
    try:
        delay = hub.sync(fold=True, now=True)
    except TryLater as error:
        delay = error
    queued = len(hub.outbox.names())
    came_back = sum(hub.outbox.came_back(entry) for entry in before)
    if queued and not delay and (any(map(hub.outbox.holds, before)) or hub.outbox.unreadable()):
        delay = TryLater(
            f"{count(queued, 'operation')} could not be delivered.", f"See `{hints.command('mail outbox')}`."
        )
    return Flushed(sum(not hub.outbox.holds(entry) for entry in before) - came_back, queued, came_back, delay)
