from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base import TryLater, addresses, clock, one_line
from chalkboard.index import commit_log
from chalkboard.index.commit_log import Filter
from chalkboard.mail import threads
from chalkboard.reports import timeline
from chalkboard.reports.timeline import LogPage
from chalkboard.rules import directory
from chalkboard.session import Session


class ShowLog(Action[LogPage], command="log", sandboxed=Sandboxed.ASKS):
    """Show what has happened on the hub, the latest last. Marks nothing read.

    \b
      aim log --team backend --since 2h
      aim log --kind mail,reply --follow
    """

    team: Annotated[str | None, Input("Only what it did, and what became of its mail.", "ADDRESS")] = None
    kinds: Annotated[Sequence[str], Input("Only these, such as mail,reply or read.", "KIND", flag="--kind")] = ()
    thread: Annotated[str | None, Input("Only this thread: its key, or the id of a message in it.", "ID")] = None
    since: Annotated[str | None, Input("A date, or an age such as 2h.", "WHEN")] = None
    until: Annotated[str | None, Input("A bare date includes its whole day.", "WHEN")] = None
    limit: Annotated[int, Input(metavar="N", most=1_000_000)] = 30
    before: Annotated[str | None, Input("Go on from where an earlier page ended.", "COMMIT")] = None

    def look(self, session: Session) -> tuple[Filter, str, TryLater | None]:
        """Sync, and give the filter, a heading, and why the hub could not be read."""
        period, offline = clock.period(self.since, self.until), session.hub.sync_if_possible()
        address = None if self.team is None else directory.seen(session.index, self.team)
        thread = None if self.thread is None else threads.key_of(session, self.thread)
        kinds = [kind.lower() for kind in addresses.split(self.kinds)]
        heading = f"{session.hub.location.name}, {clock.synced(session.hub.sync_age)}"
        heading += f"\nCould not look for anything newer. {offline}" if offline else ""
        return Filter(address, kinds, thread, *period), heading, offline

    def _fetch_page(self, session: Session, chosen: Filter, offline: TryLater | None) -> TryLater | None:
        """The latest entries need no history from before a checkpoint."""
        index = session.index
        if not index.start:
            return None
        if not self.before or index.seq_of(self.before.lower()):
            page = timeline.page(session, chosen, self.limit, self.before)
            if page.before and index.is_whole_from(index.seq_of(page.before)):
                return None
        return session.fetch_history(chosen.since, offline)

    def run(self, session: Session) -> Answer[LogPage]:
        chosen, heading, offline = self.look(session)
        lack, hub = self._fetch_page(session, chosen, offline), session.hub
        page, offline = timeline.page(session, chosen, self.limit, self.before), lack or offline
        heading += f"\n{lack.cause}" if lack else ""
        entries = page.entries[::-1]
        lines = [heading, *([f"There are earlier entries: add --before {page.before[:12]}"] if page.before else [])]
        lines += [entry.describe() for entry in entries] if entries or not self.limit else [_nothing(session, chosen)]
        result: dict[str, object] = {"hub": hub.location.name, "sync_age_seconds": hub.sync_age, "before": page.before}
        result |= {"offline": str(offline)} if offline else {}
        return Answer(page, result | {"entries": [entry._asdict() for entry in entries]}, "\n".join(lines), offline)


def _nothing(session: Session, chosen: Filter) -> str:
    if chosen.kinds and set(chosen.kinds) - set(known := commit_log.kinds(session.index)):
        return f"Nothing matches. The kinds on this hub are: {one_line(', '.join(known))}."
    return "Nothing matches." if session.index.tip else "Nothing has happened on this hub yet."
