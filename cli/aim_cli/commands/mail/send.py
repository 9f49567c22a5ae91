from typing import Any

import click

from aim_cli import composing, opening, parsing, posting
from chalkboard.base import clock, hints
from chalkboard.format.layout import State
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft, checked
from chalkboard.session import Session


def _await_reply(session: Session, sent: sending.Sent, seconds: float) -> None:
    from aim_cli import showing
    from chalkboard.listening import replies
    from chalkboard.mail import present, reading, render

    for line in (*(f"warning: {warning}" for warning in sent.warnings), posting.describe(sent)):
        parsing.remark(line)
    reply, offline = replies.wait(session, sent.id, seconds)
    if session.index.copies.first(sent.id):
        sent = sent._replace(status="sent", reason=None)
    if not reply:
        parsing.emit(sent.as_json() | {"reply": None})
        cause = f"Could not look for the reply. {offline}" if offline else "No reply came in time."
        parsing.remark(f"{cause} Do not send again: `{hints.command('mail check')}` shows a later one.")
        raise click.exceptions.Exit(showing.TRY_LATER)
    (mail,) = present.with_bodies(session, [reply])
    showing.mail(sent.as_json() | {"reply": mail.as_json()}, f"{render.QUOTED_NOTE}\n\n{render.message(mail)}")
    if mail.state == State.UNREAD and not mail.locked:
        showing.note_queued_marks(reading.mark_read(session, [reply]))


@click.command("send")
@click.argument("to")
@click.argument("subject")
@click.argument("body", required=False)
@composing.message_options
@click.option("--thread", metavar="KEY", help="File it under a task id such as bd-123.")
@click.option("--supersedes", metavar="ID", help="Replace an earlier message of yours.")
@click.option("--create", is_flag=True, help="Open an inbox for a recipient that has none.")
@click.option(
    "--wait",
    is_flag=False,
    flag_value="10m",
    metavar="[TIME]",
    help="For scripts: print the reply, waiting for it up to TIME or 10m. Exits 75 if none comes.",
)
@opening.doorbell_options
@parsing.common_options
def command(to: str, subject: str, wait: str | None, **options: Any) -> None:
    """Send a message to TO, which is one name or several with commas.

    Give the body on stdin with a quoted here-document. Inside double quotes, a shell would run its `backticks` and
    expand its $VARIABLES.

    \b
      aim mail send backend "Schema review" --body-file - <<'EOF'
      Please review `db/schema.sql` today.
      EOF

    \b
    In PowerShell:
      @'
      Please review `db/schema.sql` today.
      '@ | aim mail send backend "Schema review" --body-file -

    A subject alone is a message. If the answer is "queued", the mail is safe: do not send it again.
    """
    draft = Draft(to, subject, **composing.draft_fields(**options))
    checked(draft)  # in a sandbox, what is wrong must be said before it is queued
    seconds = None if wait is None else clock.duration(wait)
    session = opening.open_session()
    sent = sending.send(session, draft)
    if seconds is None:
        posting.report(sent)
    else:
        _await_reply(session, sent, seconds)
