import click

from aim_cli import opening, parsing
from chalkboard.mail import withdrawing


@click.command("withdraw")
@click.argument("message_id", metavar="ID")
@click.option("--to", multiple=True, metavar="TO", help="Only from these recipients.")
@parsing.common_options
def command(message_id: str, to: tuple[str, ...]) -> None:
    """Take your message back from those who have not read it.

    Each recipient is reported as withdrawn, already withdrawn or too late. History keeps the text.
    """
    result = withdrawing.withdraw(opening.open_session(), message_id, to)
    parsing.emit(result.as_json(), result.describe())
