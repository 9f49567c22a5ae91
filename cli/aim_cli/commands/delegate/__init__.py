import click

from aim_cli import parsing


@click.group("delegate", cls=parsing.Commands, package=__name__)
@parsing.common_options
def command() -> None:
    """Give a task its own identity, team~task, limited in time and reach."""
