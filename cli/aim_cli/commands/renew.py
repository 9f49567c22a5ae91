from pathlib import Path

import click

from aim_cli import opening, parsing
from chalkboard.base import clock
from chalkboard.reservations import reserving


@click.command("renew")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@click.option("--ttl", metavar="TIME", help="How long from now.  [default: as long as the lease had]")
@parsing.common_options
def command(patterns: tuple[str, ...], ttl: str | None) -> None:
    """Extend your leases on these patterns, or all of yours in this project."""
    seconds = None if ttl is None else clock.duration(ttl)
    grant = reserving.renew(opening.open_session(), patterns, ttl=seconds, folder=Path.cwd())
    parsing.emit(grant.as_json(), grant.describe())
