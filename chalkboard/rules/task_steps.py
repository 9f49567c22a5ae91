"""How tasks, waits and handovers enter the index, in the hub's order. Every machine comes to the same owner.

A file counts as it is judged on arrival, and a forgery or a step out of turn changes nothing.
"""

import json
from enum import StrEnum

from chalkboard.base import addresses, clock, ids, limits
from chalkboard.format import EventKind, documents, layout, task_file
from chalkboard.index import Copy, Document, Event, Index, work
from chalkboard.index.work import Stage, TaskRow, WaitRow
from chalkboard.rules import verdicts
from chalkboard.rules.verdicts import Trust


class TaskStep(StrEnum):
    CLAIMED = "claimed"
    DONE = "done"
    DROPPED = "dropped"
    UNDONE = "undone"  # a claim whose command never learned of it
    CANCELLED = "cancelled"
    TAKEN = "taken"  # over from the event's `recipient`


class Awaited(StrEnum):
    MAIL = "mail"
    TASK = "task"
    LEASE = "lease"


def after_step(row: TaskRow, step: str | None, actor: str, former: str) -> TaskRow | None:
    """None if the task is not where that step starts from."""
    holds = row.stage == Stage.HELD and row.owner == actor
    if step == TaskStep.CLAIMED and (row.stage == Stage.FREE or holds):
        return row._replace(stage=Stage.HELD, owner=actor)
    if step == TaskStep.DONE and holds:
        return row._replace(stage=Stage.DONE)
    if step == TaskStep.UNDONE and holds:
        return row._replace(stage=Stage.FREE, owner=None)
    if step == TaskStep.DROPPED and (holds or (row.stage == Stage.FREE and row.recipient == actor)):
        # Left for the one who gave it up, it would never be done.
        recipient = None if row.recipient == actor else row.recipient
        return row._replace(stage=Stage.FREE, owner=None, recipient=recipient, dropper=actor)
    if step == TaskStep.CANCELLED and row.is_open:
        return row._replace(stage=Stage.CANCELLED, owner=None)
    if step == TaskStep.TAKEN and row.is_open and former and former == (row.owner or row.recipient):
        return row._replace(owner=row.owner and actor, recipient=actor if row.recipient == former else row.recipient)
    return None


def _define(index: Index, file: Document) -> None:
    fields = file.fields
    key, title, requester = (documents.string(fields.get(name)) or "" for name in ("key", "title", "requester"))
    is_task = fields.get("kind") == task_file.KIND and task_file.is_key(key) and addresses.is_address(requester)
    if not is_task or file.path != layout.task_path(key) or layout.lacking(fields) or work.task(index, key):
        return
    if verdicts.of_document(index, file, requester).trust == Trust.FORGED:
        return
    after = [other.lower() for other in documents.strings(fields.get("after")) if task_file.is_key(other)]
    patterns = [each for each in documents.strings(fields.get("files")) if len(each) <= limits.PATTERN_BYTES]
    to, position = str(fields.get("to")), str(fields.get("position"))
    row = TaskRow(
        key=key.lower(),
        name=key,
        title=title[: limits.TASK_TITLE_CHARACTERS],
        requester=requester,
        recipient=to if "to" in fields and addresses.is_address(to) else None,
        raw_after=json.dumps(after[: limits.TASK_DEPENDENCIES]),
        raw_files=json.dumps(patterns[: limits.TASK_PATTERNS]),
        project=documents.string(fields.get("project")),
        plan=ids.as_id(fields.get("plan")),
        seq=file.seq,
        position=int(position[:9]) if position.isdecimal() else 0,
    )
    work.store_task(index, row)


def _note_wait(index: Index, row: WaitRow) -> None:
    if row.subject in list(Awaited) and ids.as_id(row.target) == row.target and (until := clock.parse_date(row.until)):
        work.store_wait(index, row._replace(until=until))


def derive(index: Index, fact: Copy | Event | Document) -> None:
    if isinstance(fact, Document):
        _define(index, fact)
    elif not addresses.is_address(
        author := fact.actor if isinstance(fact, Event) else fact.sender or ""
    ) or not verdicts.is_genuine(index, fact):
        return
    elif isinstance(fact, Copy):
        _note_wait(index, WaitRow(author, fact.id, Awaited.MAIL, str(fact.fields.get("waits")), None))
    elif fact.kind == EventKind.WAIT:
        _note_wait(index, WaitRow(author, fact.target, str(fact.text("for")), str(fact.text("until")), fact.seq))
    elif fact.kind == EventKind.HANDOVER:
        work.store_handover(index, fact.target, fact.recipient, author)
    elif (row := work.task(index, fact.target)) and (new := after_step(row, fact.text("step"), author, fact.recipient)):
        work.store_task(index, new._replace(step=fact.id))
