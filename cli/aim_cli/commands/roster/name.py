import click

from aim_cli import opening, parsing
from chalkboard.roster import editing, name_generator
from chalkboard.session import Session


@click.command("name")
@parsing.common_options
def command() -> None:
    """Print a memorable name that nobody on the hub has, for `init --team`."""
    workspace = opening.workspace()
    if workspace.location:
        session = Session(workspace)
        if offline := session.hub.try_sync():
            parsing.remark(f"The name was checked only against the last sync. {offline}")
        name = editing.unused_name(session)
    else:
        name = name_generator.generate(())
    parsing.emit({"name": name}, name)
