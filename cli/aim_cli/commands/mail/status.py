import click

from aim_cli import opening, parsing, showing
from chalkboard.mail import tracking


@click.command("status")
@click.argument("message_id", metavar="ID")
@parsing.common_options
def command(message_id: str) -> None:
    """Show each recipient as queued, unread, read, acknowledged, withdrawn or held."""
    view, status = tracking.status(opening.open_session(), message_id)
    parsing.emit(view.as_json() | status.as_json(), f"{view.describe()}\n{status.describe()}")
    showing.finish(view)
