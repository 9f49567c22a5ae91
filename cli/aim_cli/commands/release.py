from pathlib import Path

import click

from aim_cli import opening, parsing
from chalkboard.reservations import releasing


@click.command("release")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@click.option("--force", is_flag=True, help="Break someone else's lease, and mail them. Needs --reason.")
@click.option("--reason", default="", metavar="TEXT", help="Why the lease is being broken.")
@parsing.common_options
def command(patterns: tuple[str, ...], force: bool, reason: str) -> None:
    """Release your leases on these patterns, or all of yours in this project."""
    session = opening.open_session()
    if force:
        released = releasing.force(session, patterns, reason, folder=Path.cwd())
    else:
        released = releasing.release(session, patterns, folder=Path.cwd())
    parsing.emit(released.as_json(), released.describe())
