import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from aim_cli import opening, parsing, showing
from chalkboard.index import full_text
from chalkboard.mail import search

_BUILDING = "Indexing mail for search"


@contextmanager
def _progress() -> Iterator[full_text.Progress]:
    """A bar on a terminal, and in a pipe a line for each quarter."""
    with ExitStack() as stack:
        bars: list[Any] = []
        told: set[int] = set()

        def report(done: int, total: int) -> None:
            if sys.stderr.isatty():
                from rich.console import Console
                from rich.progress import Progress

                if not bars:
                    bars.append(stack.enter_context(Progress(console=Console(stderr=True), transient=True)))
                    bars[0].add_task(_BUILDING)
                bars[0].update(bars[0].task_ids[0], completed=done, total=total)
            elif (quarter := 4 * done // total) not in told:
                told.add(quarter)
                parsing.remark(f"{_BUILDING}: {100 * done // total}%")

        yield report


@click.command("search")
@click.argument("text", nargs=-1)
@click.option("--from", "sender", metavar="ADDRESS", help="Only mail from this sender.")
@click.option("--to", metavar="ADDRESS", help="Only mail that this address got.")
@click.option("--since", metavar="WHEN", help="A date, a time (UTC), or an age such as 2h.")
@click.option("--until", metavar="WHEN", help="The same. A bare date includes its whole day.")
@click.option("--thread", metavar="ID", help="Only this thread: its key, or any message in it.")
@click.option("--syntax", is_flag=True, help='Read "phrases", (brackets), AND, OR, NOT and prefix* in TEXT.')
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, metavar="N")
@click.option("--cursor", metavar="CURSOR", help="Go on from where the last page ended.")
@parsing.common_options
def command(text: tuple[str, ...], limit: int, cursor: str | None, **filters: Any) -> None:
    """Find mail anywhere on the hub, newest first. Marks nothing read.

    Every word must appear, and punctuation is literal: ABC-12, C++ and api/export.py work as typed. With the hub out of
    reach it searches the last sync, and exits 75 only if that has no match.
    """
    with _progress() as report:
        query = search.Query(" ".join(text), **filters)
        results = search.search(opening.open_session(), query, limit=limit, cursor=cursor, progress=report)
    parsing.emit(results.as_json(), results.describe())
    for doubt in results.doubts:
        parsing.remark(doubt)
    if not results.hits:
        showing.finish(results.view)
