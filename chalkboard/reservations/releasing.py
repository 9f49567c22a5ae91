"""Giving leases up, breaking other people's, and clearing away dead ones."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import Hint, Refused, TryLater, count, do, ids, one_line, tip
from chalkboard.operations.release import ReleasePayload
from chalkboard.operations.send import SendPayload
from chalkboard.reservations import unmerged
from chalkboard.reservations.lease_text import lease_lines
from chalkboard.reservations.projects import Project
from chalkboard.rules import leases
from chalkboard.rules.leases import Lease, spell
from chalkboard.session import Session

NOT_HELD = "not_held"
_NONE_HELD = "You hold no lease here, so nothing was released."


class Released(NamedTuple):
    leases: list[Lease]
    delay: TryLater | None = None  # why the hub does not know yet; the release is queued
    mailed: Sequence[str] = ()
    kept: bool = False  # leases that end with a task were left alone

    def as_json(self) -> dict[str, object]:
        found = {"leases": [lease.as_json() for lease in self.leases], "mailed": list(self.mailed)}
        return (
            {"status": "queued", "reason": str(self.delay), **found} if self.delay else {"status": "released", **found}
        )

    def describe(self) -> str:
        if not self.leases:
            return "You hold no lease here but for tasks, so nothing was released." if self.kept else _NONE_HELD
        text = lease_lines(
            "Queued the release of" if self.delay else "Released", self.leases, lambda one: spell(one.pattern)
        )
        text += f"\nMailed {', '.join(self.mailed)}." if self.mailed else ""
        return f"{text}\n{self.delay.cause} Any later command delivers it." if self.delay else text


def _named(among: Sequence[Lease], project: Project, typed: str) -> list[Lease]:
    """The leases whose pattern is `typed`, read as it was typed or else as listings print it; or whose id it is."""

    def plain(pattern: str) -> str:
        return (pattern.lower() if project.ignore_case else pattern).rstrip("/")

    for spelling in (project.pattern(typed), typed):
        if found := [lease for lease in among if plain(spelling) in (plain(lease.pattern), lease.id)]:
            return found
    return []


def _not_held(session: Session, project: Project, typed: str, who: str) -> Refused:
    pattern = project.pattern(typed)
    live = [lease for lease in leases.in_projects(session.index, project.keys) if lease.remaining > 0]
    near = leases.covering(live, [pattern], project.ignore_case).get(pattern)
    cause = f"{who} no lease on {spell(pattern)}, so nothing was changed."
    if not near:
        return Refused(cause, "See " + do("reservations") + ".", code=NOT_HELD)
    advice: Hint | str = "Name that pattern: " + do("release", one_line(near[0].pattern))
    if near[0].task:
        advice = "That lease ends with its task."
    if near[0].holder != session.address:
        advice = "Ask its holder: " + near[0].ask(pattern) + tip("force", " To break that lease, add {} and a reason.")
    return Refused(f"{cause} It is under {near[0].describe()}", "\n" + advice, code=NOT_HELD)


def choose(session: Session, among: list[Lease], project: Project, typed: Sequence[str], who: str) -> list[Lease]:
    chosen = []
    for one in typed:
        if not (found := _named(among, project, one)):
            raise _not_held(session, project, one, who)
        chosen += found
    return list(dict.fromkeys(chosen))


def held_here(session: Session, project: Project) -> list[Lease]:
    return [lease for lease in leases.in_projects(session.index, project.keys) if lease.holder == session.address]


def choose_mine(session: Session, project: Project, typed: Sequence[str]) -> list[Lease]:
    """My leases on the `typed` patterns, or all of them, less those of tasks. Raises Refused for any other pattern."""
    mine = held_here(session, project)
    free = [lease for lease in mine if not lease.task]
    for one in typed:
        if not _named(free, project, one) and (bound := _named(mine, project, one)):
            raise Refused(
                f"{spell(bound[0].pattern)} is held for task {bound[0].task}, and that lease ends with its task.",
                "Nothing was changed. Finish the task, or hand it back.",
                code="held_for_task",
            )
    return leases.distinct(choose(session, free, project, typed, f"{session.address} holds") if typed else free)


def payload(held: Sequence[Lease], verb: str = "Release") -> ReleasePayload:
    return ReleasePayload(leases={lease.path: lease.id for lease in held}, verb=verb)


def own_payload(session: Session, held: Sequence[Lease]) -> ReleasePayload:
    """Ends `held` under all their names, and records what has been committed to those files and not merged."""
    held = leases.with_aliases(session.index, held)
    return payload(held).replace(records=unmerged.record(session, held) or None)


def give_up(session: Session, held: Sequence[Lease]) -> Released:
    """Release exactly these leases of mine. With the hub out of reach, the release is queued."""
    return Released(leases.distinct(held), session.submit(own_payload(session, held)) if held else None)


def _notice(session: Session, holder: str, broken: list[Lease], reason: str) -> SendPayload:
    from chalkboard.mail import compose
    from chalkboard.mail.draft import Draft, checked

    what = one_line(broken[0].pattern, 200) if len(broken) == 1 else count(len(broken), "pattern")
    body = (
        f"Stop editing these files of {one_line(broken[0].project)} until you have reserved them again:\n\n"
        + "".join(f"    {one_line(lease.pattern)}\n" for lease in broken)
        + f"\nReason: {reason}\n"
    )
    draft = Draft(holder, f"Your lease on {what} was released by force", body, importance="high", create=True)
    return compose.payload(session, checked(draft), ids.new_id())


def break_leases(session: Session, broken: list[Lease], reason: str) -> Released:
    """Release whoever's leases these are, and mail each holder in the same commit."""
    broken = leases.distinct(broken)
    holders = sorted({lease.holder for lease in broken} - {session.address})
    mail = {name: _notice(session, name, [one for one in broken if one.holder == name], reason) for name in holders}
    ending = payload(leases.with_aliases(session.index, broken), "Forced release").replace(mail=mail)
    return Released(broken, session.submit(ending), holders)


def clear_dead(session: Session, *, dry_run: bool = False) -> Released:
    """Delete the leases of every project that were dead at the last sync, unless they have been renewed since."""
    dead = [lease for lease in leases.recorded(session.index) if lease.is_dead]
    if dry_run or not dead:
        return Released(leases.distinct(dead))
    return Released(leases.distinct(dead), session.submit(payload(dead, "Expired").replace(only_dead=True)))
