"""Waiting: for mail or work, for an answer, or for a task's end. A wait that cannot end is cut short."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from chalkboard.base import ChalkboardError, Refused, TryLater, addresses, clock, do, first_few, one_line
from chalkboard.delivery.watcher import Watcher
from chalkboard.format import EventKind
from chalkboard.index import Copy, work
from chalkboard.index.work import Stage, TaskRow
from chalkboard.mail import announcing, held_mail, mailbox, queue
from chalkboard.operations.send import SendPayload
from chalkboard.operations.write import WritePayload
from chalkboard.roster import presence, sightings
from chalkboard.rules import pauses, questions, verdicts, waits
from chalkboard.rules.leases import Lease
from chalkboard.rules.task_state import TaskSurvey
from chalkboard.rules.task_steps import Awaited
from chalkboard.session import Session, own_pause, signing
from chalkboard.tasks import claiming, departures

POLL_SECONDS = 3.0
TIMED_OUT = "timed_out"
_HOLDERS = 5


class Woken(NamedTuple):
    mail: list[Copy]
    tasks: list[TaskRow]
    failure: ChalkboardError | None = None  # why it is not what was waited for
    is_unpaused: bool = False
    is_held: bool = False  # mail that would have ended the wait is held


def until(seconds: float) -> str:
    return clock.stamp(math.ceil(time.time() + seconds))


class Vigil:
    """One wait. With no `subject`, it is for any mail, or a task that I could claim."""

    def __init__(self, session: Session, seconds: float, subject: Awaited | None = None, target: str = "") -> None:
        self.session, self.subject, self.target = session, subject, target
        self.deadline, self._until = time.monotonic() + seconds, until(seconds)
        self._is_first, self._was_paused = True, False
        self.only_news = False  # neither an answer that has been read nor quiet mail ends it

    @classmethod
    def about(cls, session: Session, seconds: float, reference: str | None) -> "Vigil":
        """`reference` is a task's key, or the start of a message's id."""
        if reference is None:
            return cls(session, seconds)
        offline = session.hub.try_sync()
        if row := work.task(session.index, one_line(reference).strip()):
            return cls(session, seconds, Awaited.TASK, row.key)
        queued = (sent.id for sent in session.queued(SendPayload) if sent.id.startswith(reference.lower()))
        try:
            queue.require_not_returned(session, reference)
            target = (reference[2:] and next(queued, None)) or mailbox.find(session, reference, offline)[0].id
        except Refused as refusal:
            if refusal.code != "not_found":
                raise
            hint = "See " + do("task list") + " and " + do("mail list", awaiting=True) + "."
            raise Refused(f"{one_line(reference, 80)!r} is no task and no message.", hint, code="not_found") from None
        return cls(session, seconds, Awaited.MAIL, target)

    def look(self) -> Woken | None:
        """None while there is reason to go on. It reads the index, and fetches nothing."""
        is_first, self._is_first = self._is_first, False
        departures.report(self.session)
        found = self._ended(is_first) or self.obstacle()
        if not found and is_first and self.deadline > time.monotonic():
            self.announce()
        return found

    def _ended(self, is_first: bool) -> Woken | None:
        session, index = self.session, self.session.index
        if self.subject == Awaited.MAIL:
            queue.require_not_returned(session, self.target)
            answers = questions.answers(index, index.copies.with_id(self.target))

            mine = [copy for copy in answers if copy.recipient == session.address]
            unread = {copy.n for copy in mailbox.unread(session)} if mine else set()
            seen = [copy for copy in mine[-1:] if not (self.only_news or questions.takes_work_on(copy))]
            found = [copy for copy in mine if copy.n in unread] or seen
            return Woken(found, []) if found else self._answer_is_held()
        if self.subject == Awaited.TASK:
            return self._task_ended()
        if own_pause.current(session):
            self._was_paused = True
            mail = [copy for copy in mailbox.unread(session) if copy.sender == addresses.HUMAN]
            return Woken(mail, []) if mail else None
        # Quiet mail wakes nobody, but what is already there is shown.
        mail = announcing.worth_announcing(session)
        mail = mailbox.unread(session) if (is_first or mail) and not self.only_news else mail
        tasks = claiming.waiting_for_me(session)
        if mail or tasks or self._was_paused:
            return Woken(mail, tasks, is_unpaused=self._was_paused)
        return Woken([], [], is_held=True) if held_mail.untold(session) else None

    def _answer_is_held(self) -> Woken | None:
        index, held = self.session.index, held_mail.untold(self.session)
        asked = waits.parties(index, Awaited.MAIL, self.target) if held else []
        for copy in held.readable if held else []:
            if copy.in_reply_to == self.target and copy.sender in asked and verdicts.is_genuine(index, copy):
                hint = "To read it: " + do("mail read", copy.id)
                return Woken([], [], TryLater("The postmaster holds the answer.", hint, code="held"))
        return None

    def _task_ended(self) -> Woken | None:
        index, row = self.session.index, work.task(self.session.index, self.target)
        if not row:
            return Woken([], [], Refused("The hub has lost that task.", "See " + do("task list") + "."))
        failure: ChalkboardError | None = None
        if row.stage == Stage.CANCELLED:
            failure = Refused(f"{row.name} was cancelled.", code="cancelled")
        elif row.is_open:
            survey = TaskSurvey(index)
            if not (stranded := survey.stranded_by(row)):
                return None
            failure = TryLater(
                f"{row.name} comes after {survey.name(stranded[0])}, which was cancelled.", code="stranded"
            )
        return Woken([copy for copy in mailbox.unread(self.session) if copy.thread == row.key], [row], failure)

    def obstacle(self) -> Woken | None:
        """Why nobody whom I wait for will end the wait, with any question of theirs."""
        session, index, me = self.session, self.session.index, self.session.address
        parties = (
            [name for name in waits.parties(index, self.subject, self.target) if name != me] if self.subject else []
        )
        current, reasons, asked = waits.current(index) if parties else [], [], []
        for party in dict.fromkeys(parties):
            if chain := waits.chain(current, party, me):
                last, through = chain[-1], "".join(f" {wait.waiter}, who is waiting for" for wait in chain[1:])
                what = {Awaited.MAIL: "answer", Awaited.TASK: "finish"}.get(Awaited(last.subject), "release the lease")
                reasons.append(f"{party} is waiting for{through} you to {what} {last.target}")
                asked += index.copies.with_id(last.target, me) if last.subject == Awaited.MAIL else []
            elif why := departures.absence(session, party):
                reasons.append(f"{party} {why}")
            else:
                return None
        if not reasons:
            return None
        hint = "Answer with " + do("mail reply", asked[0].id) + "." if asked else "See " + do("status") + "."
        code = "deadlock" if any(" is waiting for" in reason for reason in reasons) else "gone"
        return Woken(asked, [], TryLater(f"Stopped waiting: {first_few(reasons, 3, '; ')}.", hint, code=code))

    def announce(self) -> None:
        """Let others see the wait, unless its mail has said so. The watcher delivers this."""
        session, me = self.session, self.session.address
        is_known = any((wait.waiter, wait.target) == (me, self.target) for wait in waits.current(session.index))
        if self.subject and not is_known and not any(sent.id == self.target for sent in session.queued(SendPayload)):
            event = signing.event(session, EventKind.WAIT, self.target, **{"for": self.subject, "until": self._until})
            written = WritePayload(subject=f"Wait: {me} for {self.target}", files={event.path: event.text})
            session.hub.accept([session.operation(written)])

    def timed_out(self, offline: ChalkboardError | None) -> Woken:
        what = {Awaited.MAIL: "No reply came", Awaited.TASK: "The task did not end", None: "Nothing came"}[self.subject]
        failure = TryLater(f"Could not look. {offline}") if offline else TryLater(f"{what} in time.", code=TIMED_OUT)
        if not offline and (pause := own_pause.current(self.session)):
            own_pause.note_seen(self.session)
            failure = TryLater(failure.cause, pauses.explanation(pause, self.session.address), code=TIMED_OUT)
        return Woken([], [], failure)

    def keep(self) -> Woken:
        """Block until the wait is over."""
        watcher = Watcher(self.session.hub, POLL_SECONDS, self.session.address)
        with presence.waiting(self.session), watcher:
            sightings.answer_roll_calls(self.session, watcher)
            looks = (self.look() for _ in watcher.changes(max(0, self.deadline - time.monotonic())))
            found = next(filter(None, looks), None)
        return found or self.timed_out(watcher.offline)


def for_leases(session: Session, in_the_way: list[Lease], has_changed: Callable[[], bool], seconds: float) -> None:
    """Raises TryLater if one of their holders will not release."""
    one_each = {lease.holder: lease.id for lease in in_the_way if lease.holder != session.address}
    vigils = [Vigil(session, seconds, Awaited.LEASE, lease_id) for lease_id in list(one_each.values())[:_HOLDERS]]
    unannounced = list(vigils)

    def look() -> bool:
        departures.report(session, one_each)
        if has_changed():
            return True
        for vigil in vigils:
            if (stuck := vigil.obstacle()) and (failure := stuck.failure):
                raise TryLater(f"Nothing is reserved. {failure.cause}", failure.advice, code=failure.code)
        while unannounced:
            unannounced.pop().announce()
        return False

    with presence.waiting(session):
        Watcher(session.hub, POLL_SECONDS, session.address).until(look, seconds)
