"""What state a task is in, and who may claim it."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from chalkboard.base import Refused, addresses, clock, do, first_few, one_line
from chalkboard.format import EventKind
from chalkboard.index import Copy, Index, work
from chalkboard.index.tables import END
from chalkboard.index.work import Stage, TaskRow
from chalkboard.rules import directory, leases, mail_state, questions
from chalkboard.rules.leases import Lease

TAKEN = "taken"


class TaskState(StrEnum):
    DOING = "doing"
    BLOCKED = "blocked"  # its owner awaits an answer in its thread
    READY = "ready"
    WAITING = "waiting"  # for other tasks
    DONE = "done"
    CANCELLED = "cancelled"


class Task(NamedTuple):
    """Read its fields by name. The title and the body are the requester's words."""

    key: str
    title: str
    state: str
    owner: str | None
    after: list[str]
    requester: str
    to: str | None
    files: list[str]
    unfinished: list[str]  # those of `after` that are not done
    question: str | None = None  # the id of the message that blocks it
    body: str | None = None  # None in a listing

    def as_json(self) -> dict[str, object]:
        always = ("key", "title", "state", "owner", "after")
        return {name: value for name, value in self._asdict().items() if value or name in always}


def require(index: Index, key: str) -> TaskRow:
    if row := work.task(index, one_line(key).strip()):
        return row
    near = addresses.nearest(key.lower()[:64], [row.key for row in work.open_tasks(index)], 0.8)
    hint = f"{addresses.suggestion(near)} ".lstrip() + do("task list") + " lists them."
    raise Refused(f"There is no task {one_line(key, 80)!r}.", hint, code="not_found")


def plan_limit(index: Index, plan: str | None) -> int | None:
    events = mail_state.genuine_events(index, plan, EventKind.PLAN) if plan else []
    limit = (events[-1].text("limit") or "") if events else ""
    return int(limit[:9]) if limit.isdecimal() else None


def leases_of(index: Index, row: TaskRow) -> list[Lease]:
    return [lease for lease in leases.recorded(index) if lease.task == row.key]


def reports_a_step(index: Index, copy: Copy) -> bool:
    """Whether it is the automatic mail of a task's step. Each step is news, however many there are."""
    steps = index.events.in_commit(copy.seq, EventKind.TASK, EventKind.GONE) if copy.auto else []
    return any(step.actor == copy.sender for step in steps) or bool(copy.auto and work.added_in(index, copy.seq))


def live_tasks_in(index: Index, mail: Sequence[tuple[str | None, str, int | None]]) -> list[bool]:
    """For each thread, subject and commit: whether it names a task that was open then. No commit means now."""
    named = [{(thread or "").lower(), *re.findall(r"\w+(?:[.-]\w+)*", subject.lower())} for thread, subject, _ in mail]
    lives = {}
    for key, row in work.tasks(index, [*set().union(*named)]).items():
        end = None if row.is_open else index.events.with_id(row.step or "")
        lives[key] = range(row.seq, END if row.is_open else end.seq + 1 if end else 0)
    return [
        any((seq or END - 1) in lives[key] for key in keys & lives.keys())
        for keys, (_, _, seq) in zip(named, mail, strict=True)
    ]


def members(index: Index, recipient: str) -> list[str]:
    """Those whom a task for `recipient` is offered to."""
    group = directory.group(index, recipient)
    return group.members if group else [recipient]


class TaskSurvey:
    """The hub's tasks at one moment. Make one for each question or batch of questions."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.open = work.open_tasks(index)
        self._rows = {row.key: row for row in self.open}
        self._load(self.open)
        self._running = Counter(row.plan for row in self.open if row.stage == Stage.HELD)
        self._limits: dict[str | None, int | None] = {}
        self._members: dict[str, list[str]] = {}

    def _load(self, rows: Sequence[TaskRow]) -> None:
        if missing := [key for row in rows for key in row.after if key not in self._rows]:
            self._rows |= work.tasks(self.index, missing)

    def name(self, key: str) -> str:
        return self._rows[key].name if key in self._rows else key

    def unfinished(self, row: TaskRow) -> list[str]:
        if not row.is_open:  # those of open tasks are at hand
            self._load([row])
        return [key for key in row.after if key not in self._rows or self._rows[key].stage != Stage.DONE]

    def stranded_by(self, row: TaskRow) -> list[str]:
        """Its dependencies that will never be done."""
        return [key for key in self.unfinished(row) if key not in self._rows or not self._rows[key].is_open]

    @cached_property
    def questions(self) -> dict[str, Copy]:
        """For each blocked task, the last question of its owner."""
        index = self.index
        return {
            copy.thread: copy
            for copy in work.unanswered_in_tasks(index, clock.stamp())
            if (row := self._rows.get(copy.thread))
            and questions.asker(index, copy) == row.owner != copy.recipient
            and questions.is_open(index, copy)
            and not questions.answers(index, index.copies.with_id(copy.id))
        }

    def state(self, row: TaskRow) -> TaskState:
        if row.stage == Stage.HELD:
            return TaskState.BLOCKED if row.key in self.questions else TaskState.DOING
        if row.stage == Stage.FREE:
            return TaskState.WAITING if self.unfinished(row) else TaskState.READY
        return TaskState(row.stage)

    def task(self, row: TaskRow) -> Task:
        state, unfinished = self.state(row), [*map(self.name, self.unfinished(row))]
        question = self.questions[row.key].id if state == TaskState.BLOCKED else None
        after, parties = [*map(self.name, row.after)], (row.requester, row.recipient)
        return Task(row.name, row.title, state, row.owner, after, *parties, row.files, unfinished, question)

    def is_for(self, row: TaskRow, address: str) -> bool:
        if row.recipient and row.recipient not in self._members:
            self._members[row.recipient] = members(self.index, row.recipient)
        return not row.recipient or not {address, addresses.team_of(address)}.isdisjoint(self._members[row.recipient])

    def limit_reached(self, row: TaskRow) -> int | None:
        if row.plan not in self._limits:
            self._limits[row.plan] = plan_limit(self.index, row.plan)
        limit = self._limits[row.plan]
        return limit if limit and self._running[row.plan] >= limit else None

    def offered(self, address: str) -> list[TaskRow]:
        """What `address` could claim if its files are free: in order, with its own first and what it dropped last."""
        ready = [row for row in self.open if row.stage == Stage.FREE and not self.unfinished(row)]
        found = [row for row in ready if self.is_for(row, address) and not self.limit_reached(row)]
        return sorted(found, key=lambda row: (row.dropper == address, not row.recipient))

    def require_claimable(self, row: TaskRow, address: str) -> None:
        """Whether its files are free is for the leases to say."""
        other = "Take another with " + do("task claim") + "."
        if row.stage == Stage.HELD and row.owner != address:
            raise Refused(f"{row.name} is held by {row.owner}.", other, code=TAKEN, details={"owner": row.owner})
        if not row.is_open:
            raise Refused(f"{row.name} is {row.stage}.", other, code=TAKEN)
        if row.stage == Stage.HELD:
            return
        if stranded := self.stranded_by(row):
            cause = f"{row.name} comes after {self.name(stranded[0])}, which was cancelled."
            raise Refused(cause, other, code="not_ready")
        if unfinished := self.unfinished(row):
            cause = f"{row.name} comes after {first_few([*map(self.name, unfinished)], 5)}, not yet done."
            raise Refused(cause, other, code="not_ready")
        if not self.is_for(row, address):
            raise Refused(f"{row.name} is for {row.recipient}.", other, code="not_ready")
        if limit := self.limit_reached(row):
            cause = f"{row.name} is in a plan that runs {limit} at once, and that many are held."
            raise Refused(cause, do("wait") + " returns when there is work.", code="not_ready")
