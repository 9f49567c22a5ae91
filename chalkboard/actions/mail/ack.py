from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import Refused, addresses, do, ids
from chalkboard.delivery.hub import Outcome
from chalkboard.format import State, subjects
from chalkboard.index import Copy
from chalkboard.mail import compose, mailbox, present, render, unread_report
from chalkboard.mail.draft import Draft, checked
from chalkboard.mail.receipts import Receipt, checked_note, payload
from chalkboard.operations import Payload
from chalkboard.operations.receipt import ReceiptPayload
from chalkboard.operations.send import SendPayload
from chalkboard.rules import directory
from chalkboard.session import Session, View

_WORDS = {
    "acknowledged": "acknowledged {}",
    "already_acknowledged": "{} was already acknowledged",
    "not_required": "{} owes no receipt; it is marked read",
    "queued": "queued the receipt for {}",
}


class AckMail(Action[list[Receipt]], command="mail ack", sandboxed=Sandboxed.QUEUES):
    """Give a receipt, which says "seen", not "accepted". It wakes nobody and needs no answer."""

    message_ids: Annotated[Sequence[str], argument("ID...")]
    note: Annotated[str | None, Input("Up to 500 characters that the sender is shown once.", "TEXT")] = None

    def run(self, session: Session) -> Answer[list[Receipt]]:
        note, view = checked_note(self.note), session.look()
        found = [_my_copies(session, view, prefix) for prefix in self.message_ids]
        plans = [_plan(session, copies, note) for copies in {copies[0].id: copies for copies in found}.values()]
        operations = [session.operation(planned) for _, planned in plans if planned]
        entries = session.hub.accept(operations) if operations else []
        # A hub that has just failed to answer is not made to time out twice.
        outcomes = iter(
            [Outcome(delay=view.offline)] * len(entries) if view.offline else session.hub.deliver_soon(entries)
        )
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
        session.warn(*(receipt.warning for receipt in receipts if receipt.warning))
        listed = [{key: value for key, value in item._asdict().items() if value} for item in receipts]
        lines = [_WORDS[receipt.status].format(receipt.id) for receipt in receipts]
        lines += [f"Any later command delivers what is queued. {reason}"] if reason else []
        return Answer(receipts, {"receipts": listed, **({"reason": reason} if reason else {})}, "\n".join(lines))

    def run_on_several(self, session: Session) -> Answer[list[Receipt]]:
        from chalkboard.actions import several_hubs
        from chalkboard.session import covering

        covered = covering.sessions(session)
        found = [several_hubs.hub_of(covered, prefix, "mail") for prefix in self.message_ids]
        wanted = {each: [prefix for hub, prefix in found if hub is each] for each, _ in found}
        parts = [(each, several_hubs.at(each, self.replace(message_ids=own).run)) for each, own in wanted.items()]
        fields = covering.merged([(each, done.json) for each, done in parts])
        fields.pop("hub_name", None)
        receipts = [receipt for _, done in parts for receipt in done.value]
        return Answer(receipts, fields, "\n".join(done.text for _, done in parts))


def _my_copies(session: Session, view: View, prefix: str) -> list[Copy]:
    copies = mailbox.find(session, prefix, view.offline)
    if mine := [copy for copy in copies if copy.recipient == view.team and not copy.problem]:
        return mine
    raise Refused(
        f"{copies[0].id} is not readable mail to {view.team}, and only a recipient can acknowledge it.",
        "To see who has: " + do("mail status", copies[0].id),
        code="not_recipient",
    )


def _plan(session: Session, copies: list[Copy], note: str | None) -> tuple[Receipt, Payload | None]:
    copy = copies[0]
    unread = [other for other in copies if other.state == State.UNREAD]
    if unread and present.is_locked(session, unread[0]):
        raise Refused(
            f"{copy.id} is sealed and does not open here, and a receipt would take it from a machine where it does.",
            "Read it there. If none is left: " + do("mail discard", copy.id),
            code="sealed",
        )
    mark = mailbox.read_mark(unread) if unread else None
    lingers = any(each.target == copy.id for each in session.queued(ReceiptPayload)) and session.hub.lingering()
    if not note and (lingers or all(other.settled_by for other in copies)):
        return Receipt(copy.id, "already_acknowledged"), mark
    if copy.legacy and not (copy.sender and (note or copy.owed)):
        warning = f"{copy.id} names no sender, so the note went to nobody." if note else None
        return Receipt(copy.id, "not_required", warning), mark
    if note and copy.is_sealed:
        raise Refused(
            f"{copy.id} is sealed, and a note would not be.",
            "Leave the note out, or use " + do("mail reply", copy.id) + ", which seals it.",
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


def _as_mail(session: Session, copy: Copy, note: str | None) -> SendPayload:
    """A receipt in the only form that a first-generation sender can see. Raises Refused if it has no inbox."""
    sender = directory.resolve(session.index, addresses.parse(str(copy.sender)))
    directory.admit(session.index, session.address, sender)
    body = f"CONFIRMED. {note or ''}".rstrip() + "\n"
    draft = Draft([sender], subjects.of_receipt(copy.subject), body, quiet=True, in_reply_to=copy.id)
    return compose.payload(session, checked(draft), ids.new_id())
