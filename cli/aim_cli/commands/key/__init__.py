import click

from aim_cli import parsing


@click.group("key", cls=parsing.Commands, package=__name__)
@parsing.common_options
def command() -> None:
    """Look after the keys that sign and open mail. `init` makes the first."""
