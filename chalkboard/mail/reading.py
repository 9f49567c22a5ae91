"""Reading is one pair of steps: a look gives mail and a token, and the token marks it read once it has been shown."""

import errno
from collections.abc import Sequence

from chalkboard.base import Record, Refused, TryLater, clock, do
from chalkboard.format import State
from chalkboard.index import Copy
from chalkboard.mail import mailbox, notices, present, unread_report
from chalkboard.mail.present import Mail
from chalkboard.mail.unread_report import Inbox
from chalkboard.operations.read import ReadPayload
from chalkboard.rules import hub_policy
from chalkboard.session import Session, View, own_pause


class ReadToken(Record):
    copies: list[str]  # their keys
    notices: Sequence[str] = ()
    passed: Sequence[str] = ()  # keys of the copies that were shown cut or locked, and so stay unread
    ends_check: bool = False  # UNREAD_MAIL.md keeps what a check showed, in case its output is lost
    hub: str | None = None  # its name, where there are several
    others: Sequence[object] | None = None  # the tokens of the other hubs, as JSON


def token_for(session: Session, copies: Sequence[Copy], messages: Sequence[Mail]) -> ReadToken | None:
    """For those that are mine, unread and given whole."""
    marked, me = mailbox.queued_marks(session), session.address
    whole = (copy for copy, mail in zip(copies, messages, strict=True) if mail.is_whole)
    keys = [copy.key for copy in whole if (copy.recipient, copy.state) == (me, State.UNREAD) and copy.key not in marked]
    return ReadToken(copies=keys) if keys else None


def mark(session: Session, token: ReadToken) -> TryLater | None:
    """Gives the reason if the mark is only queued."""
    keys = token.copies
    if token.ends_check:
        if token.passed:
            mailbox.pass_over(session, token.passed)
        if keys or token.notices:
            shown = keys or mailbox.recall(session).last_shown
            notices.note_told(session, token.notices, last_shown=shown, last_notices=list(token.notices))
        keys = keys + [copy.key for copy in session.index.copies.read_with_twins(session.address)]
    return archive(session, ReadPayload(copies=keys, date=clock.stamp())) if keys else None


def archive(session: Session, payload: ReadPayload) -> TryLater | None:
    if obstacle := hub_policy.why_read_only(session.index):
        return TryLater(f"Nothing was marked read. {obstacle}", code=obstacle.code)
    (outcome,) = session.hub.deliver_soon(session.hub.accept([session.operation(payload)]), once=True)
    unread_report.refresh_quietly(session)
    return outcome.delay


def check(
    session: Session, view: View, limit: int | None, budget: int, *, whole: bool, peek: bool
) -> tuple[Inbox, ReadToken | None]:
    """Unread mail, which is written to UNREAD_MAIL.md first.

    Without `limit`, as much is given as fits in `budget` characters. A longer body is cut, unless `whole` is set.
    """
    copies = mailbox.next_to_show(session, unread_report.MOST if limit is None else limit)
    if limit is None:
        copies, messages = unread_report.fitting(session, copies, budget, whole=whole)
    else:
        messages = present.with_bodies(session, copies)
    token = token_for(session, copies, messages) or ReadToken(copies=[])
    inbox = unread_report.inbox(session, view, messages, mailbox.unread_count(session) - len(token.copies))
    _write_down(session, peek)
    own_pause.note_seen(session)  # the heading tells of it
    passed = [copy.key for copy, mail in zip(copies, messages, strict=True) if not mail.is_whole]
    token = token.replace(notices=[notice.id for notice in inbox.notices], passed=passed, ends_check=True)
    is_fruitful = token.copies or token.notices or passed or session.index.copies.read_with_twins(view.team)
    return inbox, token if is_fruitful and not (peek or view.offline) else None


def _write_down(session: Session, peek: bool) -> None:
    """A check marks nothing read that UNREAD_MAIL.md does not hold, since its output may be lost."""
    try:
        unread_report.refresh(session)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        if not peek:
            raise Refused(
                f"UNREAD_MAIL.md cannot be written ({error.strerror}: {error.filename}), so nothing was marked read.",
                "Make it writable, or use " + do("mail check", peek=True) + ", then " + do("mail ack", "ID") + ".",
                code="unwritable",
            ) from None


def find(session: Session, prefix: str, max_age: float | None = 0) -> tuple[View, list[Copy]]:
    """Every copy of a message, after a sync."""
    view = session.look(max_age)
    return view, mailbox.find(session, prefix, view.offline)
