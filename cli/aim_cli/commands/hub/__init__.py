import click

from aim_cli import parsing


@click.group("hub", cls=parsing.Commands, package=__name__)
@parsing.common_options
def command() -> None:
    """Look after the hub itself."""
