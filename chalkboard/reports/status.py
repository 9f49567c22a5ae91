"""The lead's one look: who is doing what, who waits for whom, and what needs a person."""

from collections import Counter
from typing import NamedTuple

from chalkboard.base import addresses, clock, count, first_few, one_line
from chalkboard.format import EventKind
from chalkboard.index import Event, Index, commit_log, work
from chalkboard.mail import render
from chalkboard.moderation import approving
from chalkboard.roster import presence, sightings
from chalkboard.roster.sightings import Sighting
from chalkboard.rules import decision_log, directory, key_requests, leases, pauses, questions, verdicts, waits
from chalkboard.rules.approvals import Question
from chalkboard.rules.key_history import KeyHistory
from chalkboard.rules.task_state import Task, TaskState, TaskSurvey
from chalkboard.rules.task_steps import Awaited, TaskStep
from chalkboard.rules.waits import Wait
from chalkboard.session import Session, View, own_pause
from chalkboard.tasks import departures, task_brief

BUDGET = 4000  # characters
_AGENTS = 40
_HAPPENINGS = 200
_QUESTIONS = 5


class OpenTask(NamedTuple):
    task: Task
    holds: list[str]
    asks: str | None  # whom its owner's question is to
    stranded_by: list[str]

    def as_json(self) -> dict[str, object]:
        more = {"holds": self.holds, "asks": self.asks, "stranded_by": self.stranded_by}
        return self.task.as_json() | {name: value for name, value in more.items() if value}

    def describe(self) -> str:
        facts = task_brief.facts(self.task) + (f" to {render.name(self.asks)}" if self.asks else "")
        facts += f" ({first_few(self.stranded_by, 2)} CANCELLED)" if self.stranded_by else ""
        holds = first_few([one_line(pattern, 40) for pattern in self.holds], 2, " ")
        return f"{facts} > {one_line(self.task.title, 48)}" + (f" [holds {holds}]" if holds else "")


class AgentNow(NamedTuple):
    address: str
    activity: str  # in a few words
    holds: list[str]  # leases that belong to no task


class Happening(NamedTuple):
    kind: str  # finished, decided or wrong
    date: str
    text: str


class PauseNow(NamedTuple):
    pause: pauses.Pause
    seen: list[str]
    unseen: list[str]
    queued: bool  # the hub does not have it yet

    def as_json(self) -> dict[str, object]:
        return self.pause._asdict() | {"seen": self.seen, "unseen": self.unseen, "queued": self.queued}

    def describe(self) -> str:
        pause, seen = self.pause, f"seen by {first_few(self.seen, 8) or 'nobody'}"
        seen += f"; not yet by {first_few(self.unseen, 8)}" * bool(self.unseen)
        seen += "; only queued, so only on this machine" * self.queued
        since = f"since {pause.date[:16]}Z"
        return f"PAUSED: {pause.address}, by {pauses.by_whom(pause)}, {since}; {seen} > {one_line(pause.reason, 200)}"


def pauses_now(session: Session) -> list[PauseNow]:
    index, found = session.index, []
    for pause in own_pause.in_force(session):
        seen = pauses.seen_by(index, pause)
        unseen = [name for name in pauses.covered(index, pause) if name not in seen]
        found.append(PauseNow(pause, seen, unseen, pause not in pauses.standing(index)))
    return found


class HubStatus(NamedTuple):
    view: View
    counts: dict[str, int]
    tasks: list[OpenTask]
    agents: list[AgentNow]
    other_agents: int
    waits: list[tuple[Wait, str]]  # each with what it is for, in words
    deadlocks: list[list[str]]
    needs_person: list[str]
    happened: list[Happening] | None
    pauses: list[PauseNow]
    to_approve: list[Question]

    def as_json(self) -> dict[str, object]:
        return self.view.as_json() | {
            "counts": self.counts,
            "tasks": [task.as_json() for task in self.tasks],
            "agents": [agent._asdict() for agent in self.agents],
            "waits": [wait._asdict() for wait, _ in self.waits],
            "pauses": [pause.as_json() for pause in self.pauses],
            "deadlocks": self.deadlocks,
            "needs_person": self.needs_person,
            **({} if self.happened is None else {"since": [each._asdict() for each in self.happened]}),
        }

    def _sections(self) -> list[list[str]]:
        alarms = [f"DEADLOCK: {' waits for '.join([*ring, ring[0]])}" for ring in self.deadlocks]
        alarms += [f"Needs a person: {'; '.join(self.needs_person)}"] * bool(self.needs_person)
        alarms += [f"{each.asker} asks to approve {each.id} > {one_line(each.subject, 60)}" for each in self.to_approve]
        agents = [f"{agent.address} {agent.activity}" for agent in self.agents]
        agents += [f"and {self.other_agents:,} more"] * bool(self.other_agents)
        holding = [
            f"{agent.address} holds > {first_few([one_line(pattern, 40) for pattern in agent.holds], 3, ' ')}"
            for agent in self.agents
            if agent.holds
        ]
        return [
            [pause.describe() for pause in self.pauses],
            alarms,
            [task.describe() for task in self.tasks],
            [f"{wait.waiter} waits for {first_few(wait.parties, 3)}{what}" for wait, what in self.waits],
            [f"Agents: {one_line(', '.join(agents), 800)}"] * bool(agents) + holding,
            [f"{each.date[5:16]} {each.text}" for each in reversed(self.happened or [])]
            or ["Nothing was finished or decided in that time, and nothing went wrong."] * (self.happened is not None),
        ]

    def describe(self, budget: int = BUDGET) -> str:
        """The sections take turns at the budget, so that none crowds out another."""
        totals = ", ".join(f"{number:,} {state}" for state, number in self.counts.items() if number)
        heading = [self.view.describe(), f"Tasks: {totals or 'none'}"]
        sections = self._sections()
        left, shown = budget - sum(map(len, heading)) - 20 * len(sections), [0] * len(sections)
        for turn in range(max(map(len, sections))):
            for number, lines in enumerate(sections):
                if shown[number] == turn < len(lines) and len(lines[turn]) < left:
                    shown[number], left = turn + 1, left - len(lines[turn]) - 1
        for lines, number in zip(sections, shown, strict=True):
            heading += lines[:number] + [f"and {len(lines) - number:,} more"] * (number < len(lines))
        return "\n".join(heading)


def _activity(session: Session, address: str, seen: Sighting) -> str:
    return (seen.activity is None and departures.absence(session, address)) or seen.words()


def _needs_person(index: Index) -> list[str]:
    asked = [copy.id for copy in questions.open_ones(index, addresses.HUMAN) if copy.sender != addresses.HUMAN]
    unread = [copy.id for copy in index.copies.unread(addresses.HUMAN, 1000) if copy.id not in asked]
    held, keys = {copy.id for copy in index.copies.held()}, key_requests.waiting(KeyHistory(index))
    found = [f"{count(len(asked), 'question')} ({first_few(asked, 2)})"] * bool(asked)
    found += [f"{count(len(unread), 'unread message')}"] * bool(unread)
    found += [f"{count(len(held), 'held message')}"] * bool(held)
    return found + [f"{count(len(keys), 'key')} to approve"] * bool(keys)


def _happening(index: Index, event: Event) -> Happening | None:
    date, actor = one_line(event.date, 20), render.name(event.actor)
    if event.kind == EventKind.DECISION:
        return Happening("decided", date, f"{actor} decided > {one_line(decision_log.of_event(event).text, 200)}")
    if event.kind == EventKind.GONE:
        return Happening("wrong", date, f"{render.name(event.target)} had gone, with work in hand")
    if event.kind == EventKind.LOOP:
        return Happening("wrong", date, f"a loop was held > {one_line(event.text('reason') or '', 120)}")
    if event.kind == EventKind.OVERDUE:
        return Happening("wrong", date, f"urgent mail went unread: {render.name(event.target)}")
    row = work.task(index, event.target)
    if not row or event.text("step") == TaskStep.CLAIMED:
        return None
    step = task_brief.step_of(event, row.name)
    return Happening("finished" if step.step == TaskStep.DONE else "wrong", date, step.describe(160))


def _happened(index: Index, since: str) -> list[Happening]:
    kinds = (EventKind.TASK, EventKind.DECISION, EventKind.GONE, EventKind.LOOP, EventKind.OVERDUE)
    events = [event for event in work.events_since(index, kinds, since) if event.text("step") != TaskStep.CLAIMED]
    found = [_happening(index, event) for event in events[-_HAPPENINGS:] if verdicts.is_genuine(index, event)]
    found += [
        Happening("wrong", clock.stamp(commit.time), f"a lease was broken > {one_line(commit.subject, 120)}")
        for commit in commit_log.forced_releases(index, since, 50)
    ]
    return sorted(filter(None, found), key=lambda each: each.date)


def status(session: Session, view: View, since: str | None) -> HubStatus:
    """Fetches nothing."""
    index, survey = session.index, TaskSurvey(session.index)
    live = leases.live(index)
    holds: dict[tuple[str, str], list[str]] = {}
    for lease in live:
        holds.setdefault((lease.holder, lease.task), []).append(lease.pattern)
    tasks = []
    for row in survey.open:
        task, question = survey.task(row), survey.questions.get(row.key)
        asks, stranded = question and questions.answerer(index, question), [*map(survey.name, survey.stranded_by(row))]
        tasks.append(OpenTask(task, holds.get((row.owner or "", row.key), []), asks, stranded))
    order = list(TaskState)
    tasks.sort(key=lambda each: (not each.stranded_by, order.index(TaskState(each.task.state))))
    states, stages = Counter(each.task.state for each in tasks), work.stage_counts(index)
    counts = {str(state): states[state] or stages.get(state, 0) for state in TaskState}

    busy = [*(row.owner for row in survey.open if row.owner), *(lease.holder for lease in live)]
    everyone = list(dict.fromkeys([*busy, *directory.active(index)]))
    seen = sightings.of_all(session, everyone[:_AGENTS])
    agents = [AgentNow(name, _activity(session, name, seen[name]), holds.get((name, ""), [])) for name in seen]

    current = [wait for wait in waits.current(index) if not presence.has_stopped_waiting(session, wait.waiter)]
    patterns = {lease.id: lease.pattern for lease in live}
    blocked = {question.id for question in survey.questions.values()}

    def what(wait: Wait) -> str:
        if wait.subject == Awaited.LEASE:
            return f" to release > {one_line(patterns.get(wait.target, ''), 60)}"
        return f" to finish {survey.name(wait.target)}" if wait.subject == Awaited.TASK else f" to answer {wait.target}"

    waiting = [(wait, what(wait)) for wait in current if wait.target not in blocked]
    happened = None if since is None else _happened(index, since)
    others = max(0, len(everyone) - _AGENTS)
    alarms, asked = (waits.deadlocks(current), _needs_person(index)), approving.waiting(index)[:_QUESTIONS]
    return HubStatus(view, counts, tasks, agents, others, waiting, *alarms, happened, pauses_now(session), asked)
