"""What `check` prints and UNREAD_MAIL.md holds: the most important first, inside a budget, with the rest counted."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from chalkboard.base import Refused, TryLater, Wording, do, files, first_lines, one_line, tip
from chalkboard.index import Copy
from chalkboard.mail import mailbox, notices, present, queue, render, unread_file
from chalkboard.mail.notices import Notice
from chalkboard.mail.present import Mail
from chalkboard.session import Door, Session, View

BUDGET = 20_000  # characters; agent hosts cut a command's output at about 30,000
MOST = 50
_EXCERPT = 1000
_ALERTS_OF_A_KIND = 5
_HELD_REMEMBERED = 500
_PASSED_IN_FILE = 3  # of the mail that checks have left unread; more would crowd out what the last one marked read


def fitting(session: Session, copies: list[Copy], budget: int, *, whole: bool = False) -> tuple[list[Copy], list[Mail]]:
    """The first of `copies` that fit in `budget` characters, and always at least one."""
    taken: list[Mail] = []
    left = budget
    # A few at a time, since each body may be a mebibyte.
    for start in range(0, len(copies), 25):
        for mail in present.with_bodies(session, copies[start : start + 25]):
            size = len(render.message(mail, session.say, session.address))
            if size > budget and not whole and len(mail.body or "") > _EXCERPT:
                mail = mail._replace(body=(mail.body or "")[:_EXCERPT], truncated=True)
                size = len(render.message(mail, session.say, session.address))
            if size > left and taken:
                return copies[: len(taken)], taken
            left -= size
            taken.append(mail)
    return copies, taken


def unreadable(copy: Copy) -> Refused:
    cause = f"The file {one_line(copy.path or copy.name, 150)!r} {one_line(str(copy.problem))}."
    return Refused(cause, "To take it out of the inbox: " + do("mail discard", copy.id), code="unreadable")


class Inbox(NamedTuple):
    view: View
    messages: list[Mail]
    remaining: int  # unread, and not shown whole
    problems: Sequence[Copy] = ()
    returned: Sequence[queue.OutboxItem] = ()
    notices: Sequence[Notice] = ()

    def as_json(self) -> dict[str, object]:
        others: dict[str, list[object]] = {
            "problems": [{"id": copy.id, "path": copy.path, "problem": copy.problem} for copy in self.problems[:20]],
            "returned": [item._asdict() for item in self.returned[:20]],
            "notices": [notice._asdict() for notice in self.notices],
        }
        found = {"messages": [mail.as_json() for mail in self.messages], "remaining": self.remaining}
        return self.view.as_json() | found | {key: value for key, value in others.items() if value}

    def parts(self, say: Wording, nothing: str) -> list[str]:
        """Its paragraphs, with `nothing` in place of no mail."""
        bounces = [
            f"NOT DELIVERED: {item.id} {one_line(item.subject, 80)!r} came back. {one_line(item.reason or '')} "
            + say("See " + do("mail outbox", item.id) + tip("drop", ", then add {}") + ".")
            for item in self.returned
        ]
        problems = [str(unreadable(copy).worded(say)) for copy in self.problems]
        parts = [*first_lines(bounces, _ALERTS_OF_A_KIND), *first_lines(problems, _ALERTS_OF_A_KIND)]
        parts += [notice.text for notice in self.notices]
        if not self.messages:
            return [*parts, nothing]
        unseen = max(0, self.remaining - sum(not mail.is_whole for mail in self.messages))
        total = len(self.messages) + unseen
        parts.append(render.messages(self.messages, say, self.view.team, f"{total:,} unread." * (total > 1)))
        return parts + [say(f"{unseen:,} more unread. To see them: " + do("mail check"))] * bool(unseen)


def inbox(session: Session, view: View, messages: list[Mail], remaining: int) -> Inbox:
    """`messages` with what else the reader should be told."""
    others = mailbox.unreadable(session), queue.returned(session), notices.pending(session)
    return Inbox(view, messages, remaining, *others)


def refresh(session: Session) -> None:
    """Bring UNREAD_MAIL.md up to date, using no network."""
    remark, session = session.remark, session.through(Door())  # whoever reads the file has a shell
    session.hub.make_folder()
    # Otherwise a slow writer could replace the file with an older view.
    with files.locked(session.hub.folder / "lock-bulletin", 30):
        memory = mailbox.recall(session)
        copies, messages = fitting(session, mailbox.next_to_show(session, MOST), BUDGET)
        left_unread = {copy.key for copy, mail in zip(copies, messages, strict=True) if not mail.is_whole}
        omitted = [key for key in memory.passed if key in left_unread][_PASSED_IN_FILE:]
        messages = [mail for copy, mail in zip(copies, messages, strict=True) if copy.key not in omitted]
        view = View(session.address, session.hub.location.name, session.hub.synced_at)
        found = inbox(session, view, messages, mailbox.unread_count(session) - sum(mail.is_whole for mail in messages))
        found = found._replace(notices=[*notices.by_ids(session, memory.last_notices), *found.notices])
        parts = found.parts(session.say, "No unread mail." if view.synced else "It is not known whether there is mail.")
        earlier, sealed = _already_read(session, memory, {copy.key for copy in copies}, BUDGET - sum(map(len, parts)))
        private = sealed or any(mail.sealed for mail in messages)
        if aside := unread_file.write(session, "\n\n".join(parts + earlier), found.as_json(), private=private):
            remark(f"An UNREAD_MAIL.md that Chalkboard did not write was kept as {aside}")
        held = list(dict.fromkeys([*memory.held, *(copy.key for copy in copies)]))
        mailbox.remember(session, held=held[-_HELD_REMEMBERED:])


def refresh_quietly(session: Session) -> None:
    """After something was accepted, when a failure here must not make the caller do it again."""
    with suppress(OSError, TryLater):
        refresh(session)


def _already_read(session: Session, memory: mailbox.Memory, unread_keys: set[str], room: int) -> tuple[list[str], bool]:
    """What the last fruitful check showed, then other mail that awaits a receipt; and whether any of it was sealed."""
    shown = [copy for copy in mailbox.by_keys(session, memory.last_shown[:MOST]) if copy.is_delivered]
    copies = {copy.key: copy for copy in shown + mailbox.owed(session, MOST) if copy.key not in unread_keys}
    if not copies:
        return [], False
    messages = fitting(session, list(copies.values()), room)[1] if room > 2 * _EXCERPT else []
    parts = ["# Already read: the last check, and mail that awaits your receipt"]
    parts += [render.messages(messages, session.say, session.address)] if messages else []
    if left_out := len(copies) - len(messages):
        at_least = "At least " if len(copies) >= MOST else ""
        parts.append(session.say(f"{at_least}{left_out} more did not fit. To list them: " + do("mail list", all=True)))
    return parts, any(mail.sealed for mail in messages)
