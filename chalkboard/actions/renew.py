from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.reservations import reserving
from chalkboard.reservations.reserving import Reserved
from chalkboard.session import Session


class Renew(Action[Reserved], command="renew", sandboxed=Sandboxed.ASKS):
    """Extend your leases on these patterns, or all of yours in this project."""

    patterns: Annotated[Sequence[str], argument("[PATTERN]...")] = ()
    ttl: Annotated[str | None, Input("How long from now.  [default: as long as the lease had]", "TIME")] = None

    def run(self, session: Session) -> Answer[Reserved]:
        return answer(reserving.renew(session, self.patterns, self.ttl))
