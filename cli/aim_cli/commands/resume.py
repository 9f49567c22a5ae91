import click

from aim_cli import opening, parsing, showing
from chalkboard.reports import resume


@click.command("resume")
@click.option(
    "--budget",
    type=click.IntRange(resume.LEAST_BUDGET),
    default=resume.BUDGET,
    show_default=True,
    metavar="N",
    help="Print at most N characters.",
)
@parsing.common_options
def command(budget: int) -> None:
    """Pick up with an empty context: who you are, and the mail, receipts, replies and leases that are open."""
    result = resume.resume(opening.open_session(), budget)
    parsing.emit(result.as_json(), result.describe())
    showing.finish(result.view)
