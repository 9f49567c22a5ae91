import click

from aim_cli import opening, parsing
from chalkboard.keys import team_keys


@click.command("revoke")
@click.argument("team")
@click.argument("key")
@parsing.common_options
def command(team: str, key: str) -> None:
    """Take KEY off TEAM's card for good, or turn down its request.

    KEY is a fingerprint or a .pub file. What it signed before stays verified; what arrives after is forged.
    """
    entry = team_keys.revoke(opening.open_session(), team, key)
    parsing.emit(entry._asdict(), entry.describe())
