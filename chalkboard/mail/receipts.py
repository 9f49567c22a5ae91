"""Giving receipts. A receipt is an event: it wakes nobody and asks for nothing back."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import addresses, clock, ids
from chalkboard.base.errors import Refused
from chalkboard.base.hints import do
from chalkboard.format import subjects
from chalkboard.format.layout import EventKind, State
from chalkboard.index.tables import Copy
from chalkboard.mail import compose, mailbox, present, render, unread_report
from chalkboard.mail.draft import Draft, checked
from chalkboard.operations import Payload
from chalkboard.operations.receipt import ReceiptPayload
from chalkboard.operations.send import SendPayload
from chalkboard.rules import directory
from chalkboard.session import Session, signing
from chalkboard.session.view import View

NOTE_CHARACTERS = 500
_WORDS = {
    "acknowledged": "acknowledged {}",
    "already_acknowledged": "{} was already acknowledged",
    "not_required": "{} owes no receipt; it is marked read",
    "queued": "queued the receipt for {}",
}


class Receipt(NamedTuple):
    id: str  # of the message
    status: str  # acknowledged, already_acknowledged, not_required or queued
    warning: str | None = None


class Acknowledged(NamedTuple):
    receipts: list[Receipt]
    reason: str | None  # why some are queued

    def as_json(self) -> dict[str, object]:
        receipts = [{key: value for key, value in item._asdict().items() if value} for item in self.receipts]
        return {"receipts": receipts, **({"reason": self.reason} if self.reason else {})}

    def describe(self) -> str:
        lines = [_WORDS[receipt.status].format(receipt.id) for receipt in self.receipts]
        return "\n".join(lines + [f"Any later command delivers what is queued. {self.reason}"] * bool(self.reason))


def checked_note(note: str | None) -> str | None:
    note = (note or "").strip().encode(errors="replace").decode()
    if len(note) > NOTE_CHARACTERS:
        raise Refused(f"A note has at most {NOTE_CHARACTERS} characters.", "Send mail instead.", code="too_large")
    return note or None


def _as_mail(session: Session, copy: Copy, note: str | None) -> SendPayload:
    """A receipt in the only form that a first-generation sender can see. Raises Refused if it has no inbox."""
    sender = directory.resolve(session.index, addresses.parse(str(copy.sender)))
    directory.admit(session.index, session.address, sender)
    body = f"CONFIRMED. {note or ''}".rstrip() + "\n"
    draft = Draft([sender], subjects.of_receipt(copy.subject), body, quiet=True, in_reply_to=copy.id)
    return compose.payload(session, checked(draft), ids.new_id())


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


def _my_copies(session: Session, view: View, prefix: str) -> list[Copy]:
    copies = mailbox.find(session, prefix, view.offline)
    if mine := [copy for copy in copies if copy.recipient == view.team and not copy.problem]:
        return mine
    raise Refused(
        f"{copies[0].id} is not readable mail to {view.team}, and only a recipient can acknowledge it.",
        ("To see who has: " + do("mail status", copies[0].id)),
        code="not_recipient",
    )


def _plan(session: Session, copies: list[Copy], note: str | None) -> tuple[Receipt, Payload | None]:
    copy = copies[0]
    unread = [other for other in copies if other.state == State.UNREAD]
    if unread and present.is_locked(session, unread[0]):
        raise Refused(
            f"{copy.id} is sealed and does not open here, and a receipt would take it from a machine where it does.",
            ("Read it there. If none is left: " + do("mail discard", copy.id)),
            code="sealed",
        )
    mark = mailbox.read_mark(unread) if unread else None
    if not note and all(other.settled_by for other in copies):
        return Receipt(copy.id, "already_acknowledged"), mark
    if copy.legacy and not (copy.sender and (note or copy.owed)):
        warning = f"{copy.id} names no sender, so the note went to nobody." if note else None
        return Receipt(copy.id, "not_required", warning), mark
    if note and copy.is_sealed:
        raise Refused(
            f"{copy.id} is sealed, and a note would not be.",
            ("Leave the note out, or use " + do("mail reply", copy.id) + ", which seals it."),
        )
    receipt, warning = payload(session, copies, note), None
    if copy.legacy:
        try:
            receipt = receipt.replace(mail=_as_mail(session, copy, note))
        except Refused as refusal:
            warning = session.say(
                f"{copy.id} is settled, but {render.name(copy.sender)} could not be told. {refusal.cause}"
                " To tell someone: " + do("mail reply", copy.id, to="ADDRESS")
            )
    elif copy.state == State.WITHDRAWN:
        warning = f"{copy.id} has been withdrawn."
    return Receipt(copy.id, "acknowledged", warning), receipt


def ack(session: Session, prefixes: Sequence[str], note: str | None = None) -> Acknowledged:
    """Acknowledge each message and mark it read, in one push. If one id is wrong, nothing is done."""
    note = checked_note(note)
    view = session.look()
    found = [_my_copies(session, view, prefix) for prefix in prefixes]
    plans = [_plan(session, copies, note) for copies in {copies[0].id: copies for copies in found}.values()]
    operations = [session.operation(planned) for _, planned in plans if planned]
    outcomes = iter(session.hub.submit(operations) if operations else ())
    receipts, reason = [], None
    for receipt, planned in plans:
        outcome = next(outcomes) if planned else None
        if outcome and outcome.refusal:
            raise outcome.refusal
        if outcome and outcome.delay:
            reason = str(outcome.delay)
            receipt = receipt._replace(status="queued") if receipt.status == "acknowledged" else receipt
        receipts.append(receipt)
    unread_report.refresh_quietly(session)
    return Acknowledged(receipts, reason)
