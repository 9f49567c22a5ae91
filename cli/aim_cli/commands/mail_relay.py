import sys

import click

from aim_cli import output, relay


@click.command("relay", hidden=True)
@click.option("--program", default="aim")
@click.option("--late", is_flag=True)
def command(program: str, late: bool) -> int:
    """Internal: carry out the sandbox's request that is on stdin."""
    output.chosen["program"] = program
    return relay.serve(sys.stdin.buffer, late=late)
