from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from chalkboard.actions import Action, Answer, Input, argument
from chalkboard.base import addresses, clock, count
from chalkboard.export import bundle
from chalkboard.export.bundle import Exported
from chalkboard.index.oversight import Selection
from chalkboard.session import Session


class Export(Action[Exported], command="export"):
    """Write mail into the new FOLDER, as a site that opens from disk or as an mbox file.

    With no filter, all mail is written. Sealed mail appears without its text and attachments. Marks nothing read.
    `aim verify` checks the folder against its manifest.

    \b
      aim export review --thread bd-123 --sign
      aim export january --format mbox --since 2030-01-01 --until 2030-01-31
    """

    folder: Annotated[Path, argument()]
    form: Annotated[Literal["site", "mbox"], Input(flag="--format")] = "site"
    threads: Annotated[
        Sequence[str], Input("A thread's key, or the id of a message in it.", "ID", flag="--thread")
    ] = ()
    teams: Annotated[Sequence[str], Input("Mail from or to this address.", "ADDRESS", flag="--team")] = ()
    since: Annotated[str | None, Input("A date, or an age such as 7d.", "WHEN")] = None
    until: Annotated[str | None, Input("A bare date includes its whole day.", "WHEN")] = None
    sign: Annotated[bool, Input("Sign the manifest with your key.")] = False

    def run(self, session: Session) -> Answer[Exported]:
        names = [name for typed in self.teams for name in addresses.split(typed) or [typed]]
        chosen = Selection(self.threads, names, *clock.period(self.since, self.until))
        done = bundle.export(session, self.folder, chosen, form=self.form, sign=self.sign)
        session.warn(*done.warnings)
        text = f"exported {count(done.messages, 'message')} in {count(done.threads, 'thread')}: {done.open}"
        return Answer(done, done._asdict(), text + f"\nSigned with {done.fingerprint}" * bool(done.fingerprint))
