from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.base.errors import BadUsage
from chalkboard.reservations import lookup
from chalkboard.reservations.lookup import Listing
from chalkboard.session import Session


class ListLeases(Action[Listing], command="reservations", sandboxed=Sandboxed.ASKS):
    """List this project's live leases, or say who holds PATH: a file, a folder or a glob."""

    path: Annotated[str | None, argument()] = None
    everywhere: Annotated[bool, Input("List the leases of every project on the hub.", flag="--all")] = False
    max_age: float = 0

    def check(self) -> None:
        if self.path is not None and self.everywhere:
            raise BadUsage("A path belongs to one project; leave out --all.")

    def run(self, session: Session) -> Answer[Listing]:
        found = lookup.look(session, self.path, everywhere=self.everywhere, max_age=self.max_age)
        return answer(found, found.offline)
