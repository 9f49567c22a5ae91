import click

from aim_cli import opening, parsing
from chalkboard.keys import delegates


@click.command("revoke")
@click.argument("task")
@parsing.common_options
def command(task: str) -> None:
    """End a grant now. Mail that has arrived stays verified. A hub owner may name any team~task."""
    delegate = delegates.revoke(opening.open_session(), task)
    parsing.emit(delegate._asdict(), f"{delegate.address} revoked")
