"""Replying, and reading an exchange in reply order."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from chalkboard.base import addresses, hints, ids
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.text import count, one_line
from chalkboard.format import subjects
from chalkboard.format.layout import State
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy
from chalkboard.mail import mailbox, present, reading, render, sending, unread_report
from chalkboard.mail.draft import Draft
from chalkboard.mail.present import Mail
from chalkboard.mail.reading import View
from chalkboard.mail.sending import Sent
from chalkboard.rules import directory
from chalkboard.rules.verdicts import Trust
from chalkboard.session import Session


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

    def describe(self) -> str:
        heading = f"Thread {render.name(self.key)}, {count(self.total, 'message')}. {render.QUOTED_NOTE}"
        parts = [render.message(mail, as_recipient=mail.recipient == self.view.team) for mail in self.messages]
        if self.remaining:
            more = hints.command(f"mail thread {self.messages[0].id} --offset {self.total - self.remaining}")
            parts.append(f"{self.remaining:,} more. To see them: `{more}`")
        return "\n\n".join([self.view.describe(), heading, *parts])


def one_each(copies: Iterable[Copy], reader: str | None = None) -> list[Copy]:
    """One copy of each message: the reader's own, or else one that has not been taken out."""
    chosen: dict[tuple[str, str], Copy] = {}
    for copy in copies:
        other = chosen.setdefault((copy.id, copy.name), copy)
        if (copy.recipient == reader, copy.is_delivered) > (other.recipient == reader, other.is_delivered):
            chosen[copy.id, copy.name] = copy
    return list(chosen.values())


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
    return in_reply_order(one_each((copy for copy in index.copies.in_thread(key) if not copy.problem), reader))


def key_of(session: Session, reference: str, offline: TryLater | None = None) -> str:
    """The key of the thread that `reference` names, or that holds the message whose id starts with it."""
    if session.index.copies.in_thread(one_line(reference), 1):
        return ids.as_id(reference) or reference
    return mailbox.find(session, reference, offline)[0].thread


def thread(
    session: Session,
    reference: str,
    *,
    limit: int = 50,
    offset: int = 0,
    budget: int | None = unread_report.BUDGET,
    max_age: float | None = 0,
) -> Thread:
    """As many messages as fit in `budget` characters. Mail that was taken out comes without its body."""
    view = reading.look(session, max_age)
    key = key_of(session, reference, view.offline)
    every = copies_of(session.index, key, view.team)
    copies = every[offset : offset + limit]
    if budget is None:
        messages = present.with_bodies(session, copies)
    else:
        copies, messages = unread_report.fitting(session, copies, budget)
    messages = [
        mail if copy.is_delivered else mail._replace(body=None, truncated=False)
        for copy, mail in zip(copies, messages, strict=True)
    ]
    return Thread(view, key, messages, copies, len(every), max(0, len(every) - offset - len(copies)))


def mark_shown(session: Session, shown: Thread) -> TryLater | None:
    """Mark read what was mine, unread and shown whole. Gives the reason if the mark is only queued."""
    marked = mailbox.queued_marks(session)
    fresh = [
        copy
        for copy, mail in zip(shown.copies, shown.messages, strict=True)
        if (copy.recipient, copy.state) == (shown.view.team, State.UNREAD) and mail.is_whole and copy.key not in marked
    ]
    return None if shown.view.offline else reading.mark_read(session, fresh)


def link_to(parent: Copy) -> dict[str, Any]:
    """The fields of a Draft that answers `parent`."""
    return {"in_reply_to": parent.id, "thread": ids.as_id(parent.thread)}


def _audience(session: Session, parent: Copy, mail: Mail) -> list[str]:
    hint = f"Say who should get the reply: `{hints.command(f'mail reply {parent.id} --to ADDRESS')}`"
    if not mail.sender or not addresses.is_address(mail.sender):
        claim = f"is from {render.name(mail.sender)}, which is not an address" if mail.sender else "names no sender"
        raise Refused(f"{parent.id} {claim}, and a recipient is never guessed.", hint, code="no_sender")
    if directory.canonical(session.index, mail.sender) == session.address:
        return [name for name in mail.to if addresses.is_address(name)] or [parent.recipient]
    try:
        return [directory.resolve(session.index, mail.sender)]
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


def reply(
    session: Session,
    prefix: str,
    body: str = "",
    *,
    everyone: bool = False,
    to: str | Sequence[str] | None = None,
    subject: str | None = None,
    **fields: Any,
) -> Sent:
    """Answer a message, which marks it read and settles its receipt. `fields` are those of a Draft."""
    view, copies = reading.find(session, prefix)
    mine = [copy for copy in copies if copy.recipient == view.team and not copy.problem]
    candidates = mine or [copy for copy in copies if not copy.problem]
    if not candidates:
        raise Refused(unread_report.problem(copies[0]), code="unreadable")
    parent, warnings = candidates[0], list[str]()
    if not to and len({copy.sender for copy in candidates}) > 1:
        raise Refused(
            f"Messages from several senders share the id {parent.id}.",
            "Name the recipient with --to.",
            code="ambiguous",
        )
    mail = present.summary(session, parent)
    to = to or _audience(session, parent, mail)
    if everyone:
        typed = fields.get("cc") or ()
        fields["cc"] = [*([typed] if isinstance(typed, str) else typed), *_others(session, mail, warnings)]
    if mail.trust == Trust.FORGED:
        warnings.append(f"{parent.id} is forged: {render.name(mail.sender)} may never have written it.")
    if mail.superseded_by:
        warnings.append(f"{parent.id} has been superseded by {mail.superseded_by}.")
    elif mail.state == State.WITHDRAWN:
        warnings.append(f"{parent.id} has been withdrawn.")
    if mine and parent.state == State.UNREAD and present.is_locked(session, parent):
        warnings.append(f"{parent.id} did not open here, and is now marked read on your other machines too.")
    fields["seal"] = fields.get("seal") or mail.sealed
    draft = Draft(to, subject or subjects.of_reply(parent.subject), body, **fields | link_to(parent))
    unmarked = [copy for copy in mine if copy.state != State.READ]
    sent = sending.send(session, draft, also=[mailbox.read_mark(unmarked)] if unmarked else [])
    if mine:
        mailbox.update_unread_file(session)
    return sent._replace(warnings=[*warnings, *sent.warnings])
