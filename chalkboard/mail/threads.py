"""Replying, and reading an exchange in reply order."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from chalkboard.base import Refused, TryLater, Wording, addresses, count, do, ids, one_line, tip
from chalkboard.format import State, subjects
from chalkboard.format.documents import Fields
from chalkboard.index import Copy, Index, work
from chalkboard.index.tables import END
from chalkboard.mail import present, render
from chalkboard.mail.draft import Draft
from chalkboard.mail.present import Mail
from chalkboard.rules import directory, pauses
from chalkboard.rules.verdicts import Trust
from chalkboard.session import Session, View

if TYPE_CHECKING:
    from chalkboard.mail.sending import Sent


class Thread(NamedTuple):
    view: View
    key: str
    messages: list[Mail]
    copies: list[Copy]  # one for each of `messages`
    total: int
    remaining: int  # how many come after these

    def as_json(self) -> dict[str, object]:
        messages = [mail.as_json() for mail in self.messages]
        found = {"thread": self.key, "messages": messages, "total": self.total, "remaining": self.remaining}
        return self.view.as_json() | found

    def describe(self, say: Wording) -> str:
        heading = f"Thread {render.name(self.key)}, {count(self.total, 'message')}."
        parts = [self.view.describe() + "\n" + render.messages(self.messages, say, self.view.team, heading)]
        if self.remaining:
            more = do("mail thread", self.messages[0].id, offset=self.total - self.remaining)
            parts.append(say(f"{self.remaining:,} more. To see them: " + more))
        return "\n\n".join(parts)


def one_each(copies: Iterable[Copy], reader: str | None = None) -> list[Copy]:
    """One copy of each message: the reader's own, or else one that has not been taken out."""
    chosen: dict[tuple[str, str], Copy] = {}
    for copy in copies:
        other = chosen.setdefault((copy.id, copy.name), copy)
        if (copy.recipient == reader, copy.is_delivered) > (other.recipient == reader, other.is_delivered):
            chosen[copy.id, copy.name] = copy
    return list(chosen.values())


def by_arrival(copies: Iterable[Copy]) -> list[Copy]:
    """In the hub's order. What came in one commit, such as a whole imported hub, has no order but its dates."""
    return sorted(copies, key=lambda copy: (copy.seq or END, copy.date if copy.seq else "", copy.n))


def in_reply_order(copies: Sequence[Copy]) -> list[Copy]:
    """As given, which should be the order of arrival, but with no reply before what it answers. Dates play no part."""
    positions = {copy.id: position for position, copy in reversed(list(enumerate(copies)))}
    placed: set[int] = set()
    ordered: list[Copy] = []
    for start in range(len(copies)):
        line, position = [], start
        while position >= 0 and position not in placed:
            placed.add(position)
            line.append(copies[position])
            position = positions.get(copies[position].in_reply_to or "", -1)
        ordered += reversed(line)
    return ordered


def copies_of(index: Index, key: str, reader: str | None = None) -> list[Copy]:
    """One readable copy of each message in a thread, in reply order."""
    readable = by_arrival(copy for copy in pauses.shown_to(reader, index.copies.in_thread(key)) if not copy.problem)
    return in_reply_order(one_each(readable, reader))


def key_of(session: Session, reference: str, offline: TryLater | None = None) -> str:
    """The key of the thread that `reference` names, or that holds the message whose id starts with it."""
    from chalkboard.mail import mailbox

    copies, wanted = session.index.copies, ids.as_id(reference) or reference
    if not (copies.in_thread(one_line(reference), 1) or copies.first(wanted) or copies.ids_starting(wanted, 1)):
        offline = session.fetch_history(offline=offline) or offline
    key = wanted if copies.in_thread(one_line(reference), 1) else mailbox.find(session, reference, offline)[0].thread
    fetch_whole(session, key, offline)
    return key


def fetch_whole(session: Session, key: str, offline: TryLater | None = None) -> None:
    """Have the whole thread, or warn. A checkpoint holds those of open tasks, and those that began lately."""
    index = session.index
    if not index.start or ((task := work.task(index, key)) and task.is_open):
        return
    opening = task or index.copies.first(key)
    if lack := session.fetch_history(opening and (opening.seq or END), offline):
        session.warn(lack.cause)


def _audience(session: Session, parent: Copy, mail: Mail) -> list[str]:
    hint = "Say who should get the reply: " + do("mail reply", parent.id, to="ADDRESS")
    if not mail.sender or not addresses.is_address(mail.sender):
        claim = f"is from {render.name(mail.sender)}, which is not an address" if mail.sender else "names no sender"
        raise Refused(f"{parent.id} {claim}, and a recipient is never guessed.", hint, code="no_sender")
    sender = work.heir(session.index, parent.id, mail.sender)
    if directory.canonical(session.index, sender) == session.address:
        named = [name for name in mail.to if addresses.is_address(name)] or [parent.recipient]
        return [work.heir(session.index, parent.id, name) for name in named]
    try:
        return [directory.resolve(session.index, sender)]
    except Refused as refusal:
        near = "".join(f" The nearest is {name}." for name in refusal.details.get("suggestions", ())[:1])
        raise Refused(f"{refusal.cause}{near}", hint, code=refusal.code, details=refusal.details) from None


def _others(session: Session, mail: Mail, warnings: list[str]) -> list[str]:
    """Everyone else who was named, less those whom mail cannot reach: they must not block the reply."""
    index, me, found = session.index, session.address, []
    for name in dict.fromkeys([*mail.to, *mail.cc]):
        try:
            if (address := directory.resolve(index, name)) != me:
                directory.admit(index, me, address)
                found.append(address)
        except Refused as refusal:
            warnings.append(f"{render.name(name)} was left out. {one_line(refusal.cause)}")
    return found


def _answerable(copies: list[Copy], reader: str) -> list[Copy]:
    """The reader's own copies, or else anybody's."""
    if not (readable := [copy for copy in copies if not copy.problem]):
        from chalkboard.mail import unread_report

        raise unread_report.unreadable(copies[0])
    return [copy for copy in readable if copy.recipient == reader] or readable


def reply_recipients(session: Session, prefix: str, to: Sequence[str], *, everyone: bool) -> list[str]:
    """The names that `reply` would address, as of the last sync. Raises Refused."""
    from chalkboard.mail import mailbox

    parent = _answerable(mailbox.find(session, prefix), session.address)[0]
    mail = present.summary(session, parent)
    return [*(to or _audience(session, parent, mail)), *(_others(session, mail, []) if everyone else ())]


def reply(
    session: Session, prefix: str, draft: Draft, *, everyone: bool = False, extra: Fields | None = None
) -> "Sent":
    """Send `draft` in answer to a message, which supplies the recipient and subject if it has none."""
    from chalkboard.mail import reading, sending

    view, copies = reading.find(session, prefix)
    candidates = _answerable(copies, view.team)
    parent, warnings = candidates[0], list[str]()
    if not draft.to and len({copy.sender for copy in candidates}) > 1:
        raise Refused(
            f"Messages from several senders share the id {parent.id}.",
            tip("to", "Name the recipient with {}."),
            code="ambiguous",
        )
    mail = present.summary(session, parent)
    draft = draft._replace(to=draft.to or _audience(session, parent, mail), in_reply_to=parent.id)
    if everyone:
        draft = draft._replace(cc=[*addresses.split(draft.cc), *_others(session, mail, warnings)])
    if mail.trust == Trust.FORGED:
        warnings.append(f"{parent.id} is forged: {render.name(mail.sender)} may never have written it.")
    if mail.superseded_by:
        warnings.append(f"{parent.id} has been superseded by {mail.superseded_by}.")
    elif mail.state == State.WITHDRAWN:
        warnings.append(f"{parent.id} has been withdrawn.")
    if parent.recipient == view.team and parent.state == State.UNREAD and present.is_locked(session, parent):
        warnings.append(f"{parent.id} did not open here, and is now marked read on your other machines too.")
    # An idempotency key's digest covers these, so they are set before it is taken.
    draft = draft._replace(thread=ids.as_id(parent.thread), seal=draft.seal or mail.sealed)
    sent = sending.send(
        session, draft._replace(subject=draft.subject or subjects.of_reply(parent.subject)), extra=extra
    )
    return sent._replace(warnings=[*warnings, *sent.warnings])
