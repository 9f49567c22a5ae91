"""What `check` prints and UNREAD_MAIL.md holds: the most important first, inside a budget, with the rest counted."""

from pathlib import Path

from chalkboard.base import files, hints
from chalkboard.base.text import count, one_line
from chalkboard.index.tables import Copy
from chalkboard.mail import mailbox, notices, present, queue, render, unread_file
from chalkboard.mail.notices import Notice
from chalkboard.mail.present import Mail
from chalkboard.session import Session

BUDGET = 20_000  # characters; agent hosts cut a command's output at about 30,000
MOST = 50
_EXCERPT = 1000
_ALERTS_OF_A_KIND = 5
_HELD_REMEMBERED = 500


def fitting(session: Session, copies: list[Copy], budget: int, *, whole: bool = False) -> tuple[list[Copy], list[Mail]]:
    """The first of `copies` that fit in `budget` characters, and always at least one."""
    taken: list[Mail] = []
    left = budget
    # A few at a time, since each body may be a mebibyte.
    for start in range(0, len(copies), 25):
        for mail in present.with_bodies(session, copies[start : start + 25]):
            size = len(render.message(mail))
            if size > budget and not whole and len(mail.body or "") > _EXCERPT:
                mail = mail._replace(body=(mail.body or "")[:_EXCERPT], truncated=True)
                size = len(render.message(mail))
            if size > left and taken:
                return copies[: len(taken)], taken
            left -= size
            taken.append(mail)
    return copies, taken


def problem(copy: Copy) -> str:
    return (
        f"The file {one_line(copy.path or copy.name, 150)!r} {one_line(str(copy.problem))}. "
        f"To take it out of the inbox: `{hints.command(f'mail discard {copy.id}')}`"
    )


def alerts(returned: list[queue.OutboxItem], problems: list[Copy], news: list[Notice]) -> list[str]:
    bounces = [
        f"NOT DELIVERED: {item.id} {one_line(item.subject, 80)!r} came back. {one_line(item.reason or '')} "
        f"See `{hints.command(f'mail outbox {item.id}')}`, then add --drop."
        for item in returned
    ]
    parts = []
    for lines in (bounces, [problem(copy) for copy in problems]):
        parts += lines[:_ALERTS_OF_A_KIND]
        parts += [f"There are {len(lines) - _ALERTS_OF_A_KIND:,} more of those."] * (len(lines) > _ALERTS_OF_A_KIND)
    return parts + [notice.text for notice in news]


def unread(messages: list[Mail], remaining: int, nothing: str) -> list[str]:
    if not messages:
        return [nothing]
    unseen = remaining - sum(not mail.is_whole for mail in messages)
    more = [f"{unseen:,} more unread. To see them: `{hints.command('mail check')}`"] if unseen > 0 else []
    heading = f"{count(len(messages) + max(unseen, 0), 'unread message')}. {render.QUOTED_NOTE}"
    return [heading, *map(render.message, messages), *more]


def refresh(session: Session) -> Path | None:
    """Bring UNREAD_MAIL.md up to date, using no network. Gives where a file that we did not write was put aside."""
    address = session.address
    session.hub.make_folder()
    # Otherwise a slow writer could replace the file with an older view.
    with files.locked(session.hub.folder / "lock-bulletin", 30):
        memory = mailbox.recall(session)
        copies, messages = fitting(session, mailbox.unread(session, MOST), BUDGET)
        news = notices.by_ids(session, memory.last_notices) + notices.pending(session)
        parts = alerts(queue.returned(session.hub, address), mailbox.unreadable(session), news)
        remaining = mailbox.unread_count(session) - sum(mail.is_whole for mail in messages)
        nothing = "No unread mail." if session.hub.synced_at else "It is not known whether there is mail."
        parts += unread(messages, remaining, nothing)
        earlier, sealed = _already_read(session, memory, {copy.key for copy in copies}, BUDGET - sum(map(len, parts)))
        private = sealed or any(mail.sealed for mail in messages)
        aside = unread_file.write(session, "\n\n".join(parts + earlier), private=private)
        held = list(dict.fromkeys([*memory.held, *(copy.key for copy in copies)]))
        mailbox.remember(session, held=held[-_HELD_REMEMBERED:])
    return aside


def _already_read(session: Session, memory: mailbox.Memory, unread_keys: set[str], room: int) -> tuple[list[str], bool]:
    """What the last fruitful check showed, then other mail that awaits a receipt; and whether any of it was sealed."""
    shown = [copy for copy in mailbox.by_keys(session, memory.last_shown[:MOST]) if copy.is_delivered]
    copies = {copy.key: copy for copy in shown + mailbox.owed(session, MOST) if copy.key not in unread_keys}
    if not copies:
        return [], False
    messages = fitting(session, list(copies.values()), room)[1] if room > 2 * _EXCERPT else []
    parts = [f"# Already read: the last check, and mail that awaits your receipt\n\n{render.QUOTED_NOTE}"]
    parts += map(render.message, messages)
    if left_out := len(copies) - len(messages):
        at_least = "At least " if len(copies) >= MOST else ""
        parts.append(f"{at_least}{left_out} more did not fit. To list them: `{hints.command('mail list --all')}`")
    return parts, any(mail.sealed for mail in messages)
