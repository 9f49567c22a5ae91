import sys

import click

from aim_cli import opening, parsing, showing
from chalkboard.base.text import inert
from chalkboard.roster import listing


def _table(roster: listing.Roster) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table("Address", "Activity", "From its card", box=None, header_style="dim", pad_edge=False)
    for member in roster.members:
        cells = (member.address, "; ".join(member.facts()), member.words())
        grid.add_row(
            *map(Text, cells), style="dim" if member.retired else "bold" * (member.address == roster.view.team)
        )
    Console().print(Text(inert(roster.view.describe())), grid, *map(Text, roster.group_lines()), sep="\n")


@click.command("who")
@click.option("--all", "everyone", is_flag=True, help="Include retired addresses and delegates.")
@parsing.common_options
def command(everyone: bool) -> None:
    """List who can be written to, what they are doing, and how much they have unread."""
    roster = listing.who(opening.open_session(), everyone=everyone)
    if sys.stdout.isatty() and roster.members and not parsing.wants_json():
        _table(roster)
    else:
        parsing.emit(roster.as_json(), roster.describe())
    showing.finish(roster.view)
