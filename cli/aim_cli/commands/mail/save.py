from pathlib import Path

import click

from aim_cli import opening, parsing
from chalkboard.mail import attachments
from chalkboard.rules.verdicts import Trust
from chalkboard.sandbox import drop_folder
from chalkboard.session import Session


@click.command("save")
@click.argument("message_id", metavar="ID")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--into", "folder", type=Path, metavar="FOLDER", help="The default is continuity/attachments/ID.")
@parsing.common_options
def command(message_id: str, names: tuple[str, ...], folder: Path | None) -> None:
    """Save a message's attachments, or those named, and print their paths. No file is overwritten."""
    session = Session(opening.workspace())
    if drop_folder.state_is_read_only(session.hub):
        # The daemon writes no files for a sandbox, but what it has fetched can be read from here.
        saved = attachments.save(session, message_id, names, folder, max_age=None)
    else:
        saved = attachments.save(opening.open_session(), message_id, names, folder)
    if saved.trust == Trust.FORGED:
        parsing.remark(f"warning: {saved.id} is FORGED, so anyone may have written these.")
    parsing.emit(saved.as_json(), "\n".join(str(path) for _, path in saved.files))
