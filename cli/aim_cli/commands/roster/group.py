import click

from aim_cli import opening, parsing
from aim_cli.commands.roster import report
from chalkboard.roster import editing


@click.command("group")
@click.argument("name")
@click.argument("members", nargs=-1)
@click.option("--remove", is_flag=True, help="Remove the group.")
@parsing.common_options
def command(name: str, members: tuple[str, ...], remove: bool) -> None:
    """Define a group that anyone can write to, or replace its members. `who` lists the groups."""
    if remove == bool(members):
        raise click.UsageError("Give either MEMBERS or --remove.")
    report(editing.set_group(opening.open_session(), name, members or None))
