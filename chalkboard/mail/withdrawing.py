"""What only a sender may do to mail that has left: take it back, or change its importance."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import addresses
from chalkboard.base.errors import Refused
from chalkboard.base.hints import Wording, do
from chalkboard.format.layout import EventKind, State
from chalkboard.mail import outgoing, render
from chalkboard.mail.outgoing import Own
from chalkboard.operations.importance import ImportancePayload
from chalkboard.operations.withdraw import WithdrawPayload
from chalkboard.rules import directory
from chalkboard.session import Session, signing

_WORDS = {
    "withdrawn": "withdrawn",
    "already_withdrawn": "already withdrawn",
    "too_late": "too late, it has been read",
    "queued": "queued",
}


class Withdrawal(NamedTuple):
    id: str
    recipients: dict[str, str]  # withdrawn, already_withdrawn, too_late or queued
    reason: str | None  # why it is queued

    def as_json(self) -> dict[str, object]:
        listed = [{"recipient": name, "result": result} for name, result in self.recipients.items()]
        return {"id": self.id, "recipients": listed, **({"reason": self.reason} if self.reason else {})}

    def describe(self, say: Wording) -> str:
        lines = [f"{render.name(name)}: {_WORDS[result]}" for name, result in self.recipients.items()]
        status = say(do("mail status", self.id))
        if "withdrawn" in self.recipients.values():
            lines.append(
                "Withdrawn means removed before any read was recorded. It may still have been seen, and history keeps "
                f"the text. A read that is recorded later shows in {status}."
            )
        if "too_late" in self.recipients.values():
            lines.append(say("To correct it: " + do("mail send", "TO", "SUBJECT", supersedes=self.id)))
        if self.reason:
            lines.append(f"Nothing is withdrawn until a later command reaches the hub; see {status}. {self.reason}")
        return "\n".join(lines)


class Revision(NamedTuple):
    id: str
    importance: str
    revision: int
    status: str  # changed or queued
    reason: str | None

    def as_json(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if value is not None}

    def describe(self) -> str:
        if self.reason:
            return f"queued: {self.id} becomes {self.importance} when a later command reaches the hub. {self.reason}"
        return f"{self.id} is now {self.importance}, at revision {self.revision}"


def payload(session: Session, own: Own, recipients: Sequence[str], superseded_by: str | None = None) -> WithdrawPayload:
    finished = {
        name: signing.event(session, EventKind.WITHDRAWAL, own.id, recipient=name, superseded_by=superseded_by)
        for name in recipients
    }
    return WithdrawPayload(target=own.id, subject=own.subject, events=finished, superseded_by=superseded_by)


def withdraw(session: Session, prefix: str, to: str | Sequence[str] = ()) -> Withdrawal:
    """Take a message back from `to`, or from everyone. The order of the hub's commits decides who was first."""
    index = session.index
    session.look()
    own = outgoing.find(session, prefix, "withdraw it")
    typed = [name for item in ([to] if isinstance(to, str) else to) for name in addresses.split(item)]
    if to and not typed:
        raise Refused("The list of recipients names nobody.", "Leave it out to withdraw the message from everyone.")
    chosen = list(dict.fromkeys(directory.canonical(index, addresses.parse(name)) for name in typed)) or own.recipients
    if strangers := [name for name in chosen if name not in own.recipients]:
        raise Refused(
            f"{own.id} did not go to {strangers[0]}, so nothing was withdrawn.",
            (do("mail status", own.id) + " lists its recipients."),
            code="not_recipient",
        )
    planned = payload(session, own, chosen)
    delay = session.submit(planned)
    copies = {copy.recipient: copy for copy in index.copies.with_id(own.id, sender=session.address)}
    landed = {event.id for event in index.events.about(own.id)}

    def result(name: str) -> str:
        copy = copies.get(name)
        if planned.events[name].id in landed:
            return "withdrawn"
        if copy and copy.state in (State.WITHDRAWN, State.DELETED):
            return "already_withdrawn"
        if copy and (copy.state == State.READ or copy.settled_by):
            return "too_late"
        if not delay:
            raise Refused(f"{own.id} never reached the hub.", ("See " + do("mail outbox") + "."), code="not_found")
        return "queued"

    results = {name: result(name) for name in chosen}
    return Withdrawal(own.id, results, str(delay) if "queued" in results.values() else None)


def set_importance(session: Session, prefix: str, level: str, expected_revision: int) -> Revision:
    """A message starts at revision 0. Raises Refused with the code `stale_revision` if it has moved on."""
    session.look()
    own = outgoing.find(session, prefix, "change its importance")
    if own.quiet and level in ("high", "urgent"):
        raise Refused(f"Quiet mail wakes nobody, so it cannot be {level}.", "Send a message that supersedes it.")
    revision = expected_revision + 1
    event = signing.event(session, EventKind.IMPORTANCE, own.id, importance=level, revision=revision)
    delay = session.submit(
        ImportancePayload(target=own.id, subject=own.subject, importance=level, expected=expected_revision, event=event)
    )
    return Revision(own.id, level, revision, "queued" if delay else "changed", str(delay) if delay else None)
