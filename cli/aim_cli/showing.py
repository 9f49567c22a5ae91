"""Printing mail: plain text in a pipe, and colour and tables on a terminal."""

import os
import select
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from aim_cli import parsing
from chalkboard.base.errors import TryLater
from chalkboard.base.text import inert, one_line
from chalkboard.delivery import budget
from chalkboard.format.layout import State
from chalkboard.mail import render
from chalkboard.mail.present import Mail
from chalkboard.mail.reading import View
from chalkboard.rules.verdicts import Trust

TRY_LATER = 75


def _on_terminal() -> bool:
    return sys.stdout.isatty() and not parsing.wants_json()


def mail(result: object, text: str) -> None:
    """Print text that holds message bodies. If this returns, the reader was still there to take it."""
    if _on_terminal():
        from rich.console import Console
        from rich.text import Text

        # Styled line by line, not parsed as Markdown: that would hide HTML and comments from the person overseeing.
        styles = {"## ": "bold cyan", "> Subject: ": "bold", ">": "", "READ RECEIPT": "yellow", "NOT DELIVERED": "red"}
        console = Console(soft_wrap=True, highlight=False)
        for line in inert(text).split("\n"):
            style = next((style for start, style in styles.items() if line.startswith(start)), "dim")
            console.print(Text(line, style="bold red" if line.startswith("## ") and "FORGED" in line else style))
        return
    parsing.emit(result, text)
    _require_reader()


def _require_reader() -> None:
    """A pipe takes 64 KB even from a reader such as `head` that then leaves, so give it a moment to be seen leaving."""
    if sys.platform != "win32":
        with suppress(ValueError):  # a captured stream has no descriptor
            descriptor = sys.stdout.fileno()
            if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                watcher = select.poll()
                watcher.register(descriptor, select.POLLERR | select.POLLHUP)
                if watcher.poll(20):
                    raise click.exceptions.Exit(1)


def table(result: object, heading: str, messages: Sequence[Mail], footer: str = "") -> None:
    if not (_on_terminal() and messages):
        parsing.emit(result, "\n".join(filter(None, [heading, *map(render.line, messages), footer])))
        return
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, header_style="dim", pad_edge=False)
    for column in ("Id", "Date (UTC)", "From", "Subject", "Notes"):
        grid.add_column(column, no_wrap=column in ("Id", "Date (UTC)"))
    for item in messages:
        notes = ", ".join(render.flags(item) + ["receipt owed"] * item.receipt_owed)
        cells = (item.id, item.date[:16].replace("T", " "), render.name(item.sender), one_line(item.subject), notes)
        grid.add_row(
            *map(Text, cells), style="red" if item.trust == Trust.FORGED else "bold" * (item.state == State.UNREAD)
        )
    Console().print(Text(inert(heading)), grid, *([Text(footer)] if footer else []))


def note_queued_marks(delay: TryLater | None) -> None:
    if delay and delay.code != budget.CODE:
        parsing.remark(f"The hub does not know yet that this was read. {delay}")


def finish(view: View) -> None:
    """End a command that read the hub: "could not look" must not exit like "no mail"."""
    if view.offline:
        raise click.exceptions.Exit(TRY_LATER)
