import click

from aim_cli import opening, parsing, showing
from aim_cli.commands.roster import report
from chalkboard.roster import contacts


@click.group("contact")
@parsing.common_options
def command() -> None:
    """Choose who may write to your team, or ask another team for leave to write."""


@command.command("restrict")
@parsing.common_options
def restrict() -> None:
    """Take mail only from teams that you accept or have written to."""
    report(contacts.restrict(opening.open_session(), True))


@command.command("open")
@parsing.common_options
def open_to_all() -> None:
    """Take mail from any team that is not blocked. This is the default."""
    report(contacts.restrict(opening.open_session(), False))


@command.command("request")
@click.argument("team")
@click.option("--note", metavar="TEXT", help="Why you want to write.")
@parsing.common_options
def request(team: str, note: str | None) -> None:
    """Ask TEAM to accept your mail."""
    report(contacts.request(opening.open_session(), team, note))


@command.command("accept")
@click.argument("team")
@parsing.common_options
def accept(team: str) -> None:
    """Let TEAM write to you."""
    report(contacts.decide(opening.open_session(), team, contacts.ACCEPTED))


@command.command("block")
@click.argument("team")
@parsing.common_options
def block(team: str) -> None:
    """Refuse mail and requests from TEAM, until you accept it."""
    report(contacts.decide(opening.open_session(), team, contacts.BLOCKED))


@command.command("list")
@parsing.common_options
def list_contacts() -> None:
    """Show who is accepted, blocked or asking."""
    found = contacts.look(opening.open_session())
    parsing.emit(found.as_json(), found.describe())
    showing.finish(found.view)
