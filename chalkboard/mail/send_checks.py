"""What makes a conversation cheap: warnings and refusals before mail is accepted.

Every send comes through here, so each rule starts with an indexed query and loads more only if that finds something.
"""

import time
from collections.abc import Sequence

from chalkboard.base import Hint, Refused, addresses, clock, do
from chalkboard.format import State, documents, subjects
from chalkboard.mail.draft import Draft
from chalkboard.operations.send import SendPayload
from chalkboard.rules import directory, hub_policy, pauses
from chalkboard.session import Session, own_pause

_NAMED = 5
_IDLE_SECONDS = 7 * 86400


def review(session: Session, draft: Draft, batch: Sequence[SendPayload]) -> list[str]:
    """Warnings about a resolved draft, which follows `batch`. Raises Refused."""
    directory.require_active(session.index, sender := session.address)
    recipients = [*draft.to, *draft.cc, *draft.bcc]
    pauses.require_may_write(own_pause.current(session), sender, recipients)
    if draft.auto or subjects.is_receipt(draft.subject):
        return []
    _pace(session, draft, recipients, batch)
    warnings = [
        *_newer_unread(session, draft),
        *_receipts_owed(session, draft, recipients),
        *_idle(session, recipients),
    ]
    return [session.say(warning) for warning in warnings]


def was_just_said(session: Session, draft: Draft) -> bool:
    """Whether it has the words of my last message on its subject."""
    from chalkboard.mail import present

    about = subjects.topic(draft.subject)
    sent = (copy for copy in session.index.copies.sent(session.address, 100) if not copy.problem)
    last = [copy for copy in sent if copy.recipient in draft.to and subjects.topic(copy.subject) == about][:1]
    said = [subjects.fold(mail.body or "") for mail in present.with_bodies(session, last) if not mail.locked]
    return not draft.attachments and said == [subjects.fold(draft.body)]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + (" and more" if len(names) > _NAMED else "")


def _newer_unread(session: Session, draft: Draft) -> list[Hint]:
    newer = session.index.copies.unread_after(draft.in_reply_to, session.address) if draft.in_reply_to else []
    if not newer:
        return []
    from chalkboard.mail import mailbox, render

    marked = mailbox.queued_marks(session)
    named = [f"{copy.id} from {render.name(copy.sender)}" for copy in newer if copy.key not in marked]
    see = do("mail thread", str(draft.in_reply_to))
    return [f"Newer mail in this thread is unread: {_listed(named)}. To see it: " + see] if named else []


def _receipts_owed(session: Session, draft: Draft, recipients: list[str]) -> list[Hint]:
    index = session.index
    if draft.in_reply_to or not index.copies.unsettled_by(session.address, only_read=True, limit=1):
        return []
    from chalkboard.mail import mailbox

    owed = [copy.id for copy in mailbox.owed(session, _NAMED + 1) if {copy.sender} != set(recipients)]
    if not owed:
        return []
    cause = f"You owe a receipt for {_listed(owed)}."
    hint = "Reply, or run " + do("mail ack", *owed[:_NAMED])
    # No rule of manners may keep an agent from reaching a person.
    if str(hub_policy.section(index, "receipts").get("when_owed")).lower() == "refuse" and recipients != [
        addresses.HUMAN
    ]:
        raise Refused(f"{cause} This hub wants receipts before new mail.", hint, code="receipts_owed")
    return [f"{cause} " + hint]


def _idle(session: Session, recipients: list[str]) -> list[Hint]:
    now, idle = time.time(), []
    for address in recipients:
        if address not in (addresses.HUMAN, session.address):
            since = directory.idle_since(session.index, address, now - _IDLE_SECONDS)
            idle += [f"{address} for {clock.span(now - since)}"] if since is not None else []
    advice = "This may not be read soon; " + do("who") + " shows who is active."
    return [f"The hub has seen nothing from {_listed(idle)}. " + advice] if idle else []


def _pace(session: Session, draft: Draft, recipients: list[str], batch: Sequence[SendPayload]) -> None:
    rules = hub_policy.section(session.index, "pacing")
    if not rules or draft.supersedes:
        return
    pending = [*session.queued(SendPayload), *batch]
    if draft.in_reply_to and documents.flag(rules.get("one_reply")):
        _require_first_reply(session, draft.in_reply_to, pending)
    most = str(rules.get("max_unanswered", ""))
    if most.isdecimal() and (limit := int(most[:9])) and (not draft.in_reply_to if draft.ack is None else draft.ack):
        _require_room(session, [name for name in recipients if name != addresses.HUMAN], limit, pending)


def _require_first_reply(session: Session, parent: str, pending: list[SendPayload]) -> None:
    earlier = [
        copy.id for copy in session.index.copies.replies_to(parent, session.address) if copy.state != State.WITHDRAWN
    ]
    earlier += [sent.id for sent in pending if sent.message.in_reply_to == parent]
    if earlier:
        raise Refused(
            f"You have answered {parent} with {earlier[0]}, and this hub allows one reply to a message.",
            "To correct it: " + do("mail send", "TO", "SUBJECT", supersedes=earlier[0]),
            code="pacing",
        )


def _require_room(session: Session, recipients: list[str], limit: int, pending: list[SendPayload]) -> None:
    from chalkboard.mail import tracking

    waiting = {(copy.id, copy.recipient) for copy in tracking.awaited(session)}
    waiting |= {(sent.id, name) for sent in pending if sent.message.ack for name in sent.recipients}
    for peer in recipients:
        if len(unanswered := sorted(message_id for message_id, name in waiting if name == peer)) >= limit:
            raise Refused(
                f"{peer} has yet to answer {_listed(unanswered)}, and this hub allows {limit} unanswered a peer.",
                "Wait, or supersede or withdraw one of them: " + do("mail list", awaiting=True),
                code="pacing",
            )
