import click

from aim_cli import opening, parsing, showing
from aim_cli.commands.roster import report
from chalkboard.roster import editing, listing


@click.group("label")
@parsing.common_options
def command() -> None:
    """Give one agent inside your team an inbox of its own, such as backend#bot1."""


@command.command("create")
@click.argument("name", required=False)
@click.option("--description", metavar="TEXT", help="What this agent is for.")
@parsing.common_options
def create(name: str | None, description: str | None) -> None:
    """Create a label, or reopen an archived one. Without NAME, a memorable one is generated."""
    report(editing.create_label(opening.open_session(), name, description))


@command.command("list")
@parsing.common_options
def list_labels() -> None:
    """List your team's labels, archived ones too."""
    roster = listing.labels(opening.open_session())
    parsing.emit(roster.as_json(), roster.describe())
    showing.finish(roster.view)


@command.command("archive")
@click.argument("name")
@click.option("--reason", default="", metavar="TEXT", help="Shown to whoever writes to it.")
@parsing.common_options
def archive(name: str, reason: str) -> None:
    """Retire a label. Its history stays."""
    report(editing.archive_label(opening.open_session(), name, reason))
