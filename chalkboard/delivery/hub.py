"""This machine's side of one hub: a mirror, an outbox and an index, shared by every process and thread."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from chalkboard.base import ChalkboardError, Environment, Refused, TryLater, clock, files, limits
from chalkboard.delivery import budget, lock
from chalkboard.delivery.outbox import Entry, Outbox
from chalkboard.git.failures import CREDENTIALS, MISSING, TIMEOUT, UNREACHABLE, MirrorDamaged
from chalkboard.git.location import Location
from chalkboard.git.mirror import Mirror
from chalkboard.index import Index
from chalkboard.index.database import IndexDamaged
from chalkboard.operations import Operation, Payload
from chalkboard.rules import hub_policy, settling

if TYPE_CHECKING:  # a hook only reads, and starts sooner without these
    from chalkboard.delivery.courier import Courier
    from chalkboard.git.transport import Transport

Result = TypeVar("Result")

FRESH_SECONDS = 15.0  # a push this soon after a fetch does not fetch first
_DEFAULT_TIMEOUT = 15.0


class Outcome(NamedTuple):
    """What became of an operation. With neither set, it is on the hub."""

    refusal: ChalkboardError | None = None
    delay: TryLater | None = None  # why it is still queued


class Hub:
    """`timeout` is how long the hub may stay silent in one call; `patience` bounds lock waits and retries."""

    def __init__(
        self, location: Location, environment: Environment, timeout: float | None = None, patience: float | None = None
    ) -> None:
        self.location = location
        self.environment = environment
        self.folder = environment.state / "hubs" / location.key
        self.derived = self.folder / "derived"  # for caches, which are deleted when history is rewritten
        self.pledges = self.folder / "pledges"  # a daemon holds a lock here for as long as it reaches the hub
        self.bridged = self.folder / "bridged"  # touched whenever the bridge has run here without a fault
        self.rewrites = self.folder / "rewrites"  # a line for each that was seen: when, the old tip, the new tip
        chosen = environment.get("AIM_TIMEOUT")
        self.timeout = timeout or (chosen and clock.duration(chosen)) or _DEFAULT_TIMEOUT
        self.patience = patience or 3 * self.timeout
        self.mirror = Mirror(self.folder / "mirror.git", environment)

        self.outbox = Outbox(self.folder)
        self.index = Index(self.folder, self._rebuild_index, settling.derive)
        self._holder: int | None = None

    @cached_property
    def transport(self) -> "Transport":
        from chalkboard.git.transport import Transport

        return Transport(self.location, self.mirror, self.timeout)

    def close(self) -> None:
        self.index.close()

    def make_folder(self) -> None:
        for folder in (self.environment.state, self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    @property
    def synced_at(self) -> float | None:
        """When the last successful fetch began."""
        try:
            return (self.folder / "synced").stat().st_mtime
        except OSError:
            return None

    @property
    def sync_age(self) -> float | None:
        return clock.age(self.synced_at)

    def is_fresh(self, max_age: float) -> bool:
        synced = self.synced_at
        recent = synced is not None and 0 <= time.time() - synced <= max_age
        return recent and self.index.tip is not None and self.mirror.exists()

    def sync(
        self, max_age: float = 0, *, fold: bool = False, now: bool = False, only_for: str | None = None
    ) -> TryLater | None:
        """Fetch, unless someone has within `max_age` seconds, and deliver what is queued.

        Raises TryLater if the hub could not be read, and returns why anything is still queued. Overflow is folded with
        any push; `fold` asks for a push for that alone. `now` sets the push budget aside, and insists on the fold.
        With `only_for`, an address that is about to submit, others' entries are left to share that push.
        """
        asked, actors = time.time(), dict[str, str]()

        def current() -> bool:
            return self.is_fresh(time.time() - asked + max_age)

        def has_work() -> bool:
            if not now and self.lingering():
                return False
            if only_for:
                names = self.outbox.names()
                new = self.outbox.each([name for name in names if name not in actors])
                actors.update((entry.name, entry.operation.actor) for entry in new)
                return only_for in map(actors.get, names)
            return bool(self.outbox.names() or (fold and self.index.overflow_refs()))

        def work(courier: "Courier") -> TryLater | None:
            if not current():
                courier.fetch()
            try:
                if has_work():
                    if not now:
                        budget.require_turn(self)
                    courier.deliver(insist_on_folding=now)
                if fold:
                    courier.delete_spent_overflow(all_of_it=now)
            except (IndexDamaged, MirrorDamaged):
                raise
            except TryLater as delay:
                return delay
            return None

        try:
            delay = self._turn(work, lambda: current() and not has_work())
        except TryLater as error:
            if error.code != "busy" or not current():
                raise
            delay = error
        hub_policy.require_known_format(self.index)
        return delay

    def try_sync(self, max_age: float = 0, only_for: str | None = None) -> TryLater | None:
        """Like `sync`, but returns why the hub could not be read, so that the caller can go on with what it has."""
        try:
            self.sync(max_age, only_for=only_for)
        except TryLater as error:
            hub_policy.require_known_format(self.index)
            return error
        return None

    def sync_if_possible(self) -> TryLater | None:
        """Like `try_sync`, but raises if there is nothing to go on with."""
        if (offline := self.try_sync()) and not self.synced_at:
            raise offline
        return offline

    def accept(self, operations: Sequence[Operation[Payload]]) -> list[Entry]:
        """Queue `operations` durably. From here on they arrive, or come back with a reason."""
        if obstacle := hub_policy.why_read_only(self.index):
            raise obstacle
        return self.outbox.accept(operations)

    def submit(self, operations: Sequence[Operation[Payload]], *, once: bool = False) -> list[Outcome]:
        """Accept `operations` and wait for their delivery, by this process or another."""
        return self.deliver(self.accept(operations), once=once)

    def deliver(self, entries: Sequence[Entry], *, once: bool = False) -> list[Outcome]:
        delay = self._deliver_until(lambda: not any(self.outbox.holds(entry) for entry in reversed(entries)), once)
        return [
            Outcome(delay=delay or _unexplained())
            if self.outbox.holds(entry)
            else Outcome(self.outbox.take_refusal(entry))
            for entry in entries
        ]

    def lingering(self) -> float:
        """For how many seconds all that is queued may still wait for a push to share. 0 if nothing is queued."""
        if not (self.pledges.exists() and self.outbox.names()):
            return 0
        from chalkboard.delivery import lingering

        return lingering.seconds_left(self)

    def deliver_soon(self, entries: Sequence[Entry], *, once: bool = False) -> list[Outcome]:
        """Like `deliver`, but what may linger under a daemon's pledge counts as delivered."""
        lingers = all(entry.operation.payload.may_linger() for entry in entries) and self.lingering()
        return [Outcome()] * len(entries) if lingers else self.deliver(entries, once=once)

    def decide(self, operation: Operation[Payload]) -> None:
        """Have the hub's branch decide on `operation` now; it is never left queued. Raises Refused or TryLater.

        TryLater with the code `uncertain` means that it may have landed. The next sync then calls its `undo`, as it
        does if this process is killed.
        """
        operation = operation._replace(attended=True)
        self.make_folder()
        with self.outbox.attending(operation):
            (entry,) = self.accept([operation])

            def decided() -> bool:
                return not self.outbox.holds(entry) or self.index.has_operation(operation.id)

            delay = self._deliver_until(decided, once=False) or _unexplained()
            if decided():
                self.outbox.finish(entry)
                if refusal := self.outbox.take_refusal(entry):
                    raise refusal
                return
        # Only with the lock is it certain that no other command is pushing it just now.
        with suppress(TryLater), self.locked(patience=0):
            latest = self.outbox.current(entry)
            if not self.index.has_operation(operation.id) and not (latest and latest.pushed):
                self.outbox.remove(entry)
        if self.outbox.holds(entry) and delay.code in ("busy", TIMEOUT, UNREACHABLE, MISSING, CREDENTIALS):
            cause = f"{delay.cause} The outcome is uncertain; the next sync undoes it."
            raise TryLater(cause, delay.advice, code="uncertain")
        raise delay

    def _deliver_until(self, done: Callable[[], bool], once: bool) -> TryLater | None:
        from chalkboard.delivery import push_sharing

        def work(courier: "Courier") -> None:
            budget.require_turn(self)
            push_sharing.await_senders(self)
            if self.is_fresh(FRESH_SECONDS) and not self.transport.has_moved(self.index.tip):
                courier.deliver()
            else:
                courier.fetch_and_deliver()

        try:
            self._turn(work, done, once=once)
        except TryLater as delay:
            return delay
        except Exception as error:
            # What was accepted stays queued, and reporting a failure would make the sender send it again.
            said = str(error) if isinstance(error, OSError | Refused) else repr(error)
            return TryLater(f"Delivery could not run: {said}", code="local")
        return None

    @contextmanager
    def locked(self, unless: Callable[[], bool] = bool, patience: float | None = None) -> Iterator[bool]:
        """Hold this hub's lock, unless `unless()` comes true first; the value says which. A thread may nest it."""
        if self._holder == threading.get_ident():
            yield True
            return
        self.make_folder()
        with lock.hold(self.folder, self.patience if patience is None else patience, unless) as inherited:
            if inherited is None:
                yield False
                return
            self._holder, self.mirror.inherit = threading.get_ident(), inherited
            try:
                yield True
            finally:
                self._holder = self.mirror.inherit = None

    def _turn(
        self, work: "Callable[[Courier], Result]", unless: Callable[[], bool], *, once: bool = False
    ) -> Result | None:
        courier = None
        try:
            with self.locked(unless) as held:
                if not held:
                    return None
                from chalkboard.delivery.courier import Courier

                courier = Courier(self, once=once)
                return courier.take_turn(work)
        finally:
            if courier:
                courier.after_turn()

    def note_change(self) -> None:
        """Replace the `changed` file, which lets a watcher see that the index has moved without opening it."""
        with suppress(OSError):
            files.write_atomically(self.folder / "changed", os.urandom(8).hex().encode())

    def change_mark(self) -> bytes:
        """Differs whenever the index has moved, whoever moved it."""
        try:
            return (self.folder / "changed").read_bytes()
        except OSError:
            return b""

    def _rebuild_index(self, damaged: bool) -> None:
        from chalkboard.delivery import fetching

        with self.locked(lambda: not damaged and self.index.is_built()) as held:
            if held and (damaged or not self.index.is_built()):
                fetching.rebuild_index(self)

    def read_blobs(self, blobs: Sequence[str], limit: int = limits.FILE_BYTES) -> list[bytes | None]:
        """The content of each blob, or None where it is over `limit` bytes."""
        try:
            with self.mirror.reader() as read:
                return list(read(blobs, limit))
        except MirrorDamaged:
            from chalkboard.delivery import fetching

            with self.locked():
                fetching.replace_mirror(self)
        with self.mirror.reader() as read:
            return list(read(blobs, limit))


def _unexplained() -> TryLater:
    return TryLater("The hub has not taken it yet.", "Any later command delivers it.")
