import click

from aim_cli import parsing


@click.group("guard", cls=parsing.Commands, package=__name__)
@parsing.common_options
def command() -> None:
    """Stop commits and pushes that touch files reserved by someone else."""
