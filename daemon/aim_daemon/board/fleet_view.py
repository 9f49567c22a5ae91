"""The fleet and its questions, made ready for a page."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from chalkboard.index import Copy
from chalkboard.mail import present
from chalkboard.moderation import approving
from chalkboard.reports import status
from chalkboard.reports.status import AgentNow, HubStatus
from chalkboard.rules import approvals, pauses
from chalkboard.rules.approvals import Question
from chalkboard.rules.task_state import Task
from chalkboard.session import Session

# By the first word of an agent's activity.
_PRESENCE = {"working": "working", "waiting": "waiting", "idle": "idle", "exited": "gone", "has": "gone"}


class ShownAgent(NamedTuple):
    now: AgentNow
    presence: str
    is_paused: bool
    tasks: list[Task]
    waits: list[str]  # each is whom it waits for, and for what


class ShownQuestion(NamedTuple):
    question: Question
    mail: present.Mail
    digest: str


def fleet(session: Session, since: str | None = None) -> HubStatus:
    return status.status(session, session.look(None), since)


def agents(hub: HubStatus) -> list[ShownAgent]:
    """Those who have gone with work in hand come first, then the others who have work."""
    found = []
    for now in hub.agents:
        own = [each for each in hub.tasks if each.task.owner == now.address]
        waits = [f"{each.asks} to answer in {each.task.key}" for each in own if each.asks]
        waits += [" or ".join(wait.parties[:3]) + what for wait, what in hub.waits if wait.waiter == now.address]
        presence = _PRESENCE.get(now.activity.partition(" ")[0], "unknown")
        is_paused = any(pauses.covers(each.pause, now.address) for each in hub.pauses)
        found.append(ShownAgent(now, presence, is_paused, [each.task for each in own], waits))
    return sorted(found, key=lambda one: (not (one.tasks or one.now.holds or one.waits), one.presence != "gone"))


def digest(question: Question) -> str:
    """What a form sends back, to say which words were on the screen."""
    return hashlib.sha256(ascii(tuple(question)).encode()).hexdigest()


def questions(session: Session, among: Iterable[Copy] | None = None) -> list[ShownQuestion]:
    """Those that await a yes or no, oldest first: all, or those `among` some messages."""
    index = session.index
    if among is None:
        waiting = approving.waiting(index)
    else:
        ids = {copy.id for copy in among if "asks" in copy.fields}
        waiting = [question for question in approving.waiting(index) if question.id in ids] if ids else []
    found = []
    for question in waiting:
        copy = next(copy for copy in index.copies.with_id(question.id) if approvals.question_in(copy) == question)
        found.append(ShownQuestion(question, present.summary(session, copy), digest(question)))
    return found
