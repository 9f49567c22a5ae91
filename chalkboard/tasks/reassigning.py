"""Taking an agent's work away without doing it oneself: it goes back to the pool, or to another agent."""

from typing import NamedTuple

from chalkboard.base import Refused, addresses, do, first_few, ids, one_line, theirs
from chalkboard.format import EventKind
from chalkboard.index.work import TaskRow
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft
from chalkboard.mail.sending import Sent
from chalkboard.operations import takeover
from chalkboard.operations.takeover import TakeoverPayload
from chalkboard.roster import cards
from chalkboard.rules import directory, leases
from chalkboard.rules.leases import Lease
from chalkboard.rules.task_steps import TaskStep
from chalkboard.session import Session, signing
from chalkboard.tasks import taking_over, task_mail

_LISTED = 20


class InHand(NamedTuple):
    address: str
    tasks: list[TaskRow]
    leases: list[Lease]
    questions: int

    @property
    def names(self) -> str:
        loose = (one_line(lease.pattern) for lease in self.leases if not lease.task)
        return first_few([*(row.name for row in self.tasks), *loose], _LISTED)


def in_hand(session: Session, typed: str) -> InHand:
    index, former = session.index, taking_over.other_agent(session, typed)
    held = [lease for lease in leases.live(index) if lease.holder == former]
    questions = {copy.id for copy in taking_over.open_questions(session, former)}
    return InHand(former, takeover.tasks_of(index, former), held, len(questions))


def _free(session: Session, work: InHand, reason: str) -> None:
    if not (work.tasks or work.leases):
        cause = f"{work.address} holds no task or lease, so nothing was changed."
        raise Refused(cause, "See " + do("status") + ".", code="not_held")
    events = []
    for row in work.tasks:
        first, second = sorted(ids.new_id() for _ in range(2))  # the events of one commit count in that order
        branch = taking_over.branch_of(session.index, work.address, [row])
        taken = {"step": TaskStep.TAKEN, "recipient": work.address, "branch": branch}
        events.append(signing.event(session, EventKind.TASK, row.key, id=first, **taken))
        events.append(signing.event(session, EventKind.TASK, row.key, id=second, step=TaskStep.DROPPED, note=reason))
    me, body = session.address, f"Reason: {reason}\n\nFree for others now: {work.names}.\n"
    mail = task_mail.notice(session, [work.address], f"{me} has taken your work back: stop editing its files", body)
    requesters = [row.requester for row in work.tasks if row.requester != work.address]
    mail += task_mail.notice(session, requesters, f"{me} has put {work.address}'s work back in the pool", body)
    seen = takeover.holdings(session.index, work.address)
    session.decide(TakeoverPayload(former=work.address, seen=seen, events=events, grant=None, mail=mail))


def to_pool(session: Session, typed: str, reason: str) -> InHand:
    """Free its tasks and leases in one commit. Its open questions stay with it."""
    reason, freed = taking_over.checked_reason(reason), list[InHand]()

    def attempt() -> None:
        session.hub.sync()
        freed.append(in_hand(session, typed))
        _free(session, freed[-1], reason)

    cards.until_fresh(attempt)
    return freed[-1]


def to_agent(session: Session, typed: str, heir: str, reason: str, key: str | None = None) -> Sent:
    """Tell `heir` to take over. Only it can, since the leases must carry its signature and name its worktree."""
    reason, work = taking_over.checked_reason(reason), in_hand(session, typed)
    if (heir := directory.seen(session.index, heir)) in (work.address, *addresses.RESERVED):
        raise Refused(f"{heir} cannot take over from {work.address}.", "Name another agent.", code="bad_address")
    command = theirs("task takeover", work.address, reason=f"Asked by {session.address}")
    body = f"Reason: {reason}\n\nIt holds: {work.names or 'open questions'}.\n\nRun {command}\n"
    draft = Draft(heir, f"Take over from {work.address}", body, importance="urgent", idempotency_key=key)
    return sending.send(session, draft)
