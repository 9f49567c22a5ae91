"""Seeing, dropping and resending what is queued or came back."""

from contextlib import suppress
from typing import NamedTuple

from chalkboard.base import Hint, Refused, TryLater, count, do, ids, one_line
from chalkboard.delivery import losses
from chalkboard.delivery.outbox import Entry, Outbox
from chalkboard.operations import UnknownPayload
from chalkboard.operations.send import SendPayload
from chalkboard.session import Session


class OutboxItem(NamedTuple):
    id: str
    kind: str
    actor: str
    status: str  # queued or returned
    accepted: str
    to: list[str]
    subject: str
    reason: str | None

    def describe(self) -> str:
        what = f"{self.actor} -> {', '.join(self.to[:8])}" if self.to else f"{self.actor}: {self.kind}"
        what += f" > {one_line(self.subject, 120)}" if self.subject else ""
        line = f"{self.id} {self.status} {self.accepted} {what}"
        return line + (f"\n  {one_line(self.reason)}" if self.reason else "")


def _item(session: Session, entry: Entry) -> OutboxItem:
    operation, reason = entry.operation, None
    payload = operation.payload
    if entry.refusal:
        reason = str(entry.refusal.worded(session.say))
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


def _entries(session: Session, actor: str | None) -> list[Entry]:
    entries = session.hub.outbox.entries() + session.hub.outbox.returned()
    return [entry for entry in entries if actor in (None, entry.operation.actor) and not entry.operation.attended]


def items(session: Session, *, everyone: bool = False) -> list[OutboxItem]:
    return [_item(session, entry) for entry in _entries(session, None if everyone else session.address)]


def elsewhere(session: Session) -> list[tuple[str, Hint]]:
    """What this machine has queued for other hubs, one of which may be this hub's old address; each with its cure."""
    here = session.hub.folder
    cure = "Run " + do("mail flush", hub="THAT") + ", or if it has moved: " + do("hub move", "URL", hub="THAT") + "."
    queues = {folder: len(Outbox(folder).names()) for folder in sorted(here.parent.glob("*/")) if folder != here}
    return [
        (f"{count(queued, 'operation')} queued for another hub, in {folder}", cure)
        for folder, queued in queues.items()
        if queued
    ]


def remark_on_elsewhere(session: Session) -> bool:
    found = elsewhere(session)
    session.remark(*(f"{what}. " + cure for what, cure in found))
    return bool(found)


def returned(session: Session) -> list[OutboxItem]:
    mine = (entry for entry in session.hub.outbox.returned() if entry.operation.actor == session.address)
    return [_item(session, entry) for entry in mine if not entry.operation.attended]


def require_not_returned(session: Session, prefix: str) -> None:
    for item in returned(session):
        if prefix and item.id.startswith(prefix.lower()):
            hint = "See " + do("mail outbox", item.id) + "."
            raise Refused(f"{item.id} came back undelivered. {item.reason}", hint, code="returned") from None


def _find(session: Session, prefix: str) -> list[Entry]:
    mine = [(_item(session, entry).id, entry) for entry in _entries(session, session.address)]
    found = [(item_id, entry) for item_id, entry in mine if prefix and item_id.startswith(prefix.lower())]
    if len(dict(found)) != 1:
        raise Refused(
            f"{'More than one' if found else 'No'} id of yours in the outbox starts with {prefix[:40]!r}.",
            do("mail outbox") + " lists them; what is not there has been delivered.",
            code="ambiguous" if found else "not_found",
        )
    return [entry for _, entry in found]


def show(session: Session, prefix: str) -> tuple[OutboxItem, str]:
    """An item with its body, so that mail which came back can be sent again."""
    entry = _find(session, prefix)[-1]
    payload = entry.operation.payload
    return _item(session, entry), payload.message.body if isinstance(payload, SendPayload) else ""


def resend(session: Session, prefix: str) -> tuple[OutboxItem, TryLater | None]:
    """Queue again, byte for byte, what the hub has lost. Gives the reason if it is only queued."""
    hub = session.hub
    with hub.locked():
        entry = _find(session, prefix)[-1]
        item, payload = _item(session, entry), entry.operation.payload
        if not entry.refusal:
            raise Refused(f"{item.id} is still queued.", "To deliver it now: " + do("mail flush"))
        if entry.refusal.code != losses.LOST:
            hint = "Put that right and send it anew. For its text: " + do("mail outbox", item.id)
            raise Refused(f"{item.id} was refused, not lost. {entry.refusal.cause}", hint)
        # A purge leaves the record of the operation and of its key, and either would make this count as done.
        if isinstance(payload, SendPayload) and payload.key and hub.index.document(payload.key.path):
            payload = payload.replace(key=None)
        queued = hub.accept([entry.operation._replace(id=ids.new_id(), payload=payload)])
        hub.outbox.forget_return(entry)
    (outcome,) = hub.deliver(queued)
    if outcome.refusal:
        hub.outbox.send_back(entry, entry.refusal)  # it may be the last copy
        raise outcome.refusal
    return item._replace(status="queued" if outcome.delay else "sent", reason=None), outcome.delay


def drop(session: Session, prefix: str) -> tuple[OutboxItem, bool]:
    """Forget an item. The flag says whether it is certain never to have reached the hub."""
    from chalkboard.delivery import fetching

    hub = session.hub
    with hub.locked():
        entries = _find(session, prefix)
        certain = all(entry.refusal for entry in entries)
        if not certain:
            with suppress(TryLater):
                fetching.refresh(hub)
                certain = True
        for entry in entries:
            waiting = {commit.operation for commit in hub.index.overflow_commits()}
            if not entry.refusal and (hub.index.has_operation(entry.operation.id) or entry.operation.id in waiting):
                hub.outbox.finish(entry)
                raise Refused("It is too late: that has reached the hub.", "Try " + do("mail withdraw", "ID") + ".")
            hub.outbox.drop(entry)
    return _item(session, entries[-1]), certain
