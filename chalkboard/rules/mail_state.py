"""Whether a message still stands, and what has been said back. Every reader asks these, and no other code decides."""

from chalkboard.base import clock
from chalkboard.format import EventKind
from chalkboard.index import Copy, Event, Index
from chalkboard.rules import verdicts


def is_expired(copy: Copy) -> bool:
    return bool(copy.expires and copy.expires < clock.stamp())


def superseded_by(index: Index, copy: Copy) -> str | None:
    """The id of the message that replaces it for this recipient, which must be at least as well proven."""
    successors = index.copies.successors(copy)
    return next((new.id for new in successors if verdicts.of(index, new).is_as_good_as(verdicts.of(index, copy))), None)


def is_current(index: Index, copy: Copy) -> bool:
    return not is_expired(copy) and not superseded_by(index, copy)


def is_owed(index: Index, copy: Copy) -> bool:
    """Whether its recipient owes a receipt."""
    return bool(copy.owed) and copy.is_delivered and is_current(index, copy) and not index.copies.was_handed_over(copy)


def is_worth_announcing(index: Index, copy: Copy) -> bool:
    return not copy.quiet and is_current(index, copy)


def held_for(index: Index, recipient: str) -> list[Copy]:
    """What it must be told is held, the latest to be held first."""
    held = (copy for copy in index.copies.held(recipient) if not copy.problem and is_current(index, copy))
    return sorted(held, key=lambda copy: (copy.moved or 0, copy.date, copy.name), reverse=True)


def replies(index: Index, message_id: str, sender: str | None = None) -> list[Copy]:
    """Those that count as an answer: readable, not taken back, and not forged."""
    found = index.copies.replies_to(message_id, sender)
    return [copy for copy in found if copy.is_delivered and not copy.problem and verdicts.is_genuine(index, copy)]


def genuine_events(index: Index, target: str, kind: EventKind, actor: str | None = None) -> list[Event]:
    return [event for event in index.events.about(target, kind, actor) if verdicts.is_genuine(index, event)]


def withdrawal_of(index: Index, copy: Copy) -> Event | None:
    found = genuine_events(index, copy.id, EventKind.WITHDRAWAL, copy.sender or "")
    return next((event for event in found if event.recipient == copy.recipient), None)
