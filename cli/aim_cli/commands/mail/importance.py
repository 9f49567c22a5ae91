import click

from aim_cli import opening, parsing
from chalkboard.format.message import IMPORTANCE
from chalkboard.mail import withdrawing


@click.command("importance")
@click.argument("message_id", metavar="ID")
@click.argument("level", type=click.Choice(IMPORTANCE, case_sensitive=False))
@click.option(
    "--expected-revision",
    type=click.IntRange(0),
    required=True,
    metavar="N",
    help="The revision that `mail status` shows; 0 until the first change.",
)
@parsing.common_options
def command(message_id: str, level: str, expected_revision: int) -> None:
    """Change the importance of your message, unless it has changed since you looked."""
    result = withdrawing.set_importance(opening.open_session(), message_id, level, expected_revision)
    parsing.emit(result.as_json(), result.describe())
