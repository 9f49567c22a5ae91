import sys

import click

from aim_cli.relay import serving
from chalkboard.base import hints


@click.command("relay", hidden=True)
@click.option("--program", default="aim")
@click.option("--late", is_flag=True)
@click.pass_context
def command(context: click.Context, program: str, late: bool) -> None:
    """Internal: carry out the sandbox's request that is on stdin."""
    hints.set_program(program)
    serving.run(context.find_root(), sys.stdin.buffer, late)
