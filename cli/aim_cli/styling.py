"""Colour and tables, for a person at a terminal."""

from itertools import pairwise
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from aim_cli import output
from chalkboard.actions import Answer
from chalkboard.base import inert, one_line
from chalkboard.format import State
from chalkboard.mail import render
from chalkboard.mail.unread_report import Inbox
from chalkboard.roster.listing import Roster
from chalkboard.rules.verdicts import Trust

# Line by line, not parsed as Markdown: that would hide HTML and comments from the person overseeing.
_STYLES = {"## ": "bold cyan", ">": "", "Receipt owed": "yellow", "NOT DELIVERED": "red"}


def show(done: Answer[Any]) -> None:
    found = done.value
    if done.has_mail:
        console = Console(soft_wrap=True, highlight=False)
        for above, line in pairwise(["", *inert(done.text).split("\n")]):
            style = next((style for start, style in _STYLES.items() if line.startswith(start)), "dim")
            style = "bold" if line.startswith(">") and not above.startswith(">") else style  # the subject
            console.print(Text(line, style="bold red" if line.startswith("## ") and "FORGED" in line else style))
    elif isinstance(found, Roster) and found.members:
        grid = _table("Address", "Activity", "From its card")
        for member in found.members:
            cells = map(Text, (member.address, "; ".join(member.facts()), member.words()))
            grid.add_row(*cells, style="dim" if member.retired else "bold" * (member.address == found.view.team))
        Console().print(Text(inert(found.view.describe())), grid, *map(Text, found.group_lines()), sep="\n")
    elif (
        isinstance(found, Inbox)
        and found.messages
        and all(mail.recipient == found.view.team for mail in found.messages)
    ):
        grid = _table("Id", "Date (UTC)", "From", "Subject", "Notes")
        for mail in found.messages:
            notes = ", ".join(render.flags(mail) + ["receipt owed"] * mail.receipt_owed)
            row = (mail.id, mail.date[:16].replace("T", " "), render.name(mail.sender), one_line(mail.subject), notes)
            grid.add_row(
                *map(Text, row), style="red" if mail.trust == Trust.FORGED else "bold" * (mail.state == State.UNREAD)
            )
        footer = [Text(done.text.rpartition("\n")[2])] if found.remaining else []
        Console().print(Text(inert(found.view.describe())), grid, *footer)
    else:
        output.emit(done.json, done.text)


def _table(*columns: str) -> Table:
    grid = Table(box=None, header_style="dim", pad_edge=False)
    for column in columns:
        grid.add_column(column, no_wrap=column in ("Id", "Date (UTC)"))
    return grid
