import click

from aim_cli import opening, parsing
from chalkboard.mail import reading


@click.command("discard")
@click.argument("file_id", metavar="ID")
@parsing.common_options
def command(file_id: str) -> None:
    """Clear your inbox of an unreadable file, or of sealed mail that no key opens. History keeps it."""
    copy, delay = reading.discard(opening.open_session(), file_id)
    result = (
        {"id": copy.id, "status": "queued", "reason": str(delay)} if delay else {"id": copy.id, "status": "discarded"}
    )
    parsing.emit(result, f"queued the removal of {copy.id}. {delay}" if delay else f"discarded {copy.id}")
