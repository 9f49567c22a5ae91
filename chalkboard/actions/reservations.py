from typing import Annotated, NamedTuple

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.base import BadUsage, TryLater, clock, mention
from chalkboard.format import overlap
from chalkboard.reservations import patterns, projects
from chalkboard.rules import leases
from chalkboard.rules.leases import Lease, spell
from chalkboard.session import Session

_LISTED = 100


class Listing(NamedTuple):
    hub: str
    project: str | None  # None for all of them
    asked: str | None
    leases: list[Lease]
    unreadable: list[str]
    age: float | None  # of the last sync
    offline: TryLater | None

    def as_json(self) -> dict[str, object]:
        found: dict[str, object] = {"hub": self.hub, "project": self.project, "sync_age_seconds": self.age}
        found |= {"leases": [lease.as_json() for lease in self.leases], "unreadable": self.unreadable}
        return found | ({"offline": str(self.offline)} if self.offline else {})

    def describe(self) -> str:
        lines = [f"{self.project or 'All projects'} on {self.hub}, {clock.synced(self.age)}"]
        if self.offline:
            lines.append(f"Could not look for new leases; what follows is from that sync. {self.offline}")
        for lease in self.leases[:_LISTED]:
            lines.append(lease.describe() if self.project else f"{spell(lease.project)}: {lease.describe()}")
        if len(self.leases) > _LISTED:
            lines.append(f"and {len(self.leases) - _LISTED:,} more; name a path, or add --json")
        if not (self.leases or self.offline or self.unreadable):
            lines.append(f"Nobody holds {spell(self.asked)}." if self.asked else "No live leases.")
        lines += [
            f"{mention(path, 200)} cannot be read: a lease needs pattern, holder and expires."
            for path in self.unreadable[:5]
        ]
        return "\n".join(lines)


class ListLeases(Action[Listing], command="reservations", sandboxed=Sandboxed.ASKS):
    """List this project's live leases, or say who holds PATH: a file, a folder or a glob."""

    path: Annotated[str | None, argument()] = None
    everywhere: Annotated[bool, Input("List the leases of every project on the hub.", flag="--all")] = False
    max_age: float = 0

    def check(self) -> None:
        if self.path is not None and self.everywhere:
            raise BadUsage("A path belongs to one project; leave out --all.")

    def run(self, session: Session) -> Answer[Listing]:
        project = None if self.everywhere else projects.of(session)
        asked = project.pattern(self.path) if project and self.path is not None else None
        offline = session.hub.try_sync(self.max_age)
        key = project.key if project else None
        found = leases.in_projects(session.index, project.keys) if project else leases.recorded(session.index)
        found = [lease for lease in found if lease.remaining > 0]
        if project and asked:
            is_file, fold = patterns.names_a_file(asked, project.root), project.ignore_case
            found = [
                lease
                for lease in found
                if overlap.witness(asked, lease.pattern, fold=fold or lease.ignore_case, files=(is_file, lease.file))
            ]
        found = [leases.judged(session.index, lease) for lease in leases.distinct(found)]
        unreadable = leases.unreadable(session.index, key)
        listing = Listing(session.hub.location.name, key, asked, found, unreadable, session.hub.sync_age, offline)
        return answer(listing, offline)
