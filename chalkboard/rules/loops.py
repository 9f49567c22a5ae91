"""Loops that the postmaster has recorded on the hub, and what they mean for a sender."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from chalkboard.base import Refused, clock, ids, one_line
from chalkboard.base.addresses import POSTMASTER
from chalkboard.format import EventKind, documents, subjects
from chalkboard.index import Event, Index
from chalkboard.rules import postmaster_policy, verdicts

WARNING_SUBJECT = "[SPAM WARNING] Loop Detected"
_WARN_FROM = 3


class Loop(NamedTuple):
    id: str
    rule: str
    reason: str
    sender: str  # empty if the mail names none
    topic: str  # for a repeat, the `topic_key` of its subject
    parties: list[str]
    until: dict[str, str]  # for each party that wrote, the end of the window by that party's clock
    seq: int = 0

    def fields(self) -> dict[str, object]:
        until = [f"{moment} {party}" for party, moment in self.until.items()]
        named = {"rule": self.rule, "reason": self.reason, "sender": self.sender or None, "topic": self.topic or None}
        return {"loop": self.id, **named, "parties": self.parties, "until": until}

    @classmethod
    def of(cls, event: Event) -> "Loop":
        fields = event.fields
        until = {entry[21:]: entry[:20] for entry in documents.strings(fields.get("until"))}
        loop, rule, reason, sender, about = (
            str(fields.get(key, "")) for key in ("loop", "rule", "reason", "sender", "topic")
        )
        return cls(loop, rule, reason, sender, about, documents.strings(fields.get("parties")), until, event.seq)

    def lasts(self, sender: str, date: str) -> bool:
        return date <= self.until.get(sender, max(self.until.values(), default=""))


def topic_key(subject: str) -> str:
    return ids.derived_id(subjects.topic(subject))


def standing(index: Index) -> list[Loop]:
    """Recent loops that nobody has released, each as last recorded. Their windows may be over."""
    opened = index.events.latest(EventKind.LOOP)
    if not opened:
        return []
    loops = {(loop := Loop.of(event)).id: loop for event in opened + index.events.latest(EventKind.HOLD)}
    released = {Loop.of(event).id for event in index.events.latest(EventKind.RELEASE)}
    return [loop for loop in loops.values() if loop.id and loop.id not in released]


def _in_force(index: Index, sender: str, date: str) -> list[Loop]:
    # Every send asks, so do not unpack old loops only to find that they are over.
    if not any(index.events.lasts_until(kind, date) for kind in (EventKind.LOOP, EventKind.HOLD)):
        return []
    loops = [loop for loop in standing(index) if sender in loop.until and loop.lasts(sender, date)]
    return [loop for loop in loops if _is_genuine(index, loop)]


def _is_genuine(index: Index, loop: Loop) -> bool:
    events = index.events.in_commit(loop.seq, EventKind.LOOP, EventKind.HOLD)
    return all(event.actor == POSTMASTER and verdicts.is_genuine(index, event) for event in events)


def _last_answer(index: Index, sender: str, about: str, threads: Sequence[str | None] = ()) -> int:
    """The commit in which `sender` was last written to on this topic, or 0."""
    for copy in index.copies.received(sender, 100):
        if (
            not copy.auto
            and copy.sender != sender
            and (copy.thread in threads or subjects.topic(copy.subject) == about)
        ):
            return copy.seq or index.last_seq + 1
    return 0


def is_follow_up(index: Index, subject: str, thread: str | None, in_reply_to: str | None) -> bool:
    """Whether it is a reply or about a live task, and so is judged by what it says and not by its subject."""
    from chalkboard.rules import task_state

    return bool(in_reply_to) or task_state.live_tasks_in(index, [(thread, subject, None)])[0]


def refuse_repeat(
    index: Index, sender: str, recipients: Sequence[str], subject: str, date: str, may_be_news: Callable[[], bool]
) -> None:
    """Raise Refused if this message would continue a loop that its sender has been warned about."""
    for loop in _in_force(index, sender, date):
        repeats = loop.rule == "repeat" and loop.sender == sender and loop.topic == topic_key(subject)
        looped = [name for name in recipients if name in loop.parties and (name != sender or loop.parties == [sender])]
        if (
            repeats
            and looped
            and _last_answer(index, sender, subjects.topic(subject)) <= loop.seq
            and not may_be_news()
        ):
            raise Refused(
                f"The postmaster found this subject looping to {', '.join(looped[:8])}, "
                f"so repeats are refused until {one_line(loop.until[sender])}.",
                "Wait for an answer. Send news as a reply or under a new subject; if you are blocked, write to human.",
                code="loop",
            )


class Reviewer:
    """What a sender should hear before mail is accepted. It looks at the hub once, so one serves a whole batch."""

    def __init__(self, index: Index, sender: str) -> None:
        self._index, self._sender, self._now = index, sender, clock.stamp()
        self._loops, self._policy = _in_force(index, sender, self._now), postmaster_policy.moderator(index)
        since = clock.stamp(max(0, time.time() - self._policy.window))
        self._earlier: dict[str, list[tuple[str, int | None]]] = {}  # by topic: each copy's recipient and commit
        for name, seq, subject in index.copies.recent_subjects(sender, since) if self._policy.repeat else ():
            self._earlier.setdefault(subjects.topic(subject), []).append((name, seq))

    def review(
        self,
        recipients: Sequence[str],
        subject: str,
        links: tuple[str | None, str | None],
        was_just_said: Callable[[], bool],
    ) -> list[str]:
        """`links` are the message's thread and parent. Raises Refused."""
        is_reply = partial(is_follow_up, self._index, subject, *links)
        if self._loops:
            refuse_repeat(
                self._index, self._sender, recipients, subject, self._now, lambda: is_reply() and not was_just_said()
            )
        warnings = [
            f"The postmaster is holding mail that looks like a loop: {one_line(loop.reason, 200)}. "
            "This may be held too; send only what is new."
            for loop in self._loops
            if loop.rule != "repeat" and not set(recipients).isdisjoint(loop.parties)
        ]
        counted = self._repeat_warning(recipients, subjects.topic(subject), links[0])
        return warnings[:1] + ([] if counted and is_reply() else counted)

    def _repeat_warning(self, recipients: Sequence[str], about: str, thread: str | None) -> list[str]:
        index, sender, policy = self._index, self._sender, self._policy
        earlier = [(name, seq) for name, seq in self._earlier.get(about, ()) if name in recipients]
        if len(earlier) + 1 < min(_WARN_FROM, policy.repeat) or not earlier:
            return []
        answered = _last_answer(index, sender, about, [thread])
        # After a release the postmaster counts afresh.
        releases = [loop for loop in map(Loop.of, index.events.latest(EventKind.RELEASE)) if sender in loop.parties]
        released = {party: loop.seq for loop in sorted(releases, key=lambda loop: loop.seq) for party in loop.parties}
        unanswered = [name for name, seq in earlier if seq is None or seq > max(answered, released.get(name, 0))]
        recipient = max(unanswered, key=unanswered.count, default="")
        if (number := unanswered.count(recipient) + 1) < min(_WARN_FROM, policy.repeat):
            return []
        return [
            f"This is message {number} to {recipient} with this subject within {clock.span(policy.window)}, with no "
            f"answer between. From {policy.repeat} the postmaster treats them as a loop. Do not send it again."
        ]
