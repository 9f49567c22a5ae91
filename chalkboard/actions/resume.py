import time
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, NamedTuple, TypeVar

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer
from chalkboard.base import Hint, addresses, clock, count, do, one_line
from chalkboard.index import Copy, work
from chalkboard.index.work import TaskRow
from chalkboard.mail import held_mail, mailbox, notices, present, queue, render, tracking
from chalkboard.roster import listing
from chalkboard.roster.listing import Member
from chalkboard.rules import decision_log, leases, questions
from chalkboard.rules.task_state import TaskSurvey
from chalkboard.session import Session, View
from chalkboard.tasks import departures

Source = TypeVar("Source")

BUDGET = 6000  # characters
LEAST_BUDGET = 1500
_RECENT_SECONDS = 3 * 86400
_MOST = 50


class Line(NamedTuple):
    line: str
    json: dict[str, object]


class Section(NamedTuple):
    key: str
    title: str
    next_step: str
    total: int
    items: list[Line]

    def describe(self) -> str:
        lines = [f"{self.title} ({self.total:,}): {self.next_step}", *(item.line for item in self.items)]
        left_out = self.total - len(self.items)
        return "\n".join(lines + [f"and {left_out:,} more"] * bool(left_out and self.items))


class Resume(NamedTuple):
    view: View
    me: Member
    alerts: list[str]
    sections: list[Section]

    def as_json(self) -> dict[str, object]:
        found = {part.key: {"total": part.total, "items": [item.json for item in part.items]} for part in self.sections}
        return self.view.as_json() | {"me": self.me.as_json(), "alerts": self.alerts} | found

    def describe(self) -> str:
        me = f"You are {self.me.address}{', and have retired' * self.me.retired}."
        me += f" Your card > {one_line(self.me.words(), 300)}" if self.me.words() else ""
        parts = [section.describe() for section in self.sections if section.total]
        nothing = (
            "Nothing was waiting at that sync." if self.view.offline else "No tasks, mail, receipts or leases are open."
        )
        return "\n\n".join(["\n".join([self.view.describe(), me, *self.alerts]), *(parts or [nothing])])


def _mail(session: Session, copy: Copy) -> Line:
    mail = present.summary(session, copy)
    keys = ("id", "from", "subject", "date", "importance", "trust")
    brief = {key: value for key, value in mail.as_json().items() if key in keys}
    line = render.line(mail._replace(receipt_owed=False))  # the section's title says that
    return Line(line, brief | {"subject": one_line(mail.subject, 120)})


def _request(session: Session, copy: Copy, state: str | None) -> Line:
    state, subject = state or (copy.state if copy.owed else "acknowledged"), one_line(copy.subject, 120)
    to = questions.answerer(session.index, copy)
    absence = departures.absence(session, to) if addresses.is_address(to) else None
    facts = state + f"; {to} {absence}" * bool(absence)
    line = f"{copy.id} {render.when(copy.date)} to {render.name(to)} ({facts}) > {subject}"
    fields: dict[str, object] = {"id": copy.id, "recipient": to, "state": state, "subject": subject, "date": copy.date}
    return Line(line, fields | ({"absent": absence} if absence else {}))


def _distinct(copies: Iterable[Copy]) -> list[Copy]:
    return list({copy.n: copy for copy in copies}.values())


def _sections(session: Session) -> list[Section]:
    since = clock.stamp(time.time() - _RECENT_SECONDS)
    answered = mailbox.queued_replies(session)
    index, me = session.index, session.address
    promised, inherited = questions.accepted(index, me), work.inherited(index, me)
    theirs = [*tracking.acknowledged_unanswered(session, "sender", since), *promised]
    mine = [*tracking.acknowledged_unanswered(session, "recipient", since), *promised]
    taken_over = [copy for copy in questions.open_ones(index, me) if copy in inherited] if inherited else []
    accepted = _distinct(copy for copy in mine + taken_over if questions.answerer(index, copy) == me)
    awaited = _distinct(
        copy for copy in [*tracking.awaited(session), *theirs, *taken_over] if questions.asker(index, copy) == me
    )
    survey, decisions = TaskSurvey(index), decision_log.standing(index)

    def section(key: str, title: str, step: Hint, found: Sequence[Source], item: Callable[[Source], Line]) -> Section:
        return Section(key, title, session.say(step), len(found), [item(source) for source in found[:_MOST]])

    def mail(copy: Copy) -> Line:
        return _mail(session, copy)

    def request(copy: Copy) -> Line:
        return _request(session, copy, "accepted" if copy in promised else None)

    def task(row: TaskRow) -> Line:
        from chalkboard.tasks import task_brief

        found = survey.task(row)
        return Line(task_brief.line(found), found.as_json())

    def ready() -> list[TaskRow]:
        if not survey.open:
            return []
        from chalkboard.tasks import claiming

        return claiming.waiting_for_me(session)

    held = [row for row in survey.open if row.owner == me]
    asked = sorted((row for row in survey.open if row.requester == me != row.owner), key=lambda row: not row.owner)
    kept_out = held_mail.of(session).readable
    # Once a check has told of it, old held mail is not worth an agent's attention at every start.
    kept_out = kept_out if held_mail.untold(session) else [copy for copy in kept_out if copy.date >= since]
    unread = section("unread", "Unread", do("mail check"), mailbox.unread(session, _MOST), mail)
    return [
        section("tasks", "Your tasks", do("task show", "KEY"), held, task),
        unread._replace(total=mailbox.unread_count(session)),
        section("held", "Held by the postmaster", do("mail read", "ID"), kept_out, mail),
        section("owed", "Read, and owed a receipt", do("mail ack", "ID"), mailbox.owed(session), mail),
        section("awaiting", "Replies you wait for", do("mail status", "ID"), awaited, request),
        section(
            "accepted",
            "Acknowledged or taken on, and not finished",
            do("mail reply", "ID"),
            [copy for copy in accepted if copy.id not in answered],
            mail,
        ),
        section(
            "leases",
            "Your leases",
            do("release"),
            [leases.judged(session.index, lease) for lease in leases.live(session.index, holder=session.address)],
            lambda lease: Line(lease.describe(), lease.as_json()),
        ),
        section("ready", "Tasks that you could take", do("task claim"), ready(), task),
        section("requested", "Tasks that you asked for", do("status"), asked, task),
        section(
            "decisions",
            "Decisions",
            "to change one, " + do("decide", "TEXT", replaces="ID"),
            decisions,
            lambda decision: Line(decision.describe(500), decision.as_json()),
        ),
    ]


def _alerts(session: Session) -> list[str]:
    items = [item for item in queue.items(session) if item.kind == "send"]
    outbox, alerts = do("mail outbox"), []
    if queued := sum(item.status == "queued" for item in items):
        alerts.append(f"{count(queued, 'message')} of yours queued; do not send again. See " + outbox)
    if returned := len(items) - queued:
        alerts.append(f"NOT DELIVERED: {count(returned, 'message')} of yours came back. See " + outbox)
    if news := notices.pending(session):
        kinds = ", ".join(dict.fromkeys(notice.kind.replace("_", " ") for notice in news))
        alerts.append(f"There is news ({kinds}). See " + do("mail check"))
    return list(map(session.say, alerts))


class ShowResume(Action[Resume], command="resume", sandboxed=Sandboxed.ASKS):
    """Pick up with an empty context: who you are, the tasks, mail and leases that are open, and decisions."""

    budget: Annotated[int, Input("Print at most N characters.", "N", least=LEAST_BUDGET)] = BUDGET
    max_age: float | None = 0

    def run(self, session: Session) -> Answer[Resume]:
        view = session.look(self.max_age)
        if not view.offline:
            departures.report(session)
        full = _sections(session)
        shown = [section._replace(items=[]) for section in full]
        result = Resume(view, listing.member(session.index, view.team), _alerts(session), shown)
        for turn in range(_MOST):
            for section, kept in zip(full, shown, strict=True):
                if len(kept.items) == turn < len(section.items):
                    kept.items.append(section.items[turn])
                    if len(result.describe()) >= self.budget:
                        kept.items.pop()
        found = result
        return answer(found, found.view.offline)

    def run_on_several(self, session: Session) -> Answer[Resume]:
        from chalkboard.actions import several_hubs

        covered = several_hubs.synced(session, self.max_age)
        share = self.replace(budget=self.budget // len(covered) - 40)  # less the hub's name above its part
        return several_hubs.gathered(covered, several_hubs.from_each(covered, share.run))
