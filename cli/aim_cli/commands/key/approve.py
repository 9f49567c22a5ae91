import click

from aim_cli import opening, parsing
from chalkboard.keys import team_keys


@click.command("approve")
@click.argument("team")
@click.argument("key")
@parsing.common_options
def command(team: str, key: str) -> None:
    """Put KEY on TEAM's card, from an approved machine of that team or as a hub owner.

    KEY is the fingerprint that the new machine printed, or a .pub file. Whoever holds it can then act as TEAM, and
    anyone who can push can ask: take the fingerprint from that machine, not from mail.
    """
    entry = team_keys.approve(opening.open_session(), team, key)
    parsing.emit(entry._asdict(), entry.describe())
