import click

from aim_cli import opening, parsing
from chalkboard.keys import delegates


@click.command("list")
@parsing.common_options
def command() -> None:
    """Show your team's grants."""
    session = opening.open_session()
    session.hub.sync()
    found = delegates.listing(session)
    text = "\n".join(delegate.describe() for delegate in found) or f"{session.team} has no delegates."
    parsing.emit({"delegates": [delegate._asdict() for delegate in found]}, text)
