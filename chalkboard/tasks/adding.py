"""Putting tasks on the hub, one or a whole plan, in one commit."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from chalkboard.base import Refused, TryLater, clock, do, first_few, ids
from chalkboard.format import EventFile, EventKind, secrets, task_file
from chalkboard.format.plans import TaskPlan
from chalkboard.format.task_file import NewTask
from chalkboard.index import work
from chalkboard.index.work import Stage, TaskRow
from chalkboard.operations.add_tasks import AddTasksPayload
from chalkboard.operations.send import SendPayload
from chalkboard.reservations import patterns, projects
from chalkboard.roster import cards
from chalkboard.rules import directory, task_state
from chalkboard.session import Session, signing
from chalkboard.tasks import task_brief, task_mail


class Added(NamedTuple):
    new: list[str]
    known: list[str]  # these were on the hub already
    delay: TryLater | None

    def as_json(self) -> dict[str, object]:
        return {"status": "queued", "reason": str(self.delay)} if self.delay else {"status": "added"}

    def describe(self) -> str:
        text = f"{'Queued' if self.delay else 'Added'} {first_few(self.new, 10)}." if self.new else "Nothing is new."
        text += f" Already there: {first_few(self.known, 10)}." if self.known else ""
        return f"{text} Any later command delivers it.\n{self.delay}" if self.delay else text


def _project(session: Session) -> projects.Project:
    """A lead may plan from outside the repository."""
    try:
        return projects.of(session)
    except Refused as refusal:
        if refusal.code != "no_project":
            raise
        return projects.Project("", session.workspace.root, {})


def _recipient(session: Session, task: NewTask, *, loose: bool) -> str | None:
    if not task.to or directory.group(session.index, task.to):
        return task.to
    try:
        address = directory.existing(session.index, task.to)
        directory.admit(session.index, session.address, address)
    except Refused as refusal:
        if loose:
            return None
        raise Refused(
            f"The task {task.key} is for {task.to}. {refusal.cause}", refusal.advice, code=refusal.code
        ) from None
    return address


def _require_graph(tasks: Sequence[NewTask], known: dict[str, TaskRow], queued: set[str]) -> None:
    names: dict[str, str] = {}
    for task in tasks:
        if task.key.lower() in names:
            raise Refused(f"The key {task.key} is used twice.", "Give each task its own.", code="bad_key")
        names[task.key.lower()] = task.key
    present = names.keys() | known.keys() | queued
    for task in tasks:
        if other := next((key for key in task.after if key.lower() not in present), None):
            hint = "Nothing was added. " + do("task list") + " lists the keys."
            raise Refused(f"{task.key} comes after {other}, which is no task.", hint, code="unknown_dependency")
    try:
        TopologicalSorter({task.key.lower(): [other.lower() for other in task.after] for task in tasks}).prepare()
    except CycleError as error:
        ring = first_few([names[key] for key in reversed(error.args[1])], 20, " after ")
        raise Refused(f"These tasks form a cycle: {ring}.", "Nothing was added.", code="cycle") from None


def _is_same(session: Session, task: NewTask, row: TaskRow) -> bool:
    asked = (task.title, task.body, [key.lower() for key in task.after], list(task.files))
    return asked == (row.title, task_brief.body_of(session.index, row), row.after, row.files)


def _offers(session: Session, tasks: Sequence[NewTask], known: dict[str, TaskRow]) -> list[SendPayload]:
    ready: dict[str, list[tuple[str, str]]] = {}
    for task in tasks:
        if task.to and all(key.lower() in known and known[key.lower()].stage == Stage.DONE for key in task.after):
            ready.setdefault(task.to, []).append((task.key, task.title))
    return [mail for recipient, listed in ready.items() for mail in task_mail.offer(session, recipient, listed)]


def _payload(session: Session, plan: TaskPlan, project: str, *, alone: bool) -> tuple[AddTasksPayload, list[str]]:
    """With the keys that the hub already has."""
    index, me = session.index, session.address
    directory.require_active(index, me)
    known = work.tasks(index, [key for task in plan.tasks for key in (task.key, *task.after)])
    queued = {key.lower() for payload in session.queued(AddTasksPayload) for key in payload.texts}
    finished = plan.finished - known.keys()
    tasks = [task._replace(after=[key for key in task.after if key.lower() not in finished]) for task in plan.tasks]
    _require_graph(tasks, known, queued)
    old = [task for task in tasks if task.key.lower() in known or task.key.lower() in queued]
    changed = [task.key for task in old if (row := known.get(task.key.lower())) and not _is_same(session, task, row)]
    if changed and alone:
        hint = "Choose another key, or see it with " + do("task show", changed[0]) + "."
        raise Refused(f"There is already another task {changed[0]}.", hint, code="key_conflict")
    if changed:
        session.warn(f"The hub keeps its own version of {first_few(changed, 5)}; the file's differs.")
    old_keys = {task.key for task in old}
    new = [task for task in tasks if task.key not in old_keys]
    new = [task._replace(to=_recipient(session, task, loose=plan.loose_assignees)) for task in new]
    cancelled = {key for key, row in known.items() if row.stage == Stage.CANCELLED}
    for task in new:
        if other := next((key for key in task.after if key.lower() in cancelled), None):
            raise Refused(f"{task.key} comes after {other}, which was cancelled.", "Leave that out.", code="cancelled")

    # A plan is known by its first task, so that a file can be renamed and added to.
    earlier = (known[task.key.lower()].plan for task in old if task.key.lower() in known)
    name = None if alone or not tasks else next(filter(None, earlier), tasks[0].key.lower())
    limit: EventFile | None = None
    if name and plan.limit and plan.limit != task_state.plan_limit(index, name):
        limit = signing.event(session, EventKind.PLAN, name, limit=plan.limit)
    shared, signer = {"requester": me, "date": clock.stamp(), "project": project or None}, signing.key_for(session)
    texts = {
        task.key: signing.signed(task_file.text(task, {**shared, "plan": name, "position": number or None}), signer)
        for number, task in enumerate(new)
    }
    needs = sorted({key.lower() for task in new for key in task.after} - {key.lower() for key in texts})
    payload = AddTasksPayload(texts=texts, needs=needs, limit=limit, mail=_offers(session, new, known))
    return payload, [task.key for task in old]


def add_plan(session: Session, plan: TaskPlan, *, alone: bool = False) -> Added:
    """Add what is new. A task that comes `alone` is refused if its key belongs to another."""
    project, tasks = _project(session), []
    for task in plan.tasks:
        secrets.refuse(f"{task.title}\n{task.body}", f"the task {task.key}", overridable=False)
        try:
            root = project if alone else project._replace(folder=None)
            typed = [each for given in task.files for each in patterns.several(given, root.folder or root.root)]
            tasks.append(task_file.checked(task._replace(files=list(dict.fromkeys(map(root.pattern, typed))))))
        except Refused as refusal:
            raise Refused(f"In the task {task.key}: {refusal.cause}", refusal.advice, code=refusal.code) from None
    added = Added([], [], None)

    def attempt() -> TryLater | None:
        nonlocal added
        offline = session.hub.sync_if_possible()
        payload, known = _payload(session, plan._replace(tasks=tasks), project.key, alone=alone)
        added = Added(list(payload.texts), known, offline)
        return session.submit(payload, offline=offline) if payload.texts or payload.limit else offline

    delay = cards.until_fresh(attempt)
    return added._replace(delay=delay)


def new_key() -> str:
    return f"t-{ids.new_id()[:6]}"
