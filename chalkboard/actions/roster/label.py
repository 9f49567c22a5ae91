"""Give one agent inside your team an inbox of its own, such as backend#bot1."""

from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.base import Refused, addresses, do
from chalkboard.roster import editing
from chalkboard.roster.editing import Changed
from chalkboard.roster.listing import Roster, member
from chalkboard.rules import directory
from chalkboard.session import Session


class CreateLabel(Action[Changed], command="roster label create", sandboxed=Sandboxed.QUEUES):
    """Create a label, or reopen an archived one. Without NAME, a memorable one is generated."""

    name: Annotated[str | None, argument()] = None
    description: Annotated[str | None, Input("What this agent is for.", "TEXT")] = None

    def run(self, session: Session) -> Answer[Changed]:
        session.look()
        address = _label(session, editing.unused_name(session) if self.name is None else self.name)
        changes = {"description": editing.card_text("description", self.description)} if self.description else {}
        delay = editing.change_entry(session, address, f"Label: {address}", {"retired": None, **changes})
        summary = session.say(f"{address} has an inbox. To be it here: " + do("roster bind", address))
        return answer(Changed(address, summary, delay))


class ListLabels(Action[Roster], command="roster label list", sandboxed=Sandboxed.ASKS):
    """List your team's labels, archived ones too."""

    def run(self, session: Session) -> Answer[Roster]:
        view = session.look()
        listed = [name for name in directory.known(session.index) if name.startswith(f"{session.team}#")]
        roster = Roster(view, [member(session.index, name) for name in listed], {})
        return answer(roster, roster.view.offline)


class ArchiveLabel(Action[Changed], command="roster label archive", sandboxed=Sandboxed.QUEUES):
    """Retire a label. Its history stays."""

    name: Annotated[str, argument()]
    reason: Annotated[str, Input("Shown to whoever writes to it.", "TEXT")] = ""

    def run(self, session: Session) -> Answer[Changed]:
        session.look()
        address = _label(session, self.name)
        if not directory.exists(session.index, address):
            hint = "See " + do("roster label list") + "."
            raise Refused(f"There is no label {address}.", hint, code="not_found")
        return answer(editing.retire(session.acting_as(address), self.reason))


def _label(session: Session, typed: str) -> str:
    address = addresses.parse(typed if "#" in addresses.fold(typed) else f"{session.team}#{typed.strip()}")
    address = directory.canonical(session.index, address)
    if addresses.team_of(address) != session.team:
        raise Refused(f"{address} is not a label of {session.team}.", "A team manages only its own labels.")
    return address
