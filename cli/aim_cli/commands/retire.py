import click

from aim_cli import opening, parsing
from chalkboard.roster import editing


@click.command("retire")
@click.option("--reason", default="", metavar="TEXT", help="Shown to whoever writes; say who takes over.")
@click.option("--undo", is_flag=True, help="Take mail again.")
@parsing.common_options
def command(reason: str, undo: bool) -> None:
    """Stop taking mail at this address, and release its leases. Its history stays."""
    session = opening.open_session()
    changed = editing.come_back(session) if undo else editing.retire(session, reason)
    parsing.emit(changed.as_json(), changed.describe())
