"""Taking and renewing leases. Only a push to the hub's branch grants one."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from chalkboard.base import ChalkboardError, Hint, Refused, TryLater, clock, count, do, ids, limits, one_line, tip
from chalkboard.format import layout
from chalkboard.git import failures
from chalkboard.operations.reserve import ReservePayload
from chalkboard.reservations import git_hooks, lease_text, patterns, projects, releasing, unmerged, worktrees
from chalkboard.reservations.other_names import FileNames
from chalkboard.rules import conflicts, directory, leases
from chalkboard.rules.leases import Lease
from chalkboard.session import Session, signing

# Waits on those leases until the function is true, for so many seconds. It raises if that is of no use.
KeepWatch = Callable[[list[Lease], Callable[[], bool], float], None]

DEFAULT_TTL = 3600.0
LONGEST_TTL = 30 * 86400
_RETRY_SECONDS = 3
_PASSING = (conflicts.CONFLICT, "busy", "uncertain", failures.RACE, failures.TIMEOUT, failures.UNREACHABLE)


def _term(lease: Lease) -> str:
    shared = ", shared," if lease.shared else ""
    return f"{leases.spell(lease.pattern)}{shared} until {lease.expires} ({clock.span(lease.length)})"


class Reserved(NamedTuple):
    leases: list[Lease]
    warnings: list[str]

    def as_json(self) -> dict[str, object]:
        return {"status": "granted", "leases": [lease.as_json() for lease in self.leases], "warnings": self.warnings}

    def describe(self) -> str:
        return lease_text.lease_lines("Reserved", self.leases, _term)


def _seconds(ttl: str) -> float:
    if not 1 <= (seconds := clock.duration(ttl)) <= LONGEST_TTL:
        raise Refused("A lease lasts from 1 second to 30 days.", "Give a time like 30m or 2h; it can be renewed.")
    return seconds


def _dated(lease: Lease, ttl: float) -> Lease:
    now = time.time()
    return lease._replace(date=clock.stamp(now), expires=clock.stamp(math.floor(now) + math.ceil(ttl)))


def _decide(session: Session, wanted: list[Lease], *, renewal: bool) -> list[Lease]:
    directory.require_active(session.index, session.address)  # nobody could ask it to release
    files = {lease.path: signing.signed_by(session, lease.text()) for lease in wanted}
    try:
        session.decide(ReservePayload(files=files, renewal=renewal))
    except TryLater as error:
        outcome = "renewed" if renewal else "reserved"
        raise TryLater(f"Nothing is {outcome}. {error.cause}", error.advice, code=error.code) from None
    except Refused as error:
        if error.code != conflicts.CONFLICT:
            raise
        first = leases.from_fields("reservations/", error.details["conflicts"][0]["lease"])
        assert first
        hint = "\nAsk for it: " + first.ask(first.pattern) + "."
        if first.holder == session.address:
            hint = (
                "\nAnother command of yours holds it. If that has died: " + do("release", one_line(first.pattern)) + "."
            )
        hint += tip("wait", " Or add {} to wait for it.")
        raise Refused(error.cause, hint, code=error.code, details=error.details) from None
    return [leases.judged(session.index, lease) for lease in leases.distinct(wanted)]


def _clock_warning(session: Session) -> str | None:
    newest = session.index.latest_time(session.index.last_seq - 9)
    if (behind := newest - time.time()) <= leases.SKEW_SECONDS:
        return None
    return f"This clock is {clock.span(behind)} behind another on the hub, where the lease will end that much sooner."


def _shared_address_warning(session: Session, granted: list[Lease]) -> Hint | None:
    """An address never excludes itself, so two agents that act as one are both granted a file."""
    index, mine = session.index, granted[0]
    present = leases.in_projects(index, (lease.project for lease in granted))
    for lease in granted:
        versions = index.versions(lease.path)[-2:]
        if len(versions) == 2 and versions[0].until == versions[1].seq and (replaced := leases.read(versions[0])):
            present.append(replaced)
    for other in present:
        if other.holder != mine.holder or other.remaining <= 0 or other.worktree in ("", mine.worktree):
            continue
        for lease in granted:
            if conflicts.clashes([lease], [other._replace(holder="")]):  # were they anyone else's
                return (
                    f"{mine.holder} already held {leases.spell(other.pattern)} from another worktree or clone, and "
                    "an address never excludes itself. If another agent works there, take a name of your own: run "
                    + do("init", team="NAME")
                    + " in this worktree, and reserve again."
                )
    return None


def _may_tell(session: Session, project: projects.Project, key: str) -> bool:
    """A hub that is not told our repositories may know one already, and its members' leases must meet ours."""
    return session.workspace.shares_repository or key == project.key or bool(leases.in_projects(session.index, [key]))


def leases_for(
    session: Session,
    names: FileNames,
    stored: Sequence[str],
    ttl: float,
    *,
    shared: bool = False,
    reason: str = "",
    task: str = "",
    for_command: bool = False,
) -> list[Lease]:
    """The leases to ask for, with their aliases. `stored` are patterns as `Project.pattern` gives them."""
    project, holder, wanted = names.project, session.address, []
    for pattern in dict.fromkeys(stored):
        lease_id, is_file = ids.new_id(), patterns.names_a_file(pattern, project.root)
        stem = lease_id if for_command else ids.derived_id(holder, pattern, *filter(None, [task]))
        told = [(key, name) for key, name in names.of(pattern) if _may_tell(session, project, key)]
        for number, (key, name) in enumerate(told):
            path = f"{layout.lease_folder(key)}/{ids.derived_id(stem, project.key, name) if number else stem}.yaml"
            file = is_file or (key in project.keys and patterns.names_a_file(name, project.root))
            fields = (shared, reason, "", "", file, project.ignore_case, for_command, path)
            wanted.append(_dated(Lease(lease_id, key, name, holder, *fields, task=task, alias=number > 0), ttl))
    return worktrees.placed(session.workspace, wanted)


def _wait_for_a_chance(session: Session, wanted: list[Lease], at_most: float, keep_watch: KeepWatch) -> None:
    """Return when the leases in the way have been released or may have died."""

    def obstacles() -> list[Lease]:
        present = leases.in_projects(session.index, (lease.project for lease in wanted))
        standing = [lease for lease in present if not lease.is_dead]
        return [clash.held for clash in conflicts.clashes(wanted, standing)]

    if in_the_way := obstacles():
        until_dead = min(lease.remaining + lease.grace for lease in in_the_way)
        keep_watch(in_the_way, lambda: obstacles() != in_the_way, max(0, min(at_most, until_dead)))
    else:  # the hub gave no verdict
        time.sleep(min(at_most, _RETRY_SECONDS))


def reserve(
    session: Session,
    typed: Sequence[str],
    length: str,
    shared: bool,
    reason: str,
    wait: float,
    for_command: bool,
    keep_watch: KeepWatch,
) -> Reserved:
    """Take all the patterns or none.

    Raises Refused with the code `conflict` if someone is still in the way after `wait` seconds, and TryLater if the
    hub gave no verdict. Reserving again what one holds replaces that lease.
    """
    ttl, reason = _seconds(length), lease_text.checked_reason(reason)
    if not 0 < len(typed) <= limits.PATTERNS:
        raise Refused(f"Give 1 to {limits.PATTERNS} patterns.", "A folder or a quoted glob covers many files at once.")
    project = projects.of(session)
    stored = [project.pattern(one) for one in typed]
    names = FileNames(project, session.workspace.checkout)
    wanted = leases_for(session, names, stored, ttl, shared=shared, reason=reason, for_command=for_command)

    deadline, waited = time.monotonic() + wait, False
    while True:
        try:
            granted = _decide(session, [_dated(lease, ttl) for lease in wanted], renewal=False)
            break
        except ChalkboardError as error:
            if error.code not in _PASSING or (left := deadline - time.monotonic()) <= 0:
                raise
            if not waited:
                session.remark(f"Waiting. {error.cause}")
                waited = True
        _wait_for_a_chance(session, wanted, left, keep_watch)

    checkout = session.workspace.checkout
    warnings = [_shared_address_warning(session, wanted), *unmerged.warnings(session, wanted)]
    warnings += [*(patterns.warning(lease.pattern, project.root) for lease in granted), _clock_warning(session)]
    if checkout and git_hooks.is_displaced(checkout):
        warnings.append("Git's hooks no longer reach the guard here. Run " + do("guard install") + ".")
    if all(key.startswith(projects.LOCAL) for key in project.keys) and not session.hub.location.path:
        warnings.append("This repository has no remote host; other machines see this lease only with AIM_PROJECT set.")
    told = [session.say(warning) for warning in warnings if warning]
    return Reserved(granted, told if len(told) <= 5 else [*told[:5], f"And {count(len(told) - 5, 'more warning')}."])


def extend(session: Session, held: Sequence[Lease], ttl: float | None = None) -> list[Lease]:
    """Start `held` afresh, for `ttl` seconds or for as long as each had. Refused (`not_held`) if one has been lost."""
    given = {lease.id: lease for lease in held}
    wanted = []
    for lease in leases.with_aliases(session.index, held):
        moved = lease._replace(branch=given[lease.id].branch, worktree=given[lease.id].worktree)
        wanted.append(_dated(moved, ttl or lease.length or DEFAULT_TTL))
    return _decide(session, wanted, renewal=True)


def renew(session: Session, typed: Sequence[str], length: str | None) -> Reserved:
    """Extend my leases on these patterns, or all my live ones in this project."""
    ttl = None if length is None else _seconds(length)
    project = projects.of(session)
    session.hub.sync()
    held = releasing.choose_mine(session, project, typed)
    if not (held := held if typed else [lease for lease in held if lease.remaining > 0]):
        raise Refused(
            f"{session.address} holds no lease to renew in {project.key}.",
            "Take one with " + do("reserve", "PATTERN") + ".",
            code=releasing.NOT_HELD,
        )
    return Reserved(extend(session, worktrees.placed(session.workspace, held), ttl), [])
