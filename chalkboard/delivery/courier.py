"""Delivery: the holder of the lock applies the whole outbox to the hub's tip and pushes once."""

import math
import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, TypeVar

from chalkboard.base import TryLater, files, ids
from chalkboard.delivery import budget, doorbell, push_sharing
from chalkboard.delivery.outbox import Entry
from chalkboard.delivery.planning import Plan
from chalkboard.format import Commit
from chalkboard.format.layout import OVERFLOW_REFS
from chalkboard.git import failures
from chalkboard.git.failures import HubDamaged, HubError, MirrorDamaged
from chalkboard.index.database import IndexDamaged
from chalkboard.operations import UnknownPayload
from chalkboard.rules import hub_policy

if TYPE_CHECKING:
    from chalkboard.delivery.early_fetch import EarlyFetch
    from chalkboard.delivery.hub import Hub
    from chalkboard.delivery.turns import TurnTaking

Result = TypeVar("Result")

_REJECTIONS = (failures.REJECTED, failures.BAD_CONTENT)
_CLOSED_DOORS = (failures.CREDENTIALS, failures.MISSING, failures.THROTTLED)
_RACES = (failures.MOVED, failures.RACE)
_BLIPS_RETRIED = 2
_COMMITS_BETWEEN_REPACKS = 250
_DELETED_AT_ONCE = 10  # a host may run a silent hook for each ref, and the push must end before our timeout
_CONTENDED_SECONDS = 10  # after a lost race, new mail overflows for this long without racing first
_BUSY_MACHINES, _BUSY_SECONDS = 5, 30  # a hub that was this busy at the last sync has moved since
_HOST_KNOWN_SECONDS = 3600  # for this long, a host is taken to go on showing overflow refs, or hiding them


def _may_overflow(entry: Entry) -> bool:
    return entry.operation.payload.may_overflow(entry.operation.actor)


def _needs_a_fetch(entry: Entry) -> bool:
    return entry.operation.attended or entry.operation.payload.takes_turns or entry.suspect


class Courier:
    """One turn at the lock. With `once`, a lost race is not run again."""

    def __init__(self, hub: "Hub", *, once: bool = False) -> None:
        self.hub = hub
        self.once = once
        self.deadline = time.monotonic() + hub.patience
        self.fetched = False
        self.overflowed = False
        self.delivered: list[Commit] = []
        self._queued_before_fetch: set[str] = set()
        self._overflow_refused = self._insist_on_folding = False
        self._seq_before = 0

    def take_turn(self, work: "Callable[[Courier], Result]") -> Result:
        """Do `work`, mending a damaged index or mirror on the way."""
        hub, started = self.hub, time.time()
        try:
            self._seq_before = hub.index.last_seq
            return work(self)
        except (IndexDamaged, MirrorDamaged) as damage:
            from chalkboard.delivery import fetching, repair

            if isinstance(damage, IndexDamaged):
                fetching.rebuild_index(hub)
                return work(self)
            if isinstance(damage, HubDamaged):
                raise repair.hub_damaged(hub) from damage
            fetching.replace_mirror(hub)
            try:
                return work(self)
            except MirrorDamaged as again:
                raise repair.hub_damaged(hub) from again
        finally:
            with suppress(OSError, TryLater):
                if self.delivered:
                    budget.note_push(hub)
                    push_sharing.note_push(hub, self.delivered, started)

    def after_turn(self) -> None:
        """What needs no lock."""
        hub, before = self.hub, self._seq_before
        if self.delivered:
            doorbell.ring(hub, self.delivered)
        with suppress(TryLater, OSError):
            repack = before > 0 and hub.index.last_seq // _COMMITS_BETWEEN_REPACKS > before // _COMMITS_BETWEEN_REPACKS
            repack = repack or bool(self.delivered and hub.mirror.wants_repack())
            untidy = self.overflowed or bool(self.delivered and hub.index.spent_overflow_refs())
            if untidy or repack:
                from chalkboard.delivery import chores, crowding

                if (fold := untidy and crowding.should_fold(hub.index)) or repack:
                    chores.start(hub, fold=fold, repack=repack)

    def fetch(self) -> None:
        from chalkboard.delivery import fetching

        queued = set(self.hub.outbox.names())
        fetching.refresh(self.hub)
        self._note_fetch(queued)

    def _note_fetch(self, queued_before: set[str]) -> None:
        self.fetched, self._queued_before_fetch = True, queued_before
        if self.hub.index.overflow_refs():
            (self.hub.folder / "overflow-shown").touch()

    def _catch_up(self) -> None:
        from chalkboard.delivery import fetching

        fetching.catch_up(self.hub)

    def fetch_and_deliver(self) -> None:
        """For a view that may be out of date. Where it may as well be current, the push does not wait for the fetch."""
        entries = self._pending() if self._may_be_current() else []
        if not entries or any(map(_needs_a_fetch, entries)):
            self.fetch()
        elif self._push_beside_fetch(entries):
            return
        self.deliver()

    def _may_be_current(self) -> bool:
        hub = self.hub
        return (
            not hub.location.path  # it has no connection to save
            and hub.is_fresh(math.inf)
            and not hub.index.overflow_refs()  # the swap does not cover these, and an owner may have purged one
            and not self._noted("contended", _CONTENDED_SECONDS)
            and hub.index.recent_pushes((hub.synced_at or 0) - _BUSY_SECONDS)[0] < _BUSY_MACHINES
        )

    def _push_beside_fetch(self, entries: Sequence[Entry]) -> bool:
        """True if `entries` are dealt with. If not, the view is now current."""
        from chalkboard.delivery.early_fetch import EarlyFetch

        index = self.hub.index
        tip, plan, failure = index.tip, None, None
        with EarlyFetch(self.hub) as early:
            if not hub_policy.why_read_only(index):
                plan, failure = self._attempt(entries, fold=True, early=early)
            if plan and not failure:
                self._settle(plan)
                with suppress(TryLater):
                    early.take_in()
                return True
            early.take_in()
        self._note_fetch(early.queued_before)
        # Another tip shows what became of the push. The same tip may be from before it landed.
        if failure and index.tip == tip:
            if failure.code in _CLOSED_DOORS:
                raise failure
            self.fetch()
            if failure.code == failures.TIMEOUT and index.tip == tip:
                raise failure
        return False

    def deliver(self, *, insist_on_folding: bool = False) -> None:
        """Leave nothing in the outbox that the hub would take, or raise why not."""
        self._insist_on_folding = insist_on_folding
        try:
            if not self._overflow_at_once():
                self._land(self._pending, fold=True)
        except HubError as error:
            if error.code not in _REJECTIONS:
                raise
            self._isolate(error)

    def _pending(self) -> list[Entry]:
        known = [one for one in self.hub.outbox.entries() if not isinstance(one.operation.payload, UnknownPayload)]
        return sorted(known, key=lambda entry: not entry.operation.payload.goes_first)

    def _turns(self, entries: Sequence[Entry]) -> "TurnTaking | None":
        if not entries or not all(entry.operation.payload.takes_turns for entry in entries):
            return None
        from chalkboard.delivery.turns import TurnTaking

        return TurnTaking(self.hub)

    def _land(self, batch: Callable[[], list[Entry]], *, fold: bool) -> None:
        index, races, blips = self.hub.index, 0, 0
        while True:
            entries, tip, fetched = batch(), index.tip, self.fetched
            turns = self._turns(entries)
            if turns and not turns.is_mine() and time.monotonic() < self.deadline:
                turns.wait()
                self.fetch()
                continue
            if not fetched and any(entry.operation.attended for entry in entries):
                self.fetch()
                continue
            began = time.monotonic()
            plan, failure = self._attempt(entries, fold)
            spent = time.monotonic() - began
            if plan and not failure:
                self._settle(plan)
                if turns and plan.commits:
                    turns.note_win()
                return
            if failure and failure.code in _CLOSED_DOORS:
                raise failure
            if plan and failure and failure.code == failures.MOVED and fetched and self._overflow(plan):
                return
            only_folding = plan and not (entries or self._insist_on_folding)
            if only_folding and failure and failure.code == failures.MOVED and fetched:
                return  # whoever won has most likely folded the same mail
            exposed = time.time() - (self.hub.synced_at or 0)  # for this long, any other push would have beaten ours
            # Even a push that failed may have landed, so look before deciding anything.
            self.fetch()
            if not plan or not failure:
                continue
            if any(index.has_operation(commit.operation) for _, commit in plan.commits):
                continue
            if failure.code == failures.UNREACHABLE and blips < _BLIPS_RETRIED:
                blips += 1
            elif failure.code not in _RACES or time.monotonic() > self.deadline or (fetched and self.once):
                raise failure
            elif fetched and turns:
                turns.note_loss(max(spent, min(exposed, 2 * spent)))
            elif fetched:
                races += 1
                if failure.code == failures.RACE and index.tip != tip and self._overflow(plan):
                    return
                # A lost push costs the hub as much as a won one, so the pause follows how long a push takes.
                longest = min(spent * min(2 ** (races - 1), 8), self.hub.patience / 6)
                time.sleep(longest * os.urandom(1)[0] / 255)
                self.fetch()

    def _attempt(
        self, entries: Sequence[Entry], fold: bool, early: "EarlyFetch | None" = None
    ) -> tuple[Plan | None, HubError | None]:
        """Push `entries` once. There is no plan if a verdict was reached on a view too old to trust."""
        hub, index = self.hub, self.hub.index
        tip, plan = index.tip, Plan(hub)
        if not entries and not (fold and index.overflow_commits()):
            return plan, None
        with index.transaction() as keep, closing(plan.work_out(entries, fold=fold)) as planned:
            shas = hub.transport.write(planned, tip)
            judged = plan.finished + [entry for entry, _ in plan.refusals]
            if any(
                entry.name not in self._queued_before_fetch and not index.has_operation(entry.operation.id)
                for entry in judged
            ):
                return None, None
            if shas:
                for entry, _ in plan.commits:
                    if entry.operation.attended and not entry.pushed:
                        hub.outbox.update(entry._replace(pushed=True))
                try:
                    if early:
                        early.push(shas[-1], bulky=plan.is_bulky)
                    else:
                        hub.transport.push(shas[-1], hub.mirror.branch, tip, bulky=plan.is_bulky)
                except HubError as failure:
                    return plan, failure
                from chalkboard.index import staging

                staging.confirm(index, shas)
                self.delivered += plan.folds + [commit for _, commit in plan.commits]
                keep()
        return plan, None

    def _settle(self, plan: Plan) -> None:
        if plan.folds or plan.commits:
            self.hub.note_change()
        for entry, refusal in plan.refusals:
            self.hub.outbox.send_back(entry, refusal)
        # An attended operation is removed by its own command; if that has gone, the next turn undoes it.
        for entry in plan.finished + [entry for entry, _ in plan.commits if not entry.operation.attended]:
            self.hub.outbox.finish(entry)
        if plan.is_bulky:
            from chalkboard.delivery import losses

            losses.forget_old_deliveries(self.hub)  # so that the spool does not grow for ever

    def _noted(self, name: str, seconds: float) -> bool:
        return files.age(self.hub.folder / name) < seconds

    def _is_readable(self, ref: str, operation: str) -> bool:
        """Whether others can fetch what was just pushed to `ref`. Some hosts take such refs and never list them."""
        hub = self.hub
        if self._noted("overflow-shown", _HOST_KNOWN_SECONDS):
            self._catch_up()
            return True
        self.fetch()
        shown = ref in hub.index.overflow_refs() or hub.index.has_operation(operation)
        (hub.folder / ("overflow-shown" if shown else "overflow-hidden")).touch()
        if not shown:
            with suppress(HubError):
                hub.transport.delete([ref])
        return shown

    def _signs_of_a_crowd(self) -> set[str]:
        if not self.hub.index.overflow_refs():
            return set()
        from chalkboard.delivery import crowding

        return crowding.signs(self.hub.index)

    def _overflow_at_once(self) -> bool:
        if not (self._noted("contended", _CONTENDED_SECONDS) or (self.fetched and self._signs_of_a_crowd())):
            return False
        entries = self._pending()
        if not entries or not all(_may_overflow(entry) and not entry.suspect for entry in entries):
            return False
        plan = Plan(self.hub)
        with self.hub.index.transaction():
            list(plan.work_out(entries, fold=False))
        return not plan.refusals and self._overflow(plan, lost_race=False)

    def _overflow(self, plan: Plan, *, lost_race: bool = True) -> bool:
        """Send the plan's new mail to a ref that nobody contends. True if that leaves nothing urgent to race for."""
        hub = self.hub
        mail = [(entry, commit) for entry, commit in plan.commits if _may_overflow(entry)]
        if not mail or self._overflow_refused or hub_policy.is_first_generation(hub.index):
            return False
        if self._noted("overflow-hidden", _HOST_KNOWN_SECONDS):
            return False
        commits = [commit for _, commit in mail]
        sha = hub.transport.write(commits, None)[-1]
        # Refs are folded in order of name, which keeps one sender's mail in order.
        ref = f"{OVERFLOW_REFS}{mail[0][0].name[:20]}-{ids.new_id()}"
        try:
            hub.transport.push(sha, ref, None, bulky=plan.is_bulky)
        except HubError:
            self._overflow_refused = True
            return False
        if not self._is_readable(ref, commits[-1].operation):
            return False
        if lost_race:
            (hub.folder / "contended").touch()
        self.overflowed = True
        self.delivered += commits
        for entry, _ in mail:
            hub.outbox.finish(entry)
        return (
            not plan.refusals
            and not plan.finished
            and all(_may_overflow(entry) or entry.operation.payload.may_await_fold() for entry, _ in plan.commits)
        )

    def _isolate(self, rejection: HubError) -> None:
        """Find what the hub objects to. An operation goes back only once it is clear that the hub takes others."""
        entries = self._pending()
        if not entries:
            raise rejection
        if len(entries) == 1 and not self.hub.index.overflow_commits():
            self._blame(entries[0], rejection, sure=False)
        else:
            # Read marks may be about mail that is still in overflow, so that goes first.
            with suppress(HubError):
                self._land(list, fold=True)
            before = len(self.delivered)
            # The hub may have been rejecting everything. With only suspects left, each turn tries the next of them.
            untried = [entry for entry in entries if not entry.suspect]
            self._bisect(untried or [min(entries, key=self.hub.outbox.updated_at)], sure=False)
            if len(self.delivered) > before:
                for entry in self._pending():
                    self._bisect([entry] if entry.suspect else [], sure=True)
        if any(entry.suspect for entry in self._pending()):
            raise rejection

    def _bisect(self, entries: list[Entry], *, sure: bool) -> None:
        if not entries:
            return
        try:
            self._land(lambda: list(filter(self.hub.outbox.holds, entries)), fold=False)
        except HubError as error:
            if error.code not in _REJECTIONS or time.monotonic() > self.deadline:
                raise
            if len(entries) == 1:
                self._blame(entries[0], error, sure=sure)
                return
            self._bisect(entries[: len(entries) // 2], sure=sure)
            self._bisect(entries[len(entries) // 2 :], sure=sure)

    def _blame(self, entry: Entry, error: HubError, *, sure: bool) -> None:
        if (sure and error.names_content) or error.code == failures.BAD_CONTENT:
            self.hub.outbox.send_back(entry, error)
        elif current := self.hub.outbox.current(entry):
            self.hub.outbox.update(current._replace(suspect=True))

    def delete_spent_overflow(self, *, all_of_it: bool) -> None:
        """Best effort, and a push of its own, so that it can never fail a delivery."""
        kept = set() if all_of_it else self._signs_of_a_crowd()
        spent = [ref for ref in self.hub.index.spent_overflow_refs() if ref not in kept]
        wanted = len(spent)
        with suppress(HubError):
            while spent and time.monotonic() < self.deadline:
                self.hub.transport.delete(spent[:_DELETED_AT_ONCE])
                del spent[:_DELETED_AT_ONCE]
                if self._pending():
                    break  # mail is waiting for the lock
        if len(spent) < wanted:
            self._catch_up()
