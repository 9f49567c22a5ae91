from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base import clock
from chalkboard.reports import status
from chalkboard.reports.status import HubStatus
from chalkboard.session import Session
from chalkboard.tasks import departures


class ShowHubStatus(Action[HubStatus], command="status", sandboxed=Sandboxed.ASKS):
    """Who is doing what: each open task with its owner and files, who waits for whom, and what needs a person."""

    since: Annotated[str | None, Input("Also what was finished, decided and went wrong, as in 8h.", "TIME")] = None
    max_age: float | None = 0

    def run(self, session: Session) -> Answer[HubStatus]:
        since, _ = clock.period(self.since, None)
        view = session.look(self.max_age)
        if not view.offline:
            departures.report(session)
        if since:
            view = view._replace(offline=session.fetch_history(since, view.offline) or view.offline)
        found = status.status(session, view, since)
        return Answer(found, found.as_json(), found.describe(), view.offline)

    def run_on_several(self, session: Session) -> Answer[HubStatus]:
        from chalkboard.actions import several_hubs

        covered = several_hubs.synced(session, self.max_age)
        parts = several_hubs.from_each(covered, self.run)
        share = status.BUDGET // len(covered)
        return several_hubs.gathered(
            covered, [(each, done._replace(text=done.value.describe(share))) for each, done in parts]
        )
