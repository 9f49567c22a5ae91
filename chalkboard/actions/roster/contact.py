"""Choose who may write to your team, or ask another team for leave to write."""

from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.roster import contacts
from chalkboard.roster.contacts import Contacts
from chalkboard.roster.editing import Changed
from chalkboard.session import Session


class RestrictContact(Action[Changed], command="roster contact restrict", sandboxed=Sandboxed.QUEUES):
    """Take mail only from teams that you accept or have written to."""

    def run(self, session: Session) -> Answer[Changed]:
        return answer(contacts.restrict(session, True))


class OpenContact(Action[Changed], command="roster contact open", sandboxed=Sandboxed.QUEUES):
    """Take mail from any team that is not blocked. This is the default."""

    def run(self, session: Session) -> Answer[Changed]:
        return answer(contacts.restrict(session, False))


class RequestContact(Action[Changed], command="roster contact request", sandboxed=Sandboxed.QUEUES):
    """Ask TEAM to accept your mail."""

    team: Annotated[str, argument()]
    note: Annotated[str | None, Input("Why you want to write.", "TEXT")] = None

    def run(self, session: Session) -> Answer[Changed]:
        return answer(contacts.request(session, self.team, self.note))


class AcceptContact(Action[Changed], command="roster contact accept", sandboxed=Sandboxed.QUEUES):
    """Let TEAM write to you."""

    team: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[Changed]:
        return answer(contacts.decide(session, self.team, contacts.ACCEPTED))


class BlockContact(Action[Changed], command="roster contact block", sandboxed=Sandboxed.QUEUES):
    """Refuse mail and requests from TEAM, until you accept it."""

    team: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[Changed]:
        return answer(contacts.decide(session, self.team, contacts.BLOCKED))


class ListContacts(Action[Contacts], command="roster contact list", sandboxed=Sandboxed.ASKS):
    """Show who is accepted, blocked or asking."""

    def run(self, session: Session) -> Answer[Contacts]:
        found = contacts.look(session)
        return answer(found, found.view.offline)
