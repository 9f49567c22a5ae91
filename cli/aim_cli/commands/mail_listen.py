from pathlib import Path
from typing import Any

import click

from aim_cli import context, parsing
from chalkboard.base import Ending, addresses, clock, inert_json
from chalkboard.delivery import watcher
from chalkboard.listening import feed, listener


@click.command("listen")
@click.option("--cursor-file", type=Path, metavar="FILE", help="Keep the place here, and go on from it next time.")
@click.option("--once", is_flag=True, help="Fetch, print what there is, and exit.")
@click.option("--from-now", is_flag=True, help="With no saved place, skip what has already happened.")
@click.option("--max-events", type=click.IntRange(1), metavar="N", help="Exit after N events.")
@click.option("--event", "kinds", multiple=True, metavar="KIND", help=f"Only these: {', '.join(feed.KINDS)}.")
@click.option(
    "--subscribe", multiple=True, metavar="KEY", help="Also the steps and all the mail of this task or thread."
)
@click.option("--timeout", metavar="TIME", help="Exit after this long, such as 90 or 5m.")
@click.option("--interval", default="10s", show_default=True, metavar="MINUTES", help="Between fetches.")
@parsing.doorbell_options
@parsing.common_options
def command(
    once: bool, kinds: tuple[str, ...], subscribe: tuple[str, ...], timeout: str | None, interval: str, **options: Any
) -> None:
    """Print one JSON line for each message, receipt and withdrawal that concerns you.

    Each comes at least once, so skip ids that you have seen. Nothing is marked read, and bodies are left out. With no
    cursor and no --from-now, it starts at your first message. Exits 75 if it ends with the hub out of reach.
    """
    session = context.open_session()
    followed = [feed.subscription(session, key) for key in addresses.split(subscribe)]
    offline = listener.listen(
        session,
        lambda event: print(inert_json(event), flush=True),
        kinds=feed.known_kinds([*map(str.lower, addresses.split(kinds)), *followed]),
        timeout=0 if once else None if timeout is None else clock.duration(timeout),
        interval=watcher.interval(interval, "m"),
        **options,
    )
    if offline:
        raise click.exceptions.Exit(Ending.TRY_LATER)
