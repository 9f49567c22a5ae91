from pathlib import Path

import click

from aim_cli import opening, parsing
from chalkboard.reservations import lookup


@click.command("reservations")
@click.argument("path", required=False)
@click.option("--all", "everywhere", is_flag=True, help="List the leases of every project on the hub.")
@parsing.common_options
def command(path: str | None, everywhere: bool) -> None:
    """List this project's live leases, or say who holds PATH: a file, a folder or a glob."""
    if path is not None and everywhere:
        raise click.UsageError("A path belongs to one project; leave out --all.")
    listing = lookup.look(opening.open_session(), path, folder=Path.cwd(), everywhere=everywhere)
    parsing.emit(listing.as_json(), listing.describe())
    if listing.offline:
        raise click.exceptions.Exit(75)
