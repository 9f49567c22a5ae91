import time

import click

from aim_cli import opening, parsing, showing
from chalkboard.base import addresses, clock
from chalkboard.base.text import one_line
from chalkboard.index import commit_log
from chalkboard.index.commit_log import Filter
from chalkboard.mail import render, threads
from chalkboard.reports import timeline
from chalkboard.rules import directory
from chalkboard.session import Session


@click.command("log")
@click.option("--team", metavar="ADDRESS", help="Only what it did, and what became of its mail.")
@click.option("--kind", "kinds", multiple=True, metavar="KIND", help="Only these, such as mail,reply or read.")
@click.option("--thread", metavar="ID", help="Only this thread: its key, or the id of a message in it.")
@click.option("--since", metavar="WHEN", help="A date, or an age such as 2h.")
@click.option("--until", metavar="WHEN", help="A bare date includes its whole day.")
@click.option("--limit", type=click.IntRange(0, 1_000_000), default=30, show_default=True, metavar="N")
@click.option("--before", metavar="COMMIT", help="Go on from where an earlier page ended.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing what happens; with --json, as JSON Lines.")
@click.option("--interval", default="10s", show_default=True, metavar="DURATION", help="How often --follow fetches.")
@parsing.common_options
def command(
    team: str | None,
    kinds: tuple[str, ...],
    thread: str | None,
    since: str | None,
    until: str | None,
    limit: int,
    before: str | None,
    follow: bool,
    interval: str,
) -> None:
    """Show what has happened on the hub, the latest last. Marks nothing read.

    \b
      aim log --team backend --since 2h
      aim log --kind mail,reply --follow
    """
    if follow and (before or until):
        raise click.UsageError("--follow has no end, so it cannot go with --before or --until.")
    seconds, (first, last) = clock.duration(interval), clock.period(since, until)
    session = opening.open_session()
    offline = session.hub.try_sync()
    if offline and not session.index.tip:
        raise offline
    chosen = Filter(
        address=directory.seen(session.index, team) if team is not None else None,
        kinds=[kind.lower() for typed in kinds for kind in addresses.split(typed)],
        thread=threads.key_of(session, thread) if thread is not None else None,
        since=first,
        until=last,
    )
    age = max(0, time.time() - (session.hub.synced_at or 0))
    heading = f"{session.hub.location.name}, synced {clock.span(age)} ago"
    if offline:
        heading += f"\nCould not look for anything newer. {offline}"
    if follow:
        parsing.remark(heading)
        for entry in timeline.follow(session, chosen, limit, max(seconds, 0.1), parsing.remark):
            parsing.emit(entry._asdict(), _line(entry))
    page = timeline.page(session, chosen, limit, before)
    entries = page.entries[::-1]
    lines = [heading]
    if page.before:
        lines.append(f"There are earlier entries: add --before {page.before[:12]}")
    lines += map(_line, entries) if entries or not limit else [_nothing(session, chosen)]
    result = {"hub": session.hub.location.name, "sync_age_seconds": round(age, 1), "before": page.before}
    result |= {"offline": str(offline)} if offline else {}
    parsing.emit({**result, "entries": [entry._asdict() for entry in entries]}, "\n".join(lines))
    if offline:
        raise click.exceptions.Exit(showing.TRY_LATER)


def _line(entry: timeline.LogEntry) -> str:
    """As in every listing, what follows `>` is someone else's text."""
    message = entry.messages[0] if len(entry.messages) == 1 else "-"
    flag = " (FORGED)" if entry.forged else ""
    return f"{entry.date} {message:12} {render.name(entry.actor)}{flag} > {entry.summary}"


def _nothing(session: Session, chosen: Filter) -> str:
    if chosen.kinds and set(chosen.kinds) - set(known := commit_log.kinds(session.index)):
        return f"Nothing matches. The kinds on this hub are: {one_line(', '.join(known))}."
    return "Nothing matches." if session.index.tip else "Nothing has happened on this hub yet."
