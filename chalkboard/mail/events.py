"""Writing events, and picking out those that can be believed."""

from typing import TYPE_CHECKING

from chalkboard.base import clock, ids
from chalkboard.format import documents, layout
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy, Event
from chalkboard.rules import verdicts

if TYPE_CHECKING:
    from chalkboard.session import Session

RECEIPT, WITHDRAWAL, IMPORTANCE, LATE_READ = "receipt", "withdrawal", "importance", "read"
CONTACT_REQUEST, CONTACT_ACCEPTED = "contact_request", "contact_accepted"


def finished(session: "Session", kind: str, target: str, **fields: object) -> dict[str, str]:
    """A signed event as an operation carries it: `id`, `path` and `text`."""
    event_id, date = str(fields.pop("id", None) or ids.new_id()), clock.stamp()
    header = {"id": event_id, "kind": kind, "actor": session.address, "target": target, "date": date}
    text = session.signed(documents.dump(header | fields))
    return {"id": event_id, "path": layout.event_path(date, event_id), "text": text}


def is_genuine(index: Index, event: Event) -> bool:
    return verdicts.of_event(index, event).trust != verdicts.FORGED


def doubt(index: Index, event: Event) -> str | None:
    """Why an event that counts may still not be its actor's, as when its key awaits approval."""
    verdict = verdicts.of_event(index, event)
    return verdict.note if verdict.trust == verdicts.UNSIGNED else None


def genuine(index: Index, kind: str, target: str, actor: str | None) -> list[Event]:
    """What `actor` has done about `target`, in the hub's order."""
    found = index.events("target = ? AND +kind = ? AND actor = ?", (target, kind, actor))
    return [event for event in found if is_genuine(index, event)]


def withdrawal_of(index: Index, copy: Copy) -> Event | None:
    found = index.events(
        "target = ? AND +kind = ? AND actor = ? AND +recipient = ?",
        (copy.id, WITHDRAWAL, copy.sender, copy.recipient),
    )
    return next((event for event in found if is_genuine(index, event)), None)


def text(event: Event, key: str) -> str | None:
    value = event.fields.get(key)
    return value if isinstance(value, str) and value else None
