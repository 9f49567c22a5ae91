from pathlib import Path

import click

from aim_cli import opening, parsing
from chalkboard.keys import team_keys


@click.command("rotate")
@click.option("--key", type=Path, metavar="FILE", help="Change to this SSH key instead of a new one.")
@parsing.common_options
def command(key: Path | None) -> None:
    """Replace this machine's key and revoke the old one. Old mail stays verified, and can still be opened here."""
    entry = team_keys.rotate(opening.open_session(), key)
    parsing.emit(entry._asdict(), entry.describe())
