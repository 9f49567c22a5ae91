import click

from aim_cli import opening, parsing, showing
from chalkboard.mail import reading, render
from chalkboard.mail.present import Mail


@click.command("read")
@click.argument("message_id", metavar="ID")
@click.option("--peek", is_flag=True, help="Do not mark it read.")
@parsing.common_options
def command(message_id: str, peek: bool) -> None:
    """Show one message whole, and mark it read. The start of an id is enough."""

    def show(view: reading.View, messages: list[Mail]) -> None:
        shown = [render.message(mail, as_recipient=mail.recipient == view.team) for mail in messages]
        others = {"others": [mail.as_json() for mail in messages[1:]]} if messages[1:] else {}
        result = view.as_json() | messages[0].as_json() | others
        showing.mail(result, "\n\n".join([view.describe(), render.QUOTED_NOTE, *shown]))

    showing.note_queued_marks(reading.read(opening.open_session(), message_id, show, peek=peek))
