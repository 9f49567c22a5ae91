import click

from aim_cli import parsing


@click.group("mail", cls=parsing.Commands, package=__name__)
@parsing.common_options
def command() -> None:
    """Send, read and answer mail."""
