"""Recording the postmaster's decisions on the hub."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from chalkboard.base import ChalkboardError, Refused, addresses, clock
from chalkboard.format import EventKind, State, documents, layout
from chalkboard.index import Copy, Index
from chalkboard.mail import compose
from chalkboard.mail.draft import Draft, checked
from chalkboard.operations import Operation, Payload
from chalkboard.operations.postmaster import PostmasterMail, PostmasterPayload
from chalkboard.rules import verdicts
from chalkboard.session import Session, signing


class Decision(NamedTuple):
    """One commit. It is dropped if any of its events is already on the hub, so derived ids make it happen once."""

    subject: str
    events: Sequence[Mapping[str, object]]  # each with an id, a kind and a target
    mail: Draft | None = None  # takes the id of the first event
    copies: Sequence[Copy] = ()
    state: State = State.HELD  # what becomes of `copies`
    only_with_moves: bool = False
    after: tuple[EventKind, str | None] | None = None  # a kind of event, and the id that must still be the newest of it
    actor: str | None = None


def _operation(session: Session, decision: Decision) -> Operation[Payload]:
    session, date = session.acting_as(decision.actor) if decision.actor else session, clock.stamp()
    events, mail = {}, None
    for event in decision.events:
        # Its text is on the hub already or has been scanned, and no sender may be able to stop a sweep by its wording.
        text = documents.dump({**event, "actor": session.address, "date": date})
        events[str(event["id"])] = (
            layout.event_path(date, str(event["id"])),
            signing.signed_by(session, text, allow_secret=True),
        )
    if decision.mail:
        draft = checked(decision.mail._replace(allow_secret=True))
        nowhere = {"repository": None, "branch": None}  # whichever project the postmaster is run from
        sent = compose.payload(session, draft, next(iter(events)), extra=nowhere)
        mail = PostmasterMail(name=sent.name, text=sent.text, recipients=sent.recipients)
    payload = PostmasterPayload(
        subject=decision.subject,
        events=events,
        mail=mail,
        copies=[(copy.recipient, copy.key) for copy in decision.copies],
        state=decision.state,
        after=decision.after,
        only_with_moves=decision.only_with_moves,
    )
    return session.operation(payload)


def carry_out(session: Session, decisions: Sequence[Decision]) -> list[bool]:
    """Whether each made a commit. If one is refused or still queued, that is raised once the rest have been tried."""
    operations, failures = [], list[ChalkboardError]()
    for decision in decisions:
        try:
            operations.append(_operation(session, decision))
        except Refused as refusal:
            failures.append(refusal)
    outcomes = session.hub.submit(operations) if operations else []
    if failures := failures + [failure for outcome in outcomes if (failure := outcome.refusal or outcome.delay)]:
        raise failures[0]
    return [session.index.has_operation(operation.id) for operation in operations]


def is_own_mail(index: Index, copy: Copy) -> bool:
    """Whether a postmaster wrote this, which the `from` line alone does not show."""
    if copy.sender not in (addresses.POSTMASTER, addresses.HUMAN) or not index.events.with_id(copy.id):
        return False
    return bool(copy.signature) and verdicts.is_genuine(index, copy)


def lacks_signature(index: Index, copy: Copy) -> str | None:
    """Why policy holds this copy. A postmaster whose key awaits approval can still warn, but not speak for a person."""
    reason = verdicts.must_be_held(index, copy)
    return None if reason and copy.sender == addresses.POSTMASTER and is_own_mail(index, copy) else reason
