import click

from aim_cli import opening, parsing
from chalkboard.keys import team_keys
from chalkboard.rules.key_history import KeyHistory


@click.command("list")
@click.argument("team", required=False)
@parsing.common_options
def command(team: str | None) -> None:
    """Show the hub's owners, and the keys that are approved, waiting or revoked."""
    session = opening.open_session()
    session.hub.sync()
    history = KeyHistory(session.index)
    entries, owners = (
        team_keys.listing(history, team and team_keys.team_named(session, team)),
        list(history.government().owners),
    )
    lines = [f"Owners: {', '.join(owners) or 'none yet'}", *(entry.describe() for entry in entries)]
    parsing.emit({"owners": owners, "keys": [entry._asdict() for entry in entries]}, "\n".join(lines))
