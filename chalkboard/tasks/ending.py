"""Finishing, handing back and cancelling a task. With the hub out of reach, each is queued."""

from typing import NamedTuple

from chalkboard.base import Refused, TryLater, first_few
from chalkboard.format import EventKind, globs
from chalkboard.git import branch_work
from chalkboard.index import work
from chalkboard.index.work import Stage, TaskRow
from chalkboard.operations import end_task
from chalkboard.operations.end_task import EndTaskPayload
from chalkboard.operations.send import SendPayload
from chalkboard.reservations import unmerged
from chalkboard.rules import task_state
from chalkboard.rules.task_state import TaskSurvey
from chalkboard.rules.task_steps import TaskStep
from chalkboard.session import Session, signing
from chalkboard.tasks import task_mail

_OFFERS = 50  # the rest learn from their hooks and waits


class Ended(NamedTuple):
    key: str
    step: TaskStep
    ready: list[str]  # what has become ready
    stranded: list[str]  # what never will
    delay: TryLater | None
    is_repeat: bool = False

    def as_json(self) -> dict[str, object]:
        status = {"status": "queued", "reason": str(self.delay)} if self.delay else {"status": self.step}
        return {"key": self.key, **status, "ready": self.ready, "stranded": self.stranded}

    def describe(self) -> str:
        if self.delay:
            return f"Queued: {self.key} is {self.step}. Any later command delivers it.\n{self.delay}"
        text = (
            f"{self.key} was {self.step} already; nothing changed." if self.is_repeat else f"{self.key} is {self.step}."
        )
        text += f" Now ready: {first_few(self.ready, 8)}." if self.ready else ""
        return text + (f" Never to be ready: {first_few(self.stranded, 8)}." if self.stranded else "")


def _where(session: Session) -> dict[str, str | None]:
    """The branch and commit that hold the work."""
    if not (session.workspace.shares_repository and (checkout := session.workspace.checkout)):
        return {}
    return session.workspace.context() | {"commit": branch_work.commit_of(checkout, "HEAD") or None}


def _dependants(survey: TaskSurvey, key: str, *, at_any_remove: bool = False) -> list[TaskRow]:

    reached, found = {key}, list[TaskRow]()
    while new := [row for row in survey.open if row.key not in reached and not reached.isdisjoint(row.after)]:
        found += new
        reached |= {row.key for row in new}
        if not at_any_remove:
            break
    return found


def _offers(session: Session, dependants: list[TaskRow]) -> dict[str, SendPayload]:
    """Those for one recipient that come after the same tasks become ready together, and share a message."""
    alike: dict[tuple[str, frozenset[str]], list[TaskRow]] = {}
    for row in dependants:
        if row.recipient:
            alike.setdefault((row.recipient, frozenset(row.after)), []).append(row)
    return {
        rows[0].key: mail
        for (recipient, _), rows in list(alike.items())[:_OFFERS]
        for mail in task_mail.offer(session, recipient, [(row.name, row.title) for row in rows])
    }


def _payload(session: Session, row: TaskRow, step: TaskStep, note: str, dependants: list[TaskRow]) -> EndTaskPayload:
    where = {} if step == TaskStep.CANCELLED or row.stage != Stage.HELD else _where(session)
    facts = [note] * bool(note)
    if commit := where.get("commit"):
        facts.append(f"Commit {commit[:12]}" + (f" on branch {where['branch']}." if where["branch"] else "."))
    told = [row.requester, row.owner]
    if step == TaskStep.CANCELLED and dependants:
        told += [other.requester for other in dependants]
        facts.append(
            f"These come after it, and will never be ready: {first_few([one.name for one in dependants], 20)}."
        )
    return EndTaskPayload(
        key=row.key,
        step=step,
        event=signing.event(session, EventKind.TASK, row.key, step=step, note=note or None, **where),
        mail=task_mail.notice(session, told, f"{row.name} is {step}: {row.title}", "\n\n".join(facts), thread=row.key),
        records=unmerged.record(session, task_state.leases_of(session.index, row)) if where else {},
        offers=_offers(session, dependants) if step == TaskStep.DONE else {},
    )


def end(session: Session, key: str, step: TaskStep, note: str) -> Ended:
    """A repeat succeeds, and changes nothing."""
    note, offline = task_mail.checked_note(note, "note"), session.hub.try_sync(only_for=session.address)
    try:
        row = task_state.require(session.index, key)
        is_needed = end_task.is_needed(row, step, session.address)
    except Refused as refusal:
        raise offline or refusal from None
    dependants = _dependants(TaskSurvey(session.index), row.key, at_any_remove=step == TaskStep.CANCELLED)
    delay = None
    if any((queued.key, queued.step) == (row.key, step) for queued in session.queued(EndTaskPayload)):
        delay = offline or TryLater("The hub has not taken it yet.")
    elif is_needed:
        delay = session.submit(_payload(session, row, step, note, dependants), offline=offline)
    survey, now = TaskSurvey(session.index), work.tasks(session.index, [other.key for other in dependants]).values()
    ready = [other.name for other in now if other.is_open and not survey.unfinished(other)]
    stranded = [other.name for other in now if step == TaskStep.CANCELLED]
    return Ended(row.name, step, ready, stranded, delay, is_repeat=not is_needed)


def left_uncommitted(session: Session, key: str) -> list[str]:
    """Files of the task whose changes are not in the commit that it records."""
    row, checkout = work.task(session.index, key), session.workspace.checkout
    changed = branch_work.uncommitted(session.environment, checkout.root) if row and row.files and checkout else None
    return list(globs.match_all(row.files, changed)) if row and changed else []
