"""Which mail goes to the tracker, and to which issue. Nothing here uses the tracker itself."""

from collections.abc import Iterator
from typing import NamedTuple

from aim_postmaster.survey import gist, survey
from chalkboard.base import addresses, clock
from chalkboard.format import EventKind, documents, subjects
from chalkboard.index import Copy, Event, Index, sweeps
from chalkboard.moderation import decisions
from chalkboard.rules import approvals, postmaster_policy
from chalkboard.session import Session


class Issue(NamedTuple):
    repository: str
    number: int
    url: str

    @classmethod
    def of(cls, event: Event) -> "Issue | None":
        fields = event.fields
        number = str(fields.get("issue"))
        return cls(str(fields.get("repository")), int(number), str(fields.get("url"))) if number.isdecimal() else None


class Ticket(NamedTuple):
    """A message for the tracker. It opens an issue, unless it `follows` another message onto that one's."""

    copy: Copy
    follows: str | None = None
    is_repeat: bool = False  # it says nothing that the issue does not


def issue_of(index: Index, message_id: str) -> Issue | None:
    events = index.events.about(message_id, EventKind.ESCALATION)
    return Issue.of(events[0]) if events else None


def candidates(session: Session, after: int, last: int, waiting: list[str]) -> list[Copy]:
    """One copy of each message that may belong on the tracker: new ones, released ones, and those still `waiting`."""
    index = session.index
    releases = index.events.every(EventKind.RELEASE, after)
    start = postmaster_policy.bridge_start(index)
    released = [name for event in releases for name in documents.strings(event.fields.get("messages"))]
    copies = sweeps.fileable_between(index, after, last)
    copies += [copy for name in released for copy in sweeps.fileable_copies(index, name, start)]
    copies += [copy for name in waiting for copy in sweeps.fileable_copies(index, name)]
    chosen, admitted = dict[str, Copy](), {*released, *waiting}
    for copy in sorted(copies, key=lambda copy: (copy.seq, copy.date, copy.name, copy.recipient != addresses.HUMAN)):
        came_from_the_tracker = copy.recipient != addresses.HUMAN and index.events.with_id(copy.id)
        if not came_from_the_tracker and (copy.id in admitted or not decisions.lacks_signature(index, copy)):
            chosen.setdefault(copy.id, copy)
    return list(chosen.values())


def looping(session: Session, copies: list[Copy], after: int) -> list[Copy]:
    """Those of `copies` that only repeat an earlier one. The moderator cannot hold such mail once it is read."""
    commits = sorted({copy.seq for copy in copies if copy.seq and copy.seq > after})
    cases = survey(session, postmaster_policy.moderator(session.index), commits)
    surplus = {copy.n for case in cases if case.finding.rule in ("repeat", "same_body") for copy in case.surplus}
    return [copy for copy in copies if copy.n in surplus]


def route(session: Session, repository: str, copies: list[Copy]) -> list[Ticket]:
    """What becomes of each of `copies`. Replies in a thread that has no issue drop out."""
    items: dict[str, Ticket] = {}

    def on_tracker(other: Copy) -> bool:
        issue = issue_of(session.index, other.id)
        return issue.repository.lower() == repository.lower() if issue else other.id in items

    for copy in copies:
        needs_a_person = subjects.is_tagged(copy.subject) or copy.recipient == addresses.HUMAN
        if approvals.question_in(copy):  # each has its own issue, so that a yes can mean only one thing
            items[copy.id] = Ticket(copy)
        elif not subjects.is_tagged(copy.subject) and (
            parent := next(filter(on_tracker, _forebears(session, copy)), None)
        ):
            items[copy.id] = Ticket(copy, parent.id)
        elif needs_a_person and (twin := next(filter(on_tracker, _same_subject(session, copy)), None)):
            items[copy.id] = Ticket(copy, twin.id, _says_the_same(session, copy, twin))
        elif needs_a_person:
            items[copy.id] = Ticket(copy)
    return list(items.values())


def _forebears(session: Session, copy: Copy) -> Iterator[Copy]:
    """Earlier mail that `copy` may be about, likeliest first."""
    index = session.index
    yield from index.copies.with_id(copy.in_reply_to)[:1]
    yield from sweeps.earlier(index, copy, "thread", 200)
    # First-generation mail has no threads, only subjects.
    if copy.thread == copy.id and subjects.is_tagged(about := subjects.topic(copy.subject)):
        earlier = sweeps.earlier_the_other_way(index, copy, 200)
        yield from (other for other in earlier if subjects.topic(other.subject) == about)


def _same_subject(session: Session, copy: Copy) -> Iterator[Copy]:
    """What the sender wrote on this subject within the window. Each of the moderator's notices stands alone."""
    if decisions.is_own_mail(session.index, copy):
        return
    window, sent = postmaster_policy.moderator(session.index).window, clock.seconds(copy.date)
    for other in sweeps.earlier(session.index, copy, "sender", 500):
        if (
            subjects.topic(other.subject) == subjects.topic(copy.subject)
            and abs(sent - clock.seconds(other.date)) <= window
        ):
            yield other


def _says_the_same(session: Session, copy: Copy, other: Copy) -> bool:
    first, second = session.hub.read_blobs([copy.blob, other.blob])
    return copy.recipient == other.recipient and gist(first) == gist(second)


def takes_mail(index: Index, name: str) -> bool:
    return addresses.is_address(name) and name not in addresses.RESERVED and bool(index.inbox_folder(name))
