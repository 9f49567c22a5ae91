import click

from aim_cli import opening, parsing
from chalkboard.keys import team_keys


@click.command("seal")
@click.argument("wanted", type=click.BOOL, metavar="on|off")
@parsing.common_options
def command(wanted: bool) -> None:
    """Ask on your card that all mail to your team be sealed. Senders then need the `seal` extra."""
    session = opening.open_session()
    team_keys.ask_for_sealed_mail(session, wanted)
    how = "is sealed from now on" if wanted else "is sealed only when its sender chooses"
    parsing.emit({"team": session.team, "sealed": wanted}, f"Mail to {session.team} {how}.")
