import click

from aim_cli import opening, parsing, showing
from chalkboard.mail import threads, unread_report


@click.command("thread")
@click.argument("reference", metavar="ID")
@click.option("--limit", type=click.IntRange(1, 10_000), metavar="N", help="Show N messages whole, however long.")
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Skip the first N.")
@click.option("--peek", is_flag=True, help="Mark nothing read.")
@parsing.common_options
def command(reference: str, limit: int | None, offset: int, peek: bool) -> None:
    """Show an exchange in reply order, and mark your part of it read.

    ID is any message in it, or a thread key such as bd-123.
    """
    session = opening.open_session()
    budget = None if limit else unread_report.BUDGET
    thread = threads.thread(session, reference, limit=limit or unread_report.MOST, offset=offset, budget=budget)
    showing.mail(thread.as_json(), thread.describe())
    if not peek:
        showing.note_queued_marks(threads.mark_shown(session, thread))
    showing.finish(thread.view)
