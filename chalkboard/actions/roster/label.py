"""Give one agent inside your team an inbox of its own, such as backend#bot1."""

from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.roster import editing, listing
from chalkboard.roster.editing import Changed
from chalkboard.roster.listing import Roster
from chalkboard.session import Session


class CreateLabel(Action[Changed], command="roster label create", sandboxed=Sandboxed.QUEUES):
    """Create a label, or reopen an archived one. Without NAME, a memorable one is generated."""

    name: Annotated[str | None, argument()] = None
    description: Annotated[str | None, Input("What this agent is for.", "TEXT")] = None

    def run(self, session: Session) -> Answer[Changed]:
        return answer(editing.create_label(session, self.name, self.description))


class ListLabels(Action[Roster], command="roster label list", sandboxed=Sandboxed.ASKS):
    """List your team's labels, archived ones too."""

    def run(self, session: Session) -> Answer[Roster]:
        roster = listing.labels(session)
        return answer(roster, roster.view.offline)


class ArchiveLabel(Action[Changed], command="roster label archive", sandboxed=Sandboxed.QUEUES):
    """Retire a label. Its history stays."""

    name: Annotated[str, argument()]
    reason: Annotated[str, Input("Shown to whoever writes to it.", "TEXT")] = ""

    def run(self, session: Session) -> Answer[Changed]:
        return answer(editing.archive_label(session, self.name, self.reason))
