import click

from aim_cli import parsing


@click.group("postmaster", cls=parsing.Commands, package=__name__)
@parsing.common_options
def command() -> None:
    """Stop loops, and pass mail that needs a person to an issue tracker."""
