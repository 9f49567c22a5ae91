"""Who waits for whom, and who has gone, as far as the hub knows."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import clock
from chalkboard.format import EventKind
from chalkboard.index import Event, Index, work
from chalkboard.rules import leases, mail_state, questions
from chalkboard.rules.task_steps import Awaited


class Wait(NamedTuple):
    waiter: str
    subject: str  # mail, task or lease
    target: str
    parties: list[str]  # any one of whom can end it


def parties(index: Index, subject: str, target: str, *, any_answer: bool = False) -> list[str]:
    """Those who are waited for. There are none once it is over, or while a task has no owner.

    An answer that only takes the work on leaves more to wait for, unless `any_answer` will do.
    """
    if subject == Awaited.TASK:
        row = work.task(index, target)
        return [row.owner] if row and row.is_open and row.owner else []
    if subject == Awaited.LEASE:
        return [lease.holder for lease in leases.live(index) if lease.id == target]
    copies = index.copies.with_id(target)
    asked = [copy for copy in copies if copy.is_delivered and mail_state.is_current(index, copy)]
    is_over = any(any_answer or not questions.takes_work_on(reply) for reply in questions.answers(index, copies)[-1:])
    return [] if is_over else [questions.answerer(index, copy) for copy in asked]


def current(index: Index) -> list[Wait]:
    """A wait is announced with its end, and one that was cut short is over once its agent does something else."""
    found = []
    for row in work.waits(index, clock.stamp()):
        # One wait may be for several leases, and is then announced in as many commits.
        is_over = row.seq and work.has_acted_since(
            index, row.waiter, row.seq, waiting_counts=row.subject != Awaited.LEASE
        )
        waiter = work.heir(index, row.target, row.waiter)
        awaited = [] if is_over else parties(index, row.subject, row.target, any_answer=not row.seq)
        if awaited := [name for name in awaited if name != waiter]:
            found.append(Wait(waiter, row.subject, row.target, awaited))
    return found


def chain(waits: Sequence[Wait], start: str, goal: str) -> list[Wait]:
    """The shortest run of waits that leads from `start` to `goal`; empty if there is none."""
    paths, seen = [(start, list[Wait]())], {start}
    for party, path in paths:
        for wait in (wait for wait in waits if wait.waiter == party):
            if goal in wait.parties:
                return [*path, wait]
            paths += [(other, [*path, wait]) for other in wait.parties if other not in seen]
            seen.update(wait.parties)
    return []


def deadlocks(waits: Sequence[Wait]) -> list[list[str]]:
    """Each ring of agents that wait for one another, once."""
    rings = ([wait.waiter for wait in chain(waits, name, name)] for name in sorted({wait.waiter for wait in waits}))
    return list({frozenset(ring): ring for ring in reversed(list(rings)) if ring}.values())[::-1]


def has_returned(index: Index, address: str, exited: float) -> bool:
    """Whether `address` was reported gone after it `exited`, and has acted since."""
    events = mail_state.genuine_events(index, address, EventKind.GONE)
    return bool(events) and (index.commit_time(events[-1].seq) or 0) >= int(exited) and not departure(index, address)


def departure(index: Index, address: str) -> Event | None:
    """The word that `address` has gone, unless it has been back since."""
    events = mail_state.genuine_events(index, address, EventKind.GONE)
    return events[-1] if events and not work.has_acted_since(index, address, events[-1].seq) else None
