from pathlib import Path

import click

from aim_cli import parsing
from chalkboard.base import hints
from chalkboard.upkeep import joining


@click.command("init")
@click.option("--team", metavar="NAME", help="The name that others write to.")
@click.option("--description", metavar="TEXT", help="What this team does, for its card.")
@click.option("--key", type=Path, metavar="FILE", help="Sign with this SSH key instead of a new one.")
@parsing.common_options
def command(team: str | None, description: str | None, key: Path | None) -> None:
    """Join a hub, or set one up in a repository that has no inboxes.

    Without --hub, and with none configured, the hub is embedded on this machine. Writes core/CONFIG.json and keeps its
    other keys. It is safe to run again.
    """
    joined = joining.join(team or parsing.chosen_address(), parsing.chosen_hub(), description=description, ssh_key=key)
    for remark in joined.remarks:
        parsing.remark(remark)
    parsing.emit(
        joined._asdict(),
        f"{joined.status}: {joined.team} on {joined.hub}\nConfig: {joined.config}\n"
        f"Next: `{hints.command('mail check')}`, or `{hints.command('mail send --help')}`",
    )
