import click

from aim_cli import opening, parsing
from chalkboard.mail import receipts


@click.command("ack")
@click.argument("message_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--note", metavar="TEXT", help="Up to 500 characters that the sender is shown once.")
@parsing.common_options
def command(message_ids: tuple[str, ...], note: str | None) -> None:
    """Give a receipt, which says "seen", not "accepted". It wakes nobody and needs no answer."""
    result = receipts.ack(opening.open_session(), message_ids, note)
    for receipt in result.receipts:
        if receipt.warning:
            parsing.remark(f"warning: {receipt.warning}")
    parsing.emit(result.as_json(), result.describe())
