"""Whether a change touches files that someone else holds: clear, conflict, or could not check."""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from chalkboard.base import ChalkboardError, Environment, Refused, Wording, addresses, clock, count, do, first_few
from chalkboard.delivery.hub import Hub
from chalkboard.git import changed_paths
from chalkboard.git.branch_work import SUBMODULE
from chalkboard.git.changed_paths import Alteration
from chalkboard.git.checkout import Checkout
from chalkboard.git.location import locate
from chalkboard.reservations import projects
from chalkboard.reservations.projects import Project
from chalkboard.rules import leases, pauses
from chalkboard.rules.leases import Lease, spell
from chalkboard.session import Session, own_pause
from chalkboard.session.workspace import Workspace

FRESH_SECONDS = 5.0
_DEADLINE = 3.0
_LEASES_LISTED, _PATHS_LISTED = 10, 5


class GuardOutcome(StrEnum):
    CLEAR = "clear"
    CONFLICT = "conflict"
    COULD_NOT_CHECK = "could_not_check"
    PAUSED = "paused"


class GuardMode(StrEnum):
    BLOCK = "block"
    STRICT = "strict"  # also blocks when it could not check
    WARN = "warn"
    OFF = "off"


class Conflict(NamedTuple):
    lease: Lease
    paths: list[str]

    def describe(self, say: Wording) -> str:
        paths = first_few([*map(spell, self.paths)], _PATHS_LISTED, " ")
        return f"  {paths}\n    under {self.lease.describe()}\n    ask: {say(self.lease.ask(self.paths[0]))}"


class GuardResult(NamedTuple):
    conflicts: Sequence[Conflict] = ()
    problem: str | None = None  # why there are no current leases to judge by
    age: float | None = None  # of the leases that it was judged by; None if there were none to be had
    address: str | None = None
    pause: str | None = None  # what the committer is told, if it is paused

    @property
    def outcome(self) -> GuardOutcome:
        if self.pause:
            return GuardOutcome.PAUSED
        if self.conflicts:
            return GuardOutcome.CONFLICT
        return GuardOutcome.COULD_NOT_CHECK if self.problem else GuardOutcome.CLEAR

    def blocks(self, mode: GuardMode) -> bool:
        if mode == GuardMode.STRICT or self.pause:
            return self.outcome != GuardOutcome.CLEAR
        return mode == GuardMode.BLOCK and bool(self.conflicts)

    def consequence(self, mode: GuardMode) -> str:
        if self.pause:
            return "Stopped. Your changes stay as they are, for when the pause is lifted."
        if mode == GuardMode.WARN:
            return f"Going ahead, as the guard is in {mode} mode."
        if not self.blocks(mode):
            return "Going ahead all the same."
        if self.conflicts:
            return "Stopped. Wait for the release, or leave those files out: `git stash push FILE` sets an edit aside."
        return "Stopped, as the guard is in strict mode."

    def as_json(self) -> dict[str, object]:
        listed = [{"paths": paths, "lease": lease.as_json()} for lease, paths in self.conflicts]
        found = {"outcome": self.outcome, "conflicts": listed, "sync_age_seconds": self.age}
        return found | ({"reason": reason} if (reason := self.pause or self.problem) else {})

    def describe(self, say: Wording) -> str:
        if self.pause:
            return f"paused: {self.pause}"
        known = "" if self.age is None else f"the leases of {clock.span(self.age)} ago"
        if self.outcome == GuardOutcome.CLEAR:
            return "clear: nobody else holds any of these files."
        if self.outcome == GuardOutcome.COULD_NOT_CHECK:
            return f"could not check: {self.problem}" + (f"\nNone of {known} covers these files." if known else "")
        paths = {path for conflict in self.conflicts for path in conflict.paths}
        lines = [f"conflict: {count(len(paths), 'file')} reserved by someone else."]
        lines += [conflict.describe(say) for conflict in self.conflicts[:_LEASES_LISTED]]
        if len(self.conflicts) > _LEASES_LISTED:
            lines.append(say("  and more: see " + do("reservations")))
        holder = self.conflicts[0].lease.holder
        if not self.address or addresses.team_of(self.address) == addresses.team_of(holder):
            lines.append(f"You act as {self.address or 'nobody'} here. If you are {holder}, set AIM_TEAM to say so.")
        if self.problem:
            lines.append(f"Judged by {known}. {self.problem}")
        return "\n".join(lines)


def conflicts(session: Session, paths: Iterable[str], project: Project | None = None) -> list[Conflict]:
    """Other people's exclusive leases over `paths`, which are relative to the root. Reads local state only."""
    me = session.address if session.workspace.address else None
    keys = project.keys if project else projects.keys_of(session.workspace)
    exclusive = [one for one in leases.in_projects(session.index, keys) if one.remaining > 0 and not one.shared]
    if all(lease.holder == me for lease in exclusive):
        return []
    found: dict[Lease, list[str]] = {}
    for path, over in leases.covering(exclusive, paths, (project or projects.of(session)).ignore_case).items():
        # Should two leases ever cover one path, blocking both holders would leave nobody able to work.
        if all(lease.holder != me for lease in over):
            for lease in leases.distinct(over):
                found.setdefault(lease, []).append(path)
    return [Conflict(leases.judged(session.index, lease), covered) for lease, covered in found.items()]


def _trespasses(
    session: Session, project: Project, changed: Callable[[], Sequence[Alteration]], remote: str, end: str | None
) -> list[Conflict]:
    """The conflicts that are left once the holders' own work, and what `remote` has already, is set aside."""
    by_name: dict[str, list[Alteration]] = {}

    def names() -> Iterable[str]:  # Git is asked only if someone else holds a lease
        for one in changed():
            by_name.setdefault(one.change.path, []).append(one)
            if SUBMODULE in (one.change.old[:6], one.change.new[:6]):  # which `vendor/lib/` covers, as a folder
                by_name.setdefault(one.change.path + "/", []).append(one)
        yield from by_name

    if not (found := conflicts(session, names(), project)):
        return []
    from chalkboard.reservations.landing import HoldersWork

    checkout = session.workspace.require_checkout()
    holders = HoldersWork(checkout, end)
    left = {lease: holders.others(lease, [one for name in paths for one in by_name[name]]) for lease, paths in found}
    suspects = [one for listed in left.values() for one in listed]
    new = set(changed_paths.lacking_on(checkout, remote, suspects) if remote else suspects)
    found = [
        Conflict(lease, sorted({one.change.path for one in listed if one in new})) for lease, listed in left.items()
    ]
    return [conflict for conflict in found if conflict.paths]


def pending(checkout: Checkout) -> list[Alteration]:
    """What a check by hand judges. Where no hook follows it, `git commit -a` or jj may take more than is staged."""
    from chalkboard.reservations import git_hooks

    if checkout.uses_jj:
        return changed_paths.unpublished(checkout)
    return (changed_paths.uncommitted if git_hooks.are_switched_off(checkout) else changed_paths.staged)(checkout)


def mode_of(git_settings: dict[str, str], environment: Environment) -> GuardMode:
    mode = (environment.get("AIM_GUARD") or git_settings.get("aim.guard") or GuardMode.BLOCK).strip().lower()
    if mode not in list(GuardMode):
        raise Refused(
            f"{mode[:40]!r} is not a guard mode.", f"Set AIM_GUARD or aim.guard to one of: {', '.join(GuardMode)}."
        )
    return GuardMode(mode)


def _impatient_session(workspace: Workspace, project: Project) -> Session:
    if not workspace.location and (remembered := project.git_settings.get("aim.hub")):
        workspace = workspace._replace(location=locate(remembered, project.root))
    deadline = None if workspace.environment.get("AIM_TIMEOUT") else _DEADLINE
    return Session(
        workspace, hub=Hub(workspace.require_hub(), workspace.environment, timeout=deadline, patience=deadline)
    )


def _refresh(hub: Hub, max_age: float) -> str | None:
    try:
        # Seeing that a hub on this machine has not moved costs nothing.
        offline = hub.try_sync(0 if hub.location.path else max_age)
    except OSError as error:  # such as a sandbox's read-only state folder
        return f"The leases cannot be refreshed, as the state folder cannot be written here ({error.strerror})."
    return str(offline) if offline else None


def check(
    asker: Session,
    changed: Callable[[], Sequence[Alteration]],
    git_settings: dict[str, str],
    max_age: float = 0,
    *,
    remote: str = "",
    end: str | None = None,
) -> GuardResult:
    """Judge what is `changed`, refreshing leases older than `max_age` seconds under a short deadline.

    `remote` is where it is being pushed, and `end` the last commit of a range that is being judged.
    """
    workspace = asker.workspace
    try:
        workspace.require_checkout()
        project = projects.of(asker, git_settings)
        session = _impatient_session(workspace, project)
        problem = _refresh(session.hub, max_age)
        if pause := own_pause.current(session):
            own_pause.note_seen(session)
            return GuardResult(age=session.hub.sync_age, pause=session.say(pauses.explanation(pause, session.address)))
        found = _trespasses(session, project, changed, remote, end)
        if not problem and (broken := leases.unreadable(session.index, project.key)):
            problem = f"The lease {spell(broken[0])} on the hub cannot be read. Its author should correct or delete it."
        # Read last: finding the mirror damaged forgets that there ever was a sync.
        age = session.hub.sync_age
        return GuardResult(found, problem or ("The leases were lost." if age is None else None), age, workspace.address)
    except (ChalkboardError, OSError) as error:
        return GuardResult(problem=str(error.worded(asker.say) if isinstance(error, ChalkboardError) else error))
