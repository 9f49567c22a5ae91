import click

from aim_cli import opening, parsing
from aim_cli.commands.roster import report
from chalkboard.roster import editing


@click.command("card")
@click.option("--description", metavar="TEXT", help="What you are for.")
@click.option("--program", metavar="NAME", help="The agent host, such as codex.")
@click.option("--model", metavar="NAME", help="The model that it runs.")
@click.option("--task", metavar="TEXT", help="What you are doing now.")
@parsing.common_options
def command(**profile: str | None) -> None:
    """Update what `who` says about you. An empty value clears a field."""
    if all(value is None for value in profile.values()):
        raise click.UsageError("Give a field to change, such as --task. `who` shows your card.")
    report(editing.describe(opening.open_session(), **profile))
