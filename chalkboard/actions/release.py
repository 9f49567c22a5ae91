from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.base.errors import Refused
from chalkboard.base.hints import do, tip
from chalkboard.reservations import lease_text, projects, releasing
from chalkboard.reservations.releasing import Released
from chalkboard.rules import leases
from chalkboard.session import Session


class Release(Action[Released], command="release", sandboxed=Sandboxed.QUEUES):
    """Release your leases on these patterns, or all of yours in this project."""

    patterns: Annotated[Sequence[str], argument("[PATTERN]...")] = ()
    force: Annotated[bool, Input("Break someone else's lease, and mail them. Needs --reason.")] = False
    reason: Annotated[str, Input("Why the lease is being broken.", "TEXT")] = ""
    lease_id: str | None = None  # of a lease to break, in any project

    def run(self, session: Session) -> Answer[Released]:
        return answer(self._by_force(session) if self.force or self.lease_id is not None else self._own(session))

    def _own(self, session: Session) -> Released:
        project, offline = projects.of(session), session.hub.try_sync()
        try:
            held = releasing.choose_mine(session, project, self.patterns)
        except Refused as refusal:
            if refusal.code != releasing.NOT_HELD or not session.door.recall("release"):
                raise offline if offline and refusal.code == releasing.NOT_HELD else refusal from None
            held = []
        session.door.note("release", "begun")
        if not offline:
            kept = not held and bool(releasing.held_here(session, project))
            return releasing.give_up(session, held)._replace(kept=kept)
        if not held:
            raise offline
        session.hub.accept([session.operation(releasing.own_payload(session, held))])
        return Released(held, offline)

    def _by_force(self, session: Session) -> Released:
        if self.lease_id is None and not self.patterns:
            raise Refused("A forced release must name its patterns.", "See " + do("reservations") + ".")
        if not (reason := lease_text.checked_reason(self.reason)):
            hint = tip("reason", "Add {} WHY.")
            raise Refused("A forced release needs a reason, which is mailed to the holder.", hint)
        session.hub.sync()
        if self.lease_id is None:
            among = leases.in_projects(session.index, (project := projects.of(session)).keys)
            broken = releasing.choose(session, among, project, self.patterns, "There is")
        elif not (broken := [lease for lease in leases.recorded(session.index) if lease.id == self.lease_id]):
            raise Refused("That lease has already ended.", "Look at the leases again.", code=releasing.NOT_HELD)
        return releasing.break_leases(session, broken, reason)
