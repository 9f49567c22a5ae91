import click

from aim_cli import opening, parsing
from aim_cli.commands.roster import report
from chalkboard.roster import editing


@click.command("alias")
@click.argument("name")
@click.option("--remove", is_flag=True, help="Give the alias up.")
@parsing.common_options
def command(name: str, remove: bool) -> None:
    """Give your team a second name. Mail to it reaches you, and a config that names it acts as you."""
    report(editing.set_alias(opening.open_session(), name, remove=remove))
