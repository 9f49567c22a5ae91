import click

from aim_cli import opening, parsing, showing
from chalkboard.base import hints
from chalkboard.mail import queue


@click.command("flush")
@parsing.common_options
def command() -> None:
    """Deliver what is queued, and fold overflow, now. Exits 75 if anything must stay queued."""
    flushed = queue.flush(opening.open_session().hub)
    result = {"delivered": flushed.delivered, "queued": flushed.queued, "returned": flushed.returned}
    text = f"{flushed.delivered} delivered, {flushed.queued} still queued"
    if flushed.returned:
        text += f", {flushed.returned} came back: see `{hints.command('mail outbox')}`"
    if not flushed.delay:
        parsing.emit(result, text)
        return
    parsing.emit(result | {"reason": str(flushed.delay)}, f"{text}\n{flushed.delay}")
    raise click.exceptions.Exit(showing.TRY_LATER)
