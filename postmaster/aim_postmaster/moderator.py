"""Acting on what the rules find: one notice for each loop, and its unread mail out of the inbox."""

import time
from collections.abc import Iterable, Iterator

from aim_postmaster import moderator_mail
from aim_postmaster.report import Bookmark, Report, Ruling, Step
from aim_postmaster.survey import Case, survey
from chalkboard.base import TryLater, addresses, clock, count, ids
from chalkboard.format import EventKind, State
from chalkboard.index import Copy, Index, sweeps
from chalkboard.mail.draft import Draft
from chalkboard.moderation import decisions
from chalkboard.moderation.decisions import Decision
from chalkboard.rules import loops, mail_state, postmaster_policy
from chalkboard.rules.loops import Loop
from chalkboard.rules.postmaster_policy import Moderator
from chalkboard.session import Session

_ROUNDS = 8
_MOST_PASSES, _MOST_OVERDUE = 1000, 500
_END_OF_TIME = clock.seconds("2999-01-01T00:00:00Z")


class Episode:
    """One loop, with what this sweep adds to it."""

    def __init__(self, loop: Loop, opening: Case | None = None) -> None:
        self.loop = loop
        self.opening = opening  # None for a loop that the hub already records
        self.unread: dict[int, Copy] = {}
        self.mail: dict[int, Copy] = {}  # also what stays
        self.automatic = True

    def takes(self, case: Case) -> bool:
        loop, finding, sender = self.loop, case.finding, case.copy.sender or ""
        if "repeat" in (loop.rule, finding.rule):
            related = (loop.rule, loop.sender, loop.topic) == (finding.rule, sender, loops.topic_key(case.copy.subject))
        else:
            related = sender == loop.sender or {sender, case.copy.recipient} <= set(loop.parties)
        return related and loop.lasts(sender, case.copy.date)

    def add(self, case: Case, window: float) -> None:
        until = dict(self.loop.until)
        for party, wrote in case.finding.clocks.items():
            until[party] = max(until.get(party, ""), clock.stamp(min(max(0, wrote + window), _END_OF_TIME)))
        self.loop = self.loop._replace(until=until, parties=sorted({*self.loop.parties, *case.finding.parties}))
        self.unread |= {copy.n: copy for copy in case.surplus if _never_moved(copy)}
        self.mail |= {copy.n: copy for copy in case.counted}
        self.automatic &= bool(case.copy.auto)

    @property
    def needs_action(self) -> bool:
        """A loop that was read to its end and stopped long ago is history."""
        return bool(self.unread or (self.opening and max(self.loop.until.values()) >= clock.stamp()))


def _never_moved(copy: Copy) -> bool:
    return copy.state == State.UNREAD and not copy.has_moved


def moderate(session: Session, report: Report) -> None:
    """Judge the mail that has arrived since this machine's last sweep."""
    index, progress = session.index, Bookmark(session.hub, "moderator")
    after, last = progress.notes.get("seq", 0), index.last_seq
    policy = postmaster_policy.moderator(index)
    recent = clock.stamp(max(0, time.time() - policy.window))
    commits = sweeps.commits_to_judge(index, after, last, recent)
    report.examined = sweeps.count_arrived(index, after, last)
    # Each round decides on the hub as it is. It takes another when a second postmaster's commit came in between.
    for _ in range(_ROUNDS):
        newest = next((event.id for event in index.events.latest(EventKind.LOOP, 1)), None)
        episodes = _episodes(index, policy, survey(session, policy, commits)) if commits else []
        if report.act(session, list(_plan(index, policy, episodes, newest))):
            break
    else:
        raise TryLater("Other postmasters kept changing the hub first.", "The next sweep carries on.", code="busy")
    report.act(session, list(_hold_unverified(index, after, last)))
    if report.dry_run:
        judged = {(verdict.id, verdict.recipient) for verdict in report.verdicts}
        latest = sweeps.mail_to_judge(index, after, last, recent, _MOST_PASSES)
        for copy in (copy for copy in latest if (copy.id, copy.recipient) not in judged):
            why = "no rule holds it" if copy.state == State.UNREAD else f"it is already {copy.state}"
            report.verdicts.append(Ruling("pass", copy.id, why, recipient=copy.recipient))
    else:
        progress.save(seq=last)


def _episodes(index: Index, policy: Moderator, cases: Iterable[Case]) -> list[Episode]:
    episodes = [Episode(loop) for loop in loops.standing(index)]
    for case in cases:
        episode = next((episode for episode in reversed(episodes) if episode.takes(case)), None)
        if not episode:
            finding, copy = case.finding, case.copy
            loop_id = ids.derived_id(EventKind.LOOP, copy.key, copy.recipient)
            if index.events.with_id(loop_id):
                continue  # recorded long ago
            about = loops.topic_key(copy.subject) if finding.rule == "repeat" else ""
            episode = Episode(Loop(loop_id, finding.rule, finding.reason, copy.sender or "", about, [], {}), case)
            episodes.append(episode)
        if episode:
            episode.add(case, policy.window)
    return [episode for episode in episodes if episode.needs_action]


def _plan(index: Index, policy: Moderator, episodes: list[Episode], newest: str | None) -> Iterator[Step]:
    leaving = {n for episode in episodes for n in episode.unread}
    for episode in episodes:
        loop, copies = episode.loop, list(episode.unread.values())
        deleting = loop.rule == "repeat" and policy.repeat_action == "delete"
        action, state = ("delete", State.DELETED) if deleting else ("hold", State.HELD)
        said = [Ruling(action, copy.id, loop.reason, loop.rule, copy.recipient) for copy in copies]
        notice = None
        if episode.opening:
            event = {"id": loop.id, "kind": EventKind.LOOP, "target": episode.opening.copy.id}
            subject = f"Loop: {loop.reason}"
            # Automatic mail never triggers automatic mail.
            if notice := None if episode.automatic else _notice(index, episode, episode.opening, deleting, leaving):
                told = "tell" if notice.to == addresses.HUMAN else "warn"
                said.append(Ruling(told, loop.id, loop.reason, loop.rule, str(notice.to)))
        else:
            event = {"id": ids.new_id(), "kind": EventKind.HOLD, "target": loop.id}
            subject = f"Hold: {count(len(copies), 'more message')} of loop {loop.id}"
        yield (
            Decision(
                subject, [event | loop.fields()], notice, copies, state, not episode.opening, (EventKind.LOOP, newest)
            ),
            said,
        )
        newest = loop.id if episode.opening else newest


def _notice(index: Index, episode: Episode, opening: Case, deleting: bool, leaving: set[int]) -> Draft:
    loop = episode.loop
    if loop.rule == "repeat" and addresses.is_address(loop.sender) and index.inbox_folder(loop.sender):
        # Another rule may have taken the first of them out too.
        delivered = {copy.id for copy in episode.mail.values() if copy.is_delivered and copy.n not in leaving}
        taken_out = {copy.id for copy in episode.mail.values() if copy.n in leaving or not copy.is_delivered}
        return moderator_mail.warning(loop, opening.copy, deleting, len(delivered), len(taken_out))
    return moderator_mail.loop_found(loop, opening.copy, len(episode.unread), deleting)


def _hold_unverified(index: Index, after: int, last: int) -> Iterator[Step]:
    by_reason: dict[str, list[Copy]] = {}
    for copy in sweeps.mail_to_judge(index, after, last):
        if _never_moved(copy) and (reason := decisions.lacks_signature(index, copy)):
            by_reason.setdefault(reason, []).append(copy)
    for reason, copies in by_reason.items():
        event = {
            "id": ids.new_id(),
            "kind": EventKind.HOLD,
            "target": copies[0].id,
            "rule": "signature",
            "reason": reason,
        }
        subject = f"Hold: {count(len(copies), 'message')} without a valid signature"
        said = [Ruling("hold", copy.id, reason, "signature", copy.recipient) for copy in copies]
        yield Decision(subject, [event], copies=copies, only_with_moves=True), said


def report_overdue(session: Session, report: Report) -> None:
    """Urgent mail that has gone unread for too long is reported, once."""
    if not (limit := postmaster_policy.moderator(session.index).urgent_unread):
        return
    unread = sweeps.unreported_urgent(session.index, clock.stamp(max(0, time.time() - limit)))
    copies = list(
        {(copy.id, copy.recipient): copy for copy in unread if mail_state.is_current(session.index, copy)}.values()
    )
    if not (copies := copies[:_MOST_OVERDUE]):
        return
    events = [
        {"id": ids.derived_id(EventKind.OVERDUE, copy.id, copy.recipient), "kind": EventKind.OVERDUE, "target": copy.id}
        | {"recipient": copy.recipient}
        for copy in copies
    ]
    found = f"{count(len(copies), 'urgent message')} unread for over {clock.span(limit)}"
    told = Ruling("tell", events[0]["id"], found, "urgent_unread", addresses.HUMAN)
    report.act(session, [(Decision(f"Overdue: {found}", events, moderator_mail.overdue(copies, limit)), [told])])
