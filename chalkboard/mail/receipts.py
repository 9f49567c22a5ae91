"""Giving receipts. A receipt is an event: it wakes nobody and asks for nothing back."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import Refused, addresses, clock
from chalkboard.format import EventKind
from chalkboard.index import Copy
from chalkboard.operations.receipt import ReceiptPayload
from chalkboard.rules import directory
from chalkboard.session import Session, signing

NOTE_CHARACTERS = 500


class Receipt(NamedTuple):
    id: str  # of the message
    status: str  # acknowledged, already_acknowledged, not_required or queued
    warning: str | None = None


def checked_note(note: str | None) -> str | None:
    note = (note or "").strip().encode(errors="replace").decode()
    if len(note) > NOTE_CHARACTERS:
        raise Refused(f"A note has at most {NOTE_CHARACTERS} characters.", "Send mail instead.", code="too_large")
    return note or None


def payload(session: Session, copies: Sequence[Copy], note: str | None, event_id: str | None = None) -> ReceiptPayload:
    """The receipt for my copies of one message."""
    copy = copies[0]
    sender = (
        directory.canonical(session.index, copy.sender) if copy.sender and addresses.is_address(copy.sender) else None
    )
    event = signing.event(session, EventKind.RECEIPT, copy.id, id=event_id, recipient=sender, note=note)
    keys = [each.key for each in copies]
    return ReceiptPayload(
        target=copy.id, subject=copy.subject, to=sender, note=note, event=event, copies=keys, date=clock.stamp()
    )
