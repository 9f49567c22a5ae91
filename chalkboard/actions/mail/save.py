from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.mail import attachments
from chalkboard.mail.attachments import Saved
from chalkboard.rules.verdicts import Trust
from chalkboard.sandbox import drop_folder
from chalkboard.session import Session


class SaveAttachments(Action[Saved], command="mail save", sandboxed=Sandboxed.RUNS):
    """Save a message's attachments, or those named, and print their paths. No file is overwritten."""

    message_id: Annotated[str, argument("ID")]
    names: Annotated[Sequence[str], argument("[NAME]...")] = ()
    folder: Annotated[Path | None, Input("The default is continuity/attachments/ID.", "FOLDER", flag="--into")] = None

    def run(self, session: Session) -> Answer[Saved]:
        # The daemon writes no files for a sandbox, but what it has fetched can be read from there.
        max_age = None if drop_folder.state_is_read_only(session.hub) else 0
        saved = attachments.save(session, self.message_id, self.names, self.folder, max_age)
        if saved.trust == Trust.FORGED:
            session.warn(f"{saved.id} is FORGED, so anyone may have written these.")
        return Answer(saved, saved.as_json(), "\n".join(str(path) for _, path in saved.files))
