"""How far a message has got with each recipient, and what I am waiting for."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from chalkboard.base import first_few, one_line, quote
from chalkboard.format import EventKind, State, message
from chalkboard.index import Copy, Event, Index
from chalkboard.mail import render
from chalkboard.operations.send import SendPayload
from chalkboard.rules import mail_state, verdicts
from chalkboard.session import Session


class Standing(NamedTuple):
    recipient: str
    state: str  # queued, unread, read, acknowledged, withdrawn, held, or deleted (by hand, while unread)
    note: str | None = None
    reply: str | None = None  # the id of their answer
    read_late: bool = False  # a read was recorded after it had been taken out
    warning: str | None = None

    def as_json(self) -> dict[str, object]:
        return {key: value for key, value in self._asdict().items() if value}

    def describe(self) -> str:
        line = f"{render.name(self.recipient)}: {self.state}"
        if self.read_late:
            line += ", but they had seen it: their read was recorded afterwards"
        elif self.state == State.WITHDRAWN:
            line += " before any read was recorded"
        line += f", answered by {self.reply}" if self.reply else ""
        line += f". WARNING: {self.warning}" if self.warning else ""
        return f"{line}\n{quote(self.note)}" if self.note else line


class Status(NamedTuple):
    id: str
    sender: str | None
    subject: str
    importance: str
    revision: int
    recipients: list[Standing]
    superseded_by: str | None = None

    def as_json(self) -> dict[str, object]:
        fields = self._asdict() | {"recipients": [standing.as_json() for standing in self.recipients]}
        return {"from": fields.pop("sender")} | {key: value for key, value in fields.items() if value is not None}

    def describe(self, reader: str) -> str:
        """What is usual goes unsaid: that it is the reader's own, of normal importance and never revised."""
        facts = [self.importance] * bool(self.importance != "normal" or self.revision)
        facts += [f"revision {self.revision}"] * bool(self.revision)
        facts += [f"superseded by {self.superseded_by}"] * bool(self.superseded_by)
        heading = self.id + f" from {render.name(self.sender)}" * (self.sender != reader)
        heading += f" ({', '.join(facts)})" * bool(facts) + f" > {one_line(self.subject, 120)}"
        return "\n".join([heading, *(standing.describe() for standing in self.recipients)])

    def line(self, when: str) -> str:
        states = [f"{render.name(standing.recipient)} {standing.state}" for standing in self.recipients]
        return f"{self.id}{when} to {first_few(states, 6)} > {one_line(self.subject, 120)}"


def _doubt(session: Session, event: Event) -> str | None:
    return session.say(doubt) if (doubt := verdicts.doubt(session.index, event)) else None


def _standing(session: Session, copy: Copy, about: list[Event], replies: list[Copy]) -> Standing:
    index = session.index
    claimed = [event for event in about if event.kind == EventKind.RECEIPT and event.actor == copy.recipient]
    receipts = [event for event in claimed if verdicts.is_genuine(index, event)]
    notes = [note for event in receipts if (note := event.text("note"))]
    reply = next((answer.id for answer in reversed(replies) if answer.sender == copy.recipient), None)
    answered = bool(receipts or reply or copy.settled_by)
    warning = _doubt(session, receipts[-1]) if receipts else None
    if not (receipts or reply) and (old := index.copies.first(copy.settled_by)) and old.legacy and not old.signature:
        warning = "The receipt is unsigned" + ("." if old.sender else " and names no sender; only its subject fits.")
    if len(claimed) > len(receipts):
        warning = "A forged receipt was ignored."
    standing = Standing(copy.recipient, copy.state, notes[-1][:2000] if notes else None, reply, False, warning)
    if copy.is_delivered:
        return standing._replace(state="acknowledged") if answered else standing
    if copy.state == State.WITHDRAWN:
        event = mail_state.withdrawal_of(index, copy)
        unproven = "Nothing shows that its sender withdrew it; anyone may have moved it."
        standing = standing._replace(warning=_doubt(session, event) if event else unproven)
    seen = any(event.kind == EventKind.LATE_READ and event.actor == copy.recipient for event in about)
    return standing._replace(read_late=answered or seen)


def status_of(session: Session, copies: Sequence[Copy]) -> Status:
    """For the copies of one message."""
    index, first = session.index, copies[0]
    about, replies = index.events.about(first.id), mail_state.replies(index, first.id)
    standings = [_standing(session, copy, about, replies) for copy in copies]
    successor = next(filter(None, (mail_state.superseded_by(index, copy) for copy in copies)), None)
    importance = message.IMPORTANCE[first.importance]
    return Status(first.id, first.sender, first.subject, importance, first.revision, standings, successor)


def queued(session: Session) -> list[Status]:
    return [
        Status(sent.id, session.address, sent.subject, message.IMPORTANCE[sent.message.importance], 0, standings)
        for sent in session.queued(SendPayload)
        if not session.index.copies.first(sent.id) and (standings := [Standing(to, "queued") for to in sent.recipients])
    ]


def _still_wanted(index: Index, copy: Copy) -> bool:
    """Not if it is out of date, or was slipped in unsigned. Other signatures are checked when they are shown."""
    is_live = (copy.is_delivered or copy.state == State.HELD) and mail_state.is_current(index, copy)
    return is_live and bool(copy.signature or verdicts.is_genuine(index, copy))


def awaited(session: Session) -> list[Copy]:
    """The copies of my mail that still owe me a receipt, oldest first."""
    return [copy for copy in session.index.copies.unsettled_for(session.address) if _still_wanted(session.index, copy)]


def acknowledged_unanswered(session: Session, side: Literal["sender", "recipient"], since: str) -> list[Copy]:
    """Requests that got a receipt after `since`, and no reply. `side` says which of the two I am."""
    copies = session.index.copies.only_acknowledged(side, session.address, since)
    return [copy for copy in copies if _still_wanted(session.index, copy)]
