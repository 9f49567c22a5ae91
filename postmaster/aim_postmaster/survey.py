"""Feeding the rules from the index: the mail in question, and only as much before it as they can look back on."""

import hashlib
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from chalkboard.base import clock
from chalkboard.format import EventKind, message, subjects
from chalkboard.index import Copy, Index, sweeps
from chalkboard.moderation import decisions
from chalkboard.moderation.loop_rules import Detection, judge
from chalkboard.moderation.substance import LONGEST
from chalkboard.moderation.traffic import Hop
from chalkboard.rules import loops, task_state
from chalkboard.rules.postmaster_policy import Moderator
from chalkboard.session import Session

_STRETCH = 5000  # commits judged at a time, which bounds memory
_PAGE = 200
_MOST_CONTEXT = 10_000


class Case(NamedTuple):
    finding: Detection
    copy: Copy
    surplus: list[Copy]
    counted: list[Copy]


def survey(session: Session, policy: Moderator, commits: Sequence[int]) -> Iterator[Case]:
    """What the rules find in the mail that arrived in `commits`, which ascend."""
    index, position = session.index, 0
    while position < len(commits):
        first = commits[position]
        position = bisect_right(commits, first + _STRETCH)
        stretch = sweeps.traffic_between(index, first, commits[position - 1])
        if not stretch:
            continue
        earliest = min(time.time(), clock.seconds(min(copy.date for copy in stretch)))
        horizon = clock.stamp(max(0, earliest - max(policy.window, policy.burst_window)))
        copies = _answerable(index, [*_context(index, first, horizon), *stretch])
        # One commit can bring many files, and then their dates are the only order there is.
        copies.sort(key=lambda copy: (copy.seq, copy.date, copy.name, copy.recipient))
        hops = list(chain.from_iterable(_hops(session, copies[at : at + 1000]) for at in range(0, len(copies), 1000)))
        copy_of = {id(hop): copy for hop, copy in zip(hops, copies, strict=True)}
        for finding in judge(hops, policy, sum((copy.seq or 0) < first for copy in copies)):
            copy = copy_of[id(finding.hop)]
            surplus, counted = ([copy_of[id(hop)] for hop in some] for some in (finding.surplus, finding.counted))
            yield Case(finding, copy, surplus, counted)


def _context(index: Index, before: int, horizon: str) -> list[Copy]:
    context: list[Copy] = []
    while len(context) < _MOST_CONTEXT:
        page_start = sweeps.seq_back(index, before, _PAGE)
        if not page_start:
            break
        page = sweeps.traffic_between(index, page_start, before - 1, _MOST_CONTEXT)
        context += page
        before = page_start
        if page and all(copy.date < horizon for copy in page):
            break
    return context


def _answerable(index: Index, copies: list[Copy]) -> list[Copy]:
    """Without the postmaster's own mail, that of tasks' steps, or traffic that someone has since released."""
    releases = [(event.seq, set(loops.Loop.of(event).parties)) for event in index.events.latest(EventKind.RELEASE)]
    oldest = min(copy.seq or 0 for copy in copies)
    releases = [(seq, parties) for seq, parties in releases if seq >= oldest]

    def pardoned(copy: Copy) -> bool:
        pair = {copy.sender or copy.recipient, copy.recipient}
        return any(seq >= (copy.seq or 0) and pair <= parties for seq, parties in releases)

    kept = (copy for copy in copies if not pardoned(copy) and not task_state.reports_a_step(index, copy))
    return [copy for copy in kept if not decisions.is_own_mail(index, copy)]


def _hops(session: Session, copies: list[Copy]) -> Iterator[Hop]:
    distinct = list({copy.blob: copy for copy in copies}.values())
    contents = session.hub.read_blobs([copy.blob for copy in distinct])
    bodies = {copy.blob: gist(content) for copy, content in zip(distinct, contents, strict=True)}
    of_tasks = task_state.live_tasks_in(session.index, [(copy.thread, copy.subject, copy.seq) for copy in copies])
    for copy, of_task in zip(copies, of_tasks, strict=True):
        sent, body = clock.seconds(copy.date), bodies[copy.blob]
        links = (copy.thread, copy.in_reply_to, bool(copy.auto), of_task)
        yield Hop(copy.id, copy.sender, copy.recipient, subjects.topic(copy.subject), sent, body, *links)


def gist(content: bytes | None) -> str:
    """Equal for messages with the same words and attachments. A sealed body is like no other."""
    # The body ends with links to the attachments, by content hash.
    words = subjects.fold(message.split(message.text_of(content))[1])
    if len(words) > LONGEST:
        return f"{words[:LONGEST]} _{hashlib.sha256(words.encode()).hexdigest()}"
    return words
