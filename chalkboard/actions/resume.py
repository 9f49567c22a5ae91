import time
from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple, TypeVar

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer
from chalkboard.base import Hint, clock, count, do, one_line
from chalkboard.index import Copy
from chalkboard.mail import mailbox, notices, present, queue, render, tracking
from chalkboard.roster import listing
from chalkboard.roster.listing import Member
from chalkboard.rules import leases
from chalkboard.session import Session, View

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
        nothing = "Nothing was waiting at that sync." if self.view.offline else "No mail, receipts or leases are open."
        return "\n\n".join(["\n".join([self.view.describe(), me, *self.alerts]), *(parts or [nothing])])


def _mail(session: Session, copy: Copy) -> Line:
    mail = present.summary(session, copy)
    keys = ("id", "from", "subject", "date", "importance", "trust")
    brief = {key: value for key, value in mail.as_json().items() if key in keys}
    line = render.line(mail._replace(state="read", receipt_owed=False))  # the section's title says those
    return Line(line, brief | {"subject": one_line(mail.subject, 120)})


def _request(copy: Copy) -> Line:
    state, subject = copy.state if copy.owed else "acknowledged", one_line(copy.subject, 120)
    line = f"{copy.id} {copy.date[:16]}Z to {render.name(copy.recipient)} ({state}) > {subject}"
    return Line(
        line, {"id": copy.id, "recipient": copy.recipient, "state": state, "subject": subject, "date": copy.date}
    )


def _sections(session: Session) -> list[Section]:
    since = clock.stamp(time.time() - _RECENT_SECONDS)
    answered = mailbox.queued_replies(session)
    accepted = tracking.acknowledged_unanswered(session, "recipient", since)
    awaited = tracking.awaited(session) + tracking.acknowledged_unanswered(session, "sender", since)

    def section(key: str, title: str, step: Hint, found: Sequence[Source], item: Callable[[Source], Line]) -> Section:
        return Section(key, title, session.say(step), len(found), [item(source) for source in found[:_MOST]])

    def mail(copy: Copy) -> Line:
        return _mail(session, copy)

    unread = section("unread", "Unread", do("mail check"), mailbox.unread(session, _MOST), mail)
    return [
        unread._replace(total=mailbox.unread_count(session)),
        section("owed", "Read, and owed a receipt", do("mail ack", "ID"), mailbox.owed(session), mail),
        section("awaiting", "Replies you wait for", do("mail status", "ID"), awaited, _request),
        section(
            "accepted",
            "Acknowledged lately, and not answered",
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
    """Pick up with an empty context: who you are, and the mail, receipts, replies and leases that are open."""

    budget: Annotated[int, Input("Print at most N characters.", "N", least=LEAST_BUDGET)] = BUDGET
    max_age: float | None = 0

    def run(self, session: Session) -> Answer[Resume]:
        view = session.look(self.max_age)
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
