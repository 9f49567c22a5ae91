import click

from aim_cli import opening, parsing, posting
from chalkboard.mail import typed_notice


@click.command("notice")
@click.argument("to")
@click.option("--resource", required=True, metavar="ID", help="What it is about, such as staging-db.")
@click.option("--phase", required=True, metavar="ID", help="The piece of work, such as migration-7.")
@click.option("--state", required=True, type=click.Choice(list(typed_notice.NEXT_ACTIONS)))
@click.option(
    "--next",
    "next_action",
    required=True,
    metavar="ACTION",
    help="none, which is quiet; retry_admission after released; drop_dependency after cancelled.",
)
@click.option("--idempotency-key", "key", required=True, metavar="ID", help="A repeat returns the first notice.")
@parsing.common_options
def command(to: str, **fields: str) -> None:
    """Say that a resource is released or a phase cancelled. The subject and body are generated.

    Each ID is 1 to 96 letters, digits and _ . : -
    """
    posting.report(typed_notice.send(opening.open_session(), to, **fields))
