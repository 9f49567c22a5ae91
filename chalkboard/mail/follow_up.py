"""Drafts that act on earlier mail: a reply, a correction, and a receipt in the form `Receipt: SUBJECT`."""

import re
from typing import NamedTuple

from chalkboard.base import ids
from chalkboard.format import State, subjects
from chalkboard.index import Copy
from chalkboard.mail import mailbox, outgoing, receipts
from chalkboard.mail.draft import Draft
from chalkboard.operations import Payload
from chalkboard.operations.receipt import ReceiptPayload
from chalkboard.rules import directory
from chalkboard.session import Session

_SETTLED_SEARCHED = 200


class FollowUp(NamedTuple):
    draft: Draft
    then: list[Payload]  # these travel behind the message
    instead: ReceiptPayload | None = None  # a receipt that takes its place


def prepare(session: Session, draft: Draft, message_id: str) -> FollowUp:
    """For a checked draft. Raises Refused."""
    then: list[Payload] = []
    if draft.supersedes:
        own = outgoing.find(session, draft.supersedes, "supersede it")
        draft = draft._replace(supersedes=own.id, thread=draft.thread or ids.as_id(own.thread))
        # Those who have not read the old message never need to.
        then.append(outgoing.withdrawal(session, own, own.recipients, message_id))
    elif not draft.in_reply_to and (copy := _receipted(session, draft, message_id)):
        if _fits_a_receipt(draft, copy):
            note = None if re.fullmatch(r"(?i)\s*confirmed\W*", draft.body) else receipts.checked_note(draft.body)
            return FollowUp(draft, [], receipts.payload(session, [copy], note, message_id))
        draft = draft._replace(in_reply_to=copy.id)
    if parents := session.index.copies.with_id(draft.in_reply_to):
        draft = draft._replace(thread=draft.thread or ids.as_id(parents[0].thread))
        mine = [copy for copy in parents if copy.recipient == session.address and not copy.problem]
        if unmarked := [copy for copy in mine if copy.state != State.READ]:
            then.append(mailbox.read_mark(unmarked))
    return FollowUp(draft, then)


def _receipted(session: Session, draft: Draft, receipt_id: str) -> Copy | None:
    """The message from the draft's recipient that has this subject; first one that was read and still owes."""
    index, wanted = session.index, subjects.receipted(draft.subject)
    if len(draft.to) != 1:
        return None
    sender, me = directory.canonical(index, draft.to[0]), session.address
    candidates = sorted(index.copies.unsettled_by(me), key=lambda copy: (copy.state == State.UNREAD, copy.n))
    candidates += index.copies.received(me, _SETTLED_SEARCHED)
    matches = [
        copy
        for copy in candidates
        if copy.sender and subjects.fold(copy.subject) == wanted and directory.canonical(index, copy.sender) == sender
    ]
    # A repeat under an idempotency key must not settle a second message with the same subject.
    repeated = event.target if (event := index.events.with_id(receipt_id)) else None
    answered = mailbox.queued_answers(session)
    return min(matches, key=lambda copy: (copy.id != repeated, copy.id in answered), default=None)


def _fits_a_receipt(draft: Draft, copy: Copy) -> bool:
    """Whether an event can say all that the draft does, to a sender who would see it."""
    # A first-generation sender sees only mail, but a receipt for a receipt must end the exchange.
    if copy.legacy and not subjects.is_receipt(copy.subject):
        return False
    extras = draft.cc or draft.bcc or draft.attachments or draft.seal or copy.is_sealed
    return not extras and len(draft.body.strip()) <= receipts.NOTE_CHARACTERS
