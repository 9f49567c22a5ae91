"""Claiming a task. Like a reservation it is a verdict: only a push to the hub's branch grants it."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from chalkboard.base import Refused, TryLater, do, files, first_few, ids
from chalkboard.format import EventKind
from chalkboard.index import work
from chalkboard.index.work import Stage, TaskRow
from chalkboard.operations.claim_task import ClaimTaskPayload
from chalkboard.operations.reserve import ReservePayload
from chalkboard.reservations import projects, reserving
from chalkboard.reservations.other_names import FileNames
from chalkboard.rules import conflicts, directory, leases, pauses, task_state
from chalkboard.rules.leases import Lease
from chalkboard.rules.task_state import TaskSurvey
from chalkboard.rules.task_steps import TaskStep
from chalkboard.session import Session, own_pause, signing
from chalkboard.tasks import departures, task_mail

NONE_READY = "none_ready"
_OFFERED = 50
_LOST_RACE = (task_state.TAKEN, conflicts.CONFLICT, "not_ready")


class LeaseMaker:
    """The leases that I would hold with a task: in my project, where I will edit, if I have one."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @cached_property
    def _names(self) -> FileNames | None:
        try:
            return FileNames(projects.of(self._session), self._session.workspace.checkout)
        except Refused as refusal:
            if refusal.code != "no_project":
                raise
            return None

    def __call__(self, row: TaskRow) -> list[Lease]:
        if not row.files:
            return []
        session = self._session
        names = self._names or FileNames(projects.Project(row.project or "tasks", session.workspace.root, {}), None)
        return reserving.leases_for(session, names, row.files, reserving.LONGEST_TTL, reason=row.title, task=row.key)


def grant(session: Session, wanted: Sequence[Lease]) -> ReservePayload | None:
    texts = {lease.path: signing.signed_by(session, lease.text()) for lease in wanted}
    return ReservePayload(files=texts, renewal=False) if texts else None


def available(session: Session, rows: Sequence[TaskRow], wanted: LeaseMaker) -> Iterator[TaskRow]:
    """Those of `rows` whose files are free."""
    present = leases.recorded(session.index) if rows else []
    standing = [lease for lease in present if not lease.is_dead and lease.holder != session.address]
    return (row for row in rows if not (standing and conflicts.clashes(wanted(row), standing)))


def waiting_for_me(session: Session) -> list[TaskRow]:
    """The tasks that are worth waking me for: not those that I asked others for, or handed back."""
    me = session.address
    if directory.retirement(session.index, me) or own_pause.current(session):
        return []
    offered = TaskSurvey(session.index).offered(me)
    rows = [row for row in offered if row.dropper != me and (row.requester != me or row.recipient == me)]
    return list(islice(available(session, rows, LeaseMaker(session)), _OFFERED))


def worth_announcing(session: Session) -> dict[str, TaskRow]:
    """What to interrupt me for, unless I hold a task. A key is new whenever its task is offered anew."""
    rows = [] if work.held_tasks(session.index, session.address) else waiting_for_me(session)
    # Those for whom a task is have had mail of it.
    return {f"task/{row.key}/{row.step}": row for row in rows if not row.recipient}


def _decide(session: Session, row: TaskRow, wanted: list[Lease]) -> None:
    again, place = row.stage == Stage.HELD, session.workspace.context()
    subject = f"{row.name} is claimed: {row.title}"
    payload = ClaimTaskPayload(
        key=row.key,
        event=signing.event(session, EventKind.TASK, row.key, step=TaskStep.CLAIMED, **place),
        undoing=None if again else signing.event(session, EventKind.TASK, row.key, step=TaskStep.UNDONE),
        grant=grant(session, wanted),
        mail=[] if again else task_mail.notice(session, [row.requester], subject, thread=row.key, quiet=True),
    )
    session.decide(payload)


def _claim_named(session: Session, key: str) -> TaskRow:
    row = task_state.require(session.index, key)
    other = row.owner or row.recipient if row.is_open else None
    if other and other != session.address and (why := departures.absence(session, other)):
        hint = "Take its work with " + do("task takeover", other, reason="WHY") + "."
        raise Refused(f"{row.name} is with {other}, who {why}.", hint, code=task_state.TAKEN, details={"owner": other})
    TaskSurvey(session.index).require_claimable(row, session.address)
    live = [lease for lease in task_state.leases_of(session.index, row) if lease.remaining > 86400]
    if row.stage == Stage.HELD and {lease.pattern for lease in live} >= set(row.files):
        return row
    try:
        _decide(session, row, LeaseMaker(session)(row))
    except Refused as refusal:
        if refusal.code != conflicts.CONFLICT:
            raise
        cause = f"The files of {row.name} are not free. {refusal.cause}"
        hint = "\nTake another with " + do("task claim") + "."
        raise Refused(cause, hint, code=refusal.code, details=refusal.details) from None
    return row


def _none_ready(session: Session) -> Refused:
    survey = TaskSurvey(session.index)
    free = [row for row in survey.open if row.stage == Stage.FREE and survey.is_for(row, session.address)]
    if not free:
        cause = "No task is left for you." if survey.open else "No task is open."
    elif offered := survey.offered(session.address):
        cause = f"Others hold the files of {first_few([row.name for row in offered], 5)}, and nothing else is ready."
    else:
        cause = f"No task is ready: {first_few([row.name for row in free], 5)} must wait for others."
    return Refused(cause, do("wait") + " returns when there is work or mail.", code=NONE_READY)


def _claim_next(session: Session) -> TaskRow:
    """Claimers on one machine pass over what another is claiming, so that one push can serve them all."""
    begun = session.door.recall("claim")
    if begun and (row := work.task(session.index, begun)) and (row.stage, row.owner) == (Stage.HELD, session.address):
        return row
    intents, deadline = session.hub.folder / "claims", time.monotonic() + session.hub.patience
    intents.mkdir(exist_ok=True)
    wanted = LeaseMaker(session)
    while time.monotonic() < deadline:
        passed_over = False
        for row in available(session, TaskSurvey(session.index).offered(session.address), wanted):
            # Few files, which are never deleted: a rare collision only changes the order.
            with files.trying(intents / ids.derived_id(row.key)[:2]) as is_mine:
                passed_over = True
                if not is_mine:
                    continue
                try:
                    session.door.note("claim", row.key)
                    _decide(session, row, wanted(row))
                except Refused as refusal:
                    if refusal.code not in _LOST_RACE:
                        raise
                    deadline = time.monotonic() + session.hub.patience  # others are getting through
                    break
                return row
        else:
            if not passed_over:
                raise _none_ready(session)
            time.sleep(0.02)
    raise TryLater("Other commands here are claiming all that is ready.", "Try again shortly.", code="busy")


def claim(session: Session, key: str | None) -> TaskRow:
    """Raises TryLater, with nothing granted, if the hub gave no verdict. Claiming what one holds is a repeat."""
    try:
        session.hub.sync(only_for=session.address)
        directory.require_active(session.index, session.address)
        pauses.require_free(session.index, session.address, "Claims are")
        row = _claim_next(session) if key is None else _claim_named(session, key)
    except TryLater as error:
        raise TryLater(f"Nothing is claimed. {error.cause}", error.advice, code=error.code) from None
    return task_state.require(session.index, row.key)
