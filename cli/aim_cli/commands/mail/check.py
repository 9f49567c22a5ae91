import json
from contextlib import suppress

import click

from aim_cli import opening, parsing, showing
from chalkboard.base.errors import Refused
from chalkboard.mail import mailbox, reading
from chalkboard.sandbox import drop_folder
from chalkboard.session import Session


def _show(inbox: reading.Inbox) -> None:
    if inbox.kept_aside:
        parsing.remark(f"An UNREAD_MAIL.md that Chalkboard did not write was kept as {inbox.kept_aside}")
    if inbox.messages:
        showing.mail(inbox.as_json(), inbox.describe())
    else:
        parsing.emit(inbox.as_json(), inbox.describe())


def _for_sandbox(session: Session, limit: int | None, peek: bool) -> reading.Inbox:
    """Print what the sandbox is to show, and the parameters with which it then has that marked read."""
    inbox = reading.check(session, bool, limit=limit, peek=True, whole=parsing.wants_json())
    whole = [mail.id for mail in inbox.messages if not (mail.truncated or mail.locked)]
    shown = []
    for copy in mailbox.unread(session):
        if copy.id in whole:
            whole.remove(copy.id)
            shown.append(copy.key)
    marks = {"shown": shown, "told": [notice.id for notice in inbox.notices]}
    wanted = any(marks.values()) and not (peek or inbox.view.offline)
    print(json.dumps([inbox.as_json(), inbox.describe(), marks if wanted else None]))
    return inbox


@click.command("check")
@click.option("--limit", type=click.IntRange(1, 100_000), metavar="N", help="Show N messages whole, however long.")
@click.option("--peek", is_flag=True, help="Mark nothing read.")
@click.option("--shown", multiple=True, hidden=True)
@click.option("--told", multiple=True, hidden=True)
@parsing.common_options
def command(limit: int | None, peek: bool, shown: tuple[str, ...], told: tuple[str, ...]) -> None:
    """Fetch and show unread mail, then mark it read.

    Urgent mail comes first, and what does not fit in 20,000 characters waits for the next check. The same mail goes to
    continuity/UNREAD_MAIL.md. If the hub is out of reach, this shows what it has, marks nothing and exits 75.
    """
    session = opening.open_session()
    if opening.served() and (shown or told):
        showing.note_queued_marks(reading.record_shown(session, mailbox.by_keys(session, list(shown)), list(told)))
        return
    if opening.served():
        inbox = _for_sandbox(session, limit, peek)
    else:
        inbox = reading.check(session, _show, limit=limit, peek=peek, whole=parsing.wants_json())
    with suppress(OSError, Refused):
        drop_folder.write_guide(session)
    for line in drop_folder.refusals(session.workspace)[:5]:
        parsing.remark(line)
    showing.note_queued_marks(inbox.marks_delay)
    showing.finish(inbox.view)
