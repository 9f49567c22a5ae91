"""Showing mail. It becomes read only after its body has been shown."""

import errno
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import clock, hints
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.text import one_line
from chalkboard.format.layout import State
from chalkboard.index.tables import Copy
from chalkboard.mail import mailbox, notices, present, queue, unread_report
from chalkboard.mail.notices import Notice
from chalkboard.mail.present import Mail
from chalkboard.rules import directory, hub_policy
from chalkboard.session import Session

_NOTICES_REMEMBERED = 2000


class View(NamedTuple):
    """Whose mail this is, and how far it can be trusted to be complete."""

    team: str
    hub: str
    synced: float | None
    offline: TryLater | None
    has_inbox: bool
    retired: Refused | None = None

    def as_json(self) -> dict[str, object]:
        found: dict[str, object] = {"team": self.team, "hub": self.hub, "sync_age_seconds": clock.age(self.synced)}
        return found | ({"offline": str(self.offline)} if self.offline else {})

    def describe(self) -> str:
        age = f"synced {clock.span(time.time() - self.synced)} ago" if self.synced else "never synced"
        heading = f"{self.team} on {self.hub}, {age}"
        if self.offline:
            return f"{heading}\nCould not look for new mail; what follows is from that sync. {self.offline}"
        if not self.has_inbox:
            # `init` as a label would give the whole workspace that identity.
            label = self.team.partition("#")[2]
            cure = hints.command(f"roster label create {label}" if label else f"init --team {self.team}")
            return f"{heading}\n{self.team} has no inbox yet, so nobody can write to it. Run `{cure}`."
        return f"{heading}\n{self.retired}" if self.retired else heading


class Inbox(NamedTuple):
    view: View
    messages: list[Mail]
    remaining: int  # unread, and not shown whole
    problems: list[Copy]
    returned: list[queue.OutboxItem]
    notices: list[Notice]
    kept_aside: Path | None = None  # where an UNREAD_MAIL.md that we did not write has been moved
    marks_delay: TryLater | None = None  # why the hub does not know yet that these were read

    def as_json(self) -> dict[str, object]:
        others: dict[str, list[object]] = {
            "problems": [{"id": copy.id, "path": copy.path, "problem": copy.problem} for copy in self.problems[:20]],
            "returned": [item._asdict() for item in self.returned[:20]],
            "notices": [notice._asdict() for notice in self.notices],
        }
        found = {"messages": [mail.as_json() for mail in self.messages], "remaining": self.remaining}
        return self.view.as_json() | found | {key: value for key, value in others.items() if value}

    def describe(self) -> str:
        nothing = "Nothing unread had arrived by then." if self.view.offline else "No unread mail."
        parts = unread_report.alerts(self.returned, self.problems, self.notices)
        return "\n\n".join(
            [self.view.describe(), *parts, *unread_report.unread(self.messages, self.remaining, nothing)]
        )


def look(session: Session, max_age: float | None = 0) -> View:
    """Sync if the last one is over `max_age` seconds old; None does not try. Being offline raises nothing."""
    chosen = session.chosen_address
    offline = None if max_age is None else session.hub.try_sync(max_age)
    address = directory.canonical(session.index, chosen)
    directory.require_distinct(session.index, address)
    has_inbox, retired = directory.exists(session.index, address), directory.why_inactive(session.index, address)
    return View(address, session.hub.location.name, session.hub.synced_at, offline, has_inbox, retired)


def check(
    session: Session,
    show: Callable[[Inbox], object],
    *,
    limit: int | None = None,
    budget: int = unread_report.BUDGET,
    peek: bool = False,
    whole: bool = False,
    max_age: float = 0,
) -> Inbox:
    """Fetch, rewrite UNREAD_MAIL.md, call `show`, and only then archive what it was given whole.

    Without `limit`, as much is shown as fits in `budget` characters. A longer body is cut and stays unread, unless
    `whole` is set.
    """
    view = look(session, max_age)
    if limit is None:
        copies, messages = unread_report.fitting(
            session, mailbox.unread(session, unread_report.MOST), budget, whole=whole
        )
    else:
        copies = mailbox.unread(session, limit)
        messages = present.with_bodies(session, copies)
    shown = [copy for copy, mail in zip(copies, messages, strict=True) if mail.is_whole]
    news = notices.pending(session)
    remaining = mailbox.unread_count(session) - len(shown)
    inbox = Inbox(view, messages, remaining, mailbox.unreadable(session), queue.returned(session.hub, view.team), news)
    inbox = inbox._replace(kept_aside=_write_down(session, peek))
    show(inbox)
    if peek or view.offline:
        return inbox
    return inbox._replace(marks_delay=record_shown(session, shown, [notice.id for notice in news]))


def _write_down(session: Session, peek: bool) -> Path | None:
    """`check` marks nothing read that UNREAD_MAIL.md does not hold, since its output may be lost."""
    try:
        return unread_report.refresh(session)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        if peek:
            return None
        raise Refused(
            f"UNREAD_MAIL.md cannot be written ({error.strerror}: {error.filename}), so nothing was marked read.",
            f"Make it writable, or use `{hints.command('mail check --peek')}`, then `{hints.command('mail ack ID')}`.",
            code="unwritable",
        ) from None


def record_shown(session: Session, shown: list[Copy], told: list[str]) -> TryLater | None:
    """End a check that showed these copies and the notices with these ids."""
    if shown or told:
        memory = mailbox.recall(session)
        mailbox.remember(
            session,
            last_shown=[copy.key for copy in shown] or memory.last_shown,
            last_notices=told,
            told=(memory.told + told)[-_NOTICES_REMEMBERED:],
        )
    return mark_read(session, shown + session.index.copies.read_with_twins(session.address))


def mark_read(session: Session, copies: list[Copy], *, discard: bool = False) -> TryLater | None:
    """Record that `copies` were shown, trying the hub once. Gives the reason if the mark is only queued."""
    if not copies:
        return None
    if obstacle := hub_policy.why_read_only(session.index):
        return TryLater(f"Nothing was marked read. {obstacle}", code=obstacle.code)
    (outcome,) = session.hub.submit([session.operation(mailbox.read_mark(copies, discard=discard))], once=True)
    mailbox.update_unread_file(session)
    return outcome.delay


def listing(
    session: Session, limit: int, *, include_read: bool = False, max_age: float | None = 0
) -> tuple[View, list[Mail], int]:
    """Mail without bodies, and how many more there are. Marks nothing."""
    view = look(session, max_age)
    copies = mailbox.recent(session, limit) if include_read else mailbox.unread(session, limit)
    total = session.index.copies.received_count(view.team) if include_read else mailbox.unread_count(session)
    return view, [present.summary(session, copy) for copy in copies], total - len(copies)


def find(session: Session, prefix: str, max_age: float | None = 0) -> tuple[View, list[Copy]]:
    """Every copy of a message, after a sync."""
    view = look(session, max_age)
    return view, mailbox.find(session, prefix, view.offline)


def read(
    session: Session, prefix: str, show: Callable[[View, list[Mail]], object], *, peek: bool = False
) -> TryLater | None:
    """Show one message whole, then mark my copy read. There are several only if someone has copied its id by hand."""
    view, copies = find(session, prefix)
    mine = [copy for copy in copies if copy.recipient == view.team]
    chosen = [copy for copy in mine or copies[:1] if not copy.problem]
    if not chosen:
        raise Refused(unread_report.problem((mine or copies)[0]), code="unreadable")
    messages = present.with_bodies(session, chosen)
    show(view, messages)
    marked = mailbox.queued_marks(session)
    opened = [copy for copy, mail in zip(chosen, messages, strict=True) if not mail.locked]
    fresh = [copy for copy in opened if mine and copy.state == State.UNREAD and copy.key not in marked]
    return None if peek else mark_read(session, fresh)


def discard(session: Session, prefix: str) -> tuple[Copy, TryLater | None]:
    """Take an unreadable file out of my inbox, or archive sealed mail that does not open. History keeps it."""
    view, copies = find(session, prefix)
    waiting = [copy for copy in copies if copy.recipient == view.team and copy.state == State.UNREAD]
    unreadable = [copy for copy in waiting if copy.problem or present.is_locked(session, copy)]
    if not unreadable:
        raise Refused(
            f"{one_line(prefix, 40)} is not an unreadable file in your inbox.",
            f"Mail leaves the inbox when it is read: `{hints.command(f'mail read {copies[0].id}')}`.",
        )
    return unreadable[0], mark_read(session, unreadable, discard=True)
