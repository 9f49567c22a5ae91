"""Taking over from another agent: its tasks, leases and open questions, in one commit and in one's own name."""

import re
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused, Wording, addresses, do, first_few, ids, one_line, tip
from chalkboard.format import EventKind
from chalkboard.git import branch_work, runner
from chalkboard.index import Copy, Index
from chalkboard.index.work import Stage, TaskRow
from chalkboard.operations import takeover
from chalkboard.operations.takeover import TakeoverPayload
from chalkboard.reservations import worktrees
from chalkboard.roster import cards, listing, presence
from chalkboard.rules import directory, leases, questions
from chalkboard.rules.leases import Lease
from chalkboard.rules.task_steps import TaskStep
from chalkboard.session import Session, signing
from chalkboard.tasks import claiming, task_brief, task_mail

_LISTED = 20


class TakenOver(NamedTuple):
    former: str
    tasks: list[str]
    leases: list[Lease]
    to_answer: list[str]  # ids of the questions that were put to it
    awaited: list[str]  # and of those that it asked
    branch: str | None
    worktree: Path | None = None
    changed: list[str] | None = None  # the files there that are not committed

    def as_json(self) -> dict[str, object]:
        worktree = str(self.worktree) if self.worktree else None
        return self._asdict() | {"leases": [lease.as_json() for lease in self.leases], "worktree": worktree}

    def describe(self, say: Wording) -> str:
        lines = [f"You took over from {self.former}."]
        if self.tasks:
            lines.append(say(f"Tasks: {first_few(self.tasks, _LISTED)}. See " + do("task show", self.tasks[0])))
        if self.leases:
            lines.append(f"Leases > {first_few([leases.spell(lease.pattern) for lease in self.leases], _LISTED, ' ')}")
        if self.to_answer:
            lines.append(say(f"To answer: {first_few(self.to_answer, _LISTED)}. See " + do("mail read", "ID")))
        lines += [f"Answers to these now come to you: {first_few(self.awaited, _LISTED)}"] * bool(self.awaited)
        lines += [f"Its branch > {one_line(self.branch or '', 200)}"] * bool(self.branch)
        lines += [f"Its worktree: {one_line(str(self.worktree))}"] * bool(self.worktree)
        if self.changed is not None:
            listed = first_few([*map(leases.spell, self.changed)], _LISTED, " ")
            lines.append(f"Not committed there > {listed}" if listed else "All there is committed.")
        return "\n".join(lines)


def _inherited(session: Session, held: list[Lease]) -> list[Lease]:
    """The same leases in my name. The aliases of one share its id."""
    me, new_ids, found = session.address, {lease.id: ids.new_id() for lease in held}, []
    for lease in held:
        name = ids.derived_id(me, lease.pattern, *[lease.id] * lease.alias)
        found.append(lease._replace(id=new_ids[lease.id], holder=me, command=False, path=f"{lease.folder}/{name}.yaml"))
    return worktrees.placed(session.workspace, found)


def open_questions(session: Session, former: str) -> list[Copy]:
    index = session.index
    found = [*questions.open_ones(index, former), *questions.accepted(index, former)]
    return [copy for copy in found if not copy.auto]


def branch_of(index: Index, former: str, rows: list[TaskRow]) -> str | None:
    branches = (step.branch for row in rows if (step := task_brief.last_step(index, row)) and step.actor == former)
    return next(filter(None, branches), None) or listing.member(index, former).branch


def other_agent(session: Session, typed: str) -> str:
    if (former := directory.seen(session.index, typed)) in (session.address, *addresses.RESERVED):
        raise Refused(f"You cannot take over from {former}.", "Name another agent.", code="bad_address")
    return former


def checked_reason(typed: str) -> str:
    if not (reason := task_mail.checked_note(typed, "reason")):
        raise Refused("A takeover needs a reason, which is mailed to the other.", tip("reason", "Add {} WHY."))
    return reason


def _attempt(session: Session, former: str, reason: str) -> TakenOver:
    index, me = session.index, session.address
    rows, asked = takeover.tasks_of(index, former), open_questions(session, former)
    held = [row for row in rows if row.stage == Stage.HELD]
    wanted = _inherited(session, [one for one in leases.held_by(index, former) if one.remaining > 0 and not one.task])
    wanted += [lease for group in map(claiming.LeaseMaker(session), held) for lease in group]
    if not (rows or wanted or asked):
        cause = f"{former} holds no task, lease or open question, so nothing was changed."
        raise Refused(cause, "See " + do("status") + ".", code="not_held")
    branch = branch_of(index, former, held)
    to_answer = [copy for copy in asked if questions.answerer(index, copy) == former]
    awaited = list(dict.fromkeys(copy.id for copy in asked if questions.asker(index, copy) == former))
    taken = TakenOver(
        former, [row.name for row in rows], leases.distinct(wanted), [copy.id for copy in to_answer], awaited, branch
    )

    fields = {"step": TaskStep.TAKEN, "recipient": former, "note": reason, "branch": branch}
    events = [signing.event(session, EventKind.TASK, row.key, **fields) for row in rows]
    events += [
        signing.event(session, EventKind.HANDOVER, message_id, recipient=former)
        for message_id in dict.fromkeys(copy.id for copy in asked)
    ]
    what = first_few([*taken.tasks, *(one_line(lease.pattern) for lease in taken.leases if not lease.task)], _LISTED)
    body = f"Reason: {reason}\n\n" + (f"Now with {me}: {what}.\n\n" if what else "")
    body += f"Its work is on branch {branch}.\n" if branch else ""
    others = [row.requester for row in rows] + [questions.asker(index, copy) for copy in to_answer]
    mail = task_mail.notice(session, [former], f"{me} has taken over your work: stop editing its files", body)
    # The taker's own copy outlasts a lost context.
    told = [name for name in [me, *others] if name != former]
    mail += task_mail.notice(session, told, f"{me} has taken over from {former}", body, quiet=True, also_to_me=True)
    seen, grant = takeover.holdings(index, former), claiming.grant(session, wanted)
    session.decide(TakeoverPayload(former=former, seen=seen, events=events, grant=grant, mail=mail))
    return taken


def _worktree(session: Session, former: str, branch: str | None) -> Path | None:
    if folder := next((run.folder for run in presence.runs(session, former) if run.folder.is_dir()), None):
        return folder
    if not (branch and (checkout := session.workspace.checkout)):
        return None
    listed = runner.local(session.environment, [f"--git-dir={checkout.git_dir}", "worktree", "list", "--porcelain"])
    entry = rf"^worktree (.+)\nHEAD \w+\nbranch refs/heads/{re.escape(branch)}$"
    found = re.search(entry, listed.output.decode(errors="replace"), re.MULTILINE)
    return Path(found[1]) if found else None


def take_over(session: Session, typed: str, reason: str, *, list_changes: bool) -> TakenOver:
    """It is never left queued: by then the other might be back."""
    reason, results = checked_reason(reason), list[TakenOver]()

    def attempt() -> None:
        session.hub.sync()
        directory.require_active(session.index, session.address)
        results.append(_attempt(session, other_agent(session, typed), reason))

    cards.until_fresh(attempt)
    (taken,) = results
    worktree = _worktree(session, taken.former, taken.branch)
    changed = branch_work.uncommitted(session.environment, worktree) if worktree and list_changes else None
    return taken._replace(worktree=worktree, changed=changed)
