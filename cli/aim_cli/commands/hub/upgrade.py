import click

from aim_cli import opening, parsing
from chalkboard.base import addresses
from chalkboard.format import layout
from chalkboard.upkeep import upgrading


@click.command("upgrade")
@parsing.common_options
def command() -> None:
    """Move a first-generation hub to format 1, in one commit.

    Do this once its shell clients are retired. Read mail is then filed by day, which can stop their rebase.
    """
    session = opening.open_session()
    upgraded = upgrading.upgrade(session.hub, session.workspace.address or addresses.HUMAN)
    name = session.hub.location.name
    text = f"{name} {'now has' if upgraded else 'already has'} format {layout.FORMAT}."
    parsing.emit({"hub": name, "format": layout.FORMAT, "upgraded": upgraded}, text)
