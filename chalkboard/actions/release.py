from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.reservations import releasing
from chalkboard.reservations.releasing import Released
from chalkboard.session import Session


class Release(Action[Released], command="release", sandboxed=Sandboxed.QUEUES):
    """Release your leases on these patterns, or all of yours in this project."""

    patterns: Annotated[Sequence[str], argument("[PATTERN]...")] = ()
    force: Annotated[bool, Input("Break someone else's lease, and mail them. Needs --reason.")] = False
    reason: Annotated[str, Input("Why the lease is being broken.", "TEXT")] = ""
    lease_id: str | None = None  # of a lease to break, in any project

    def run(self, session: Session) -> Answer[Released]:
        if self.lease_id is not None:
            return answer(releasing.force_by_id(session, self.lease_id, self.reason))
        if self.force:
            return answer(releasing.force(session, self.patterns, self.reason))
        return answer(releasing.release(session, self.patterns))
