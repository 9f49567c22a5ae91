"""Operations that have been accepted and are not yet on the hub, one durable file each.

A file's name says all that a waiter needs: it is queued while it is in `outbox/`, it came back if it is in `returned/`,
and otherwise it is done. What the hub could still lose is kept for a while in `delivered/`.
"""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from chalkboard import operations
from chalkboard.base import ChalkboardError, Hint, Refused, clock, files
from chalkboard.operations import Carried, Operation, Payload

if TYPE_CHECKING:  # a hook only reads, and starts sooner without it
    from chalkboard.delivery.spool import Spool

VERSION = 1
UNDO = "-undo"  # ends the id of the operation that takes another back
# Marks the name and the stored kind of an entry that has files in the spool, or waits behind one that has. A release
# with no spool would deliver it without them, or out of turn; a kind that it does not know, it leaves queued.
_SPOOLED = "+spool"


class Entry(NamedTuple):
    name: str
    operation: Operation[Payload]
    accepted: str
    suspect: bool = False  # the hub has rejected it on its own
    pushed: bool = False  # kept for attended operations only: it may have reached the hub
    refusal: ChalkboardError | None = None
    home: int | None = None  # for attended operations: the inode of the queue that their command watches

    @property
    def queued_at(self) -> float:
        return int(self.name[:20]) / 1e9 if self.name[:20].isdecimal() else 0

    @property
    def needs_spool(self) -> bool:
        return _SPOOLED in self.name


class Outbox:
    def __init__(self, folder: Path) -> None:
        self.queue = folder / "outbox"
        self.returns = folder / "returned"
        self.deliveries = folder / "delivered"

    @cached_property
    def spool(self) -> "Spool":
        from chalkboard.delivery.spool import Spool

        return Spool(self.queue.parent)

    def spooled(self) -> set[str]:
        """The files in the spool that any entry names, even one that this version cannot read."""
        names, found = self.spool.names(), set[str]()
        # In the order in which entries move without the lock.
        for folder in (self.queue, self.returns, self.deliveries):
            for path in folder.glob(f"*{_SPOOLED}.json"):
                with suppress(FileNotFoundError):
                    record = files.patiently(path.read_bytes)
                    found.update(name for name in names if name.encode() in record)
        return found

    def clear_spool(self, names: Collection[str]) -> None:
        """Delete those of `names` that no entry needs. Only for the holder of the lock."""
        if names:
            self.spool.remove(set(names) - self.spooled())

    def names(self) -> list[str]:
        return _names(self.queue)

    def entries(self) -> list[Entry]:
        """What is queued, oldest first. A file that this version cannot read stays where it is; see `unreadable`."""
        return list(self.each(self.names()))

    def each(self, names: Iterable[str]) -> Iterator[Entry]:
        """Read one at a time, since those who wait for the lock ask many times a second, also behind a large batch."""
        return (entry for name in names if (entry := _load(self.queue / name)))

    def queued(self, kind: type[Carried], actor: str | None = None) -> list[Operation[Carried]]:
        loaded = (_load(self.queue / name) for name in self.names() if f".{kind.kind()}." in name)
        found = [entry.operation for entry in loaded if entry and actor in (None, entry.operation.actor)]
        return cast(list[Operation[Carried]], found)

    def unreadable(self) -> list[Path]:
        return [path for name in self.names() if not _load(path := self.queue / name) and path.exists()]

    def returned(self) -> list[Entry]:
        return [entry for name in _names(self.returns) if (entry := _load(self.returns / name))]

    def delivered(self) -> Iterator[Entry]:
        return (entry for name in _names(self.deliveries) if (entry := _load(self.deliveries / name)))

    def holds(self, entry: Entry) -> bool:
        return (self.queue / entry.name).exists()

    def current(self, entry: Entry) -> Entry | None:
        return _load(self.queue / entry.name)

    def updated_at(self, entry: Entry) -> int:
        try:
            return (self.queue / entry.name).stat().st_mtime_ns
        except FileNotFoundError:
            return 0

    def accept(self, batch: Sequence[Operation[Payload]]) -> list[Entry]:
        from chalkboard.delivery import spool

        self.queue.mkdir(exist_ok=True)
        # Never behind what is already queued, so that a clock set back cannot reorder one sender's operations.
        queued = self.names()
        numbers = [int(name[:20]) for name in queued if name[:20].isdecimal()]
        first = max(time.time_ns(), max(numbers, default=0) + 1)
        spooled = [name for operation in batch for name in spool.names_in(operation.payload)]
        self.spool.renew(spooled)
        mark = _SPOOLED * bool(spooled or any(_SPOOLED in name for name in queued))
        entries = [
            Entry(f"{first + offset:020}.{operation.kind}.{os.urandom(4).hex()}{mark}.json", operation, clock.stamp())
            for offset, operation in enumerate(batch)
        ]
        entries = [entry._replace(home=self._inode()) if entry.operation.attended else entry for entry in entries]
        try:
            _store(self.queue, *entries)
        except OSError:
            # The caller is about to be told that nothing was accepted.
            for entry in entries:
                self.remove(entry)
            raise
        return entries

    def update(self, entry: Entry) -> None:
        if self.holds(entry):
            _store(self.queue, entry)

    def remove(self, entry: Entry) -> None:
        files.remove(self.queue / entry.name)

    def finish(self, entry: Entry) -> None:
        """`entry` is on the hub."""
        operation = entry.operation
        if not operation.payload.may_be_lost or operation.id.endswith(UNDO):
            self.remove(entry)
            return
        self.deliveries.mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            files.rename(self.queue / entry.name, self.deliveries / entry.name)

    def forget_delivery(self, entry: Entry) -> None:
        files.remove(self.deliveries / entry.name)

    def take_back_return(self, entry: Entry) -> None:
        """What came back has turned out to be on the hub."""
        self.deliveries.mkdir(exist_ok=True)
        _store(self.deliveries, entry._replace(refusal=None))
        self.forget_return(entry)

    def send_back(self, entry: Entry, error: ChalkboardError) -> None:
        self.returns.mkdir(exist_ok=True)
        _store(self.returns, entry._replace(refusal=error))
        self.remove(entry)

    def drop(self, entry: Entry) -> None:
        """Forget `entry` at its sender's wish. A command still waiting for it must not take that for delivery."""
        from chalkboard.delivery import spool

        if self.holds(entry):
            self.returns.mkdir(exist_ok=True)
            (self.returns / f"{entry.name}.dropped").touch()
            self.remove(entry)
        self.forget_return(entry)
        self.clear_spool(list(spool.names_in(entry.operation.payload)))

    def came_back(self, entry: Entry) -> bool:
        return (self.returns / entry.name).exists()

    def take_refusal(self, entry: Entry) -> ChalkboardError | None:
        """The refusal of `entry`, if it came back. The caller reports it, so it is not kept."""
        if (self.returns / f"{entry.name}.dropped").exists():
            return Refused("It was dropped from the outbox before it was delivered.", "Send it again.", code="dropped")
        returned = _load(self.returns / entry.name)
        if not returned or not returned.refusal:
            return None
        self.forget_return(entry)
        return returned.refusal

    def forget_return(self, entry: Entry) -> None:
        files.remove(self.returns / entry.name)

    def _attendance(self, operation: Operation[Payload]) -> Path:
        return self.queue / f".{operation.id}.waiting"

    @contextmanager
    def attending(self, operation: Operation[Payload]) -> Iterator[None]:
        """Show, in a way that ends when this process does, that someone is waiting for the verdict."""
        self.queue.mkdir(exist_ok=True)
        try:
            with files.locked(self._attendance(operation)):
                yield
        finally:
            with suppress(OSError):
                self._attendance(operation).unlink()

    def _inode(self) -> int:
        return self.queue.stat().st_ino

    def is_copied(self, entry: Entry) -> bool:
        """Whether it came with a copy of a state folder. Its command may have had its verdict in the original."""
        return entry.home not in (None, self._inode())

    def is_abandoned(self, entry: Entry) -> bool:
        if not entry.operation.attended:
            return False
        path = self._attendance(entry.operation)
        if abandoned := not files.is_locked(path):
            path.unlink(missing_ok=True)
        # Its command removes the entry before it stops attending, so one that is gone was collected.
        return abandoned and self.holds(entry)


def _names(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if name.endswith(".json"))
    except FileNotFoundError:
        return []


def _record(entry: Entry) -> bytes:
    operation, payload = entry.operation, entry.operation.payload
    kind = operation.kind + _SPOOLED * entry.needs_spool
    record = {"version": VERSION, **operation._asdict(), **entry._asdict(), "kind": kind}
    del record["name"], record["operation"], record["payload"]
    if entry.home is None:
        del record["home"]
    if error := entry.refusal:
        record["refusal"] = {"code": error.code, "cause": error.cause, "hint": error.hint, "details": error.details}
        record["advice"] = error.advice.parts  # whoever collects it may have come through another door
    return json.dumps(record | {"data": payload.as_json(), "overflow": payload.may_overflow(operation.actor)}).encode()


def _store(folder: Path, *entries: Entry) -> None:
    files.write_each(folder, {entry.name: _record(entry) for entry in entries}, durable=True, mode=0o600)


def _load(path: Path) -> Entry | None:
    try:
        record: dict[str, Any] = json.loads(files.patiently(path.read_bytes))
        if record["version"] != VERSION:
            return None
        payload = operations.load(str(record["kind"]).removesuffix(_SPOOLED), record["data"])
        operation = Operation(record["id"], record["actor"], payload, record["attended"])
        advice = {"hint": Hint.from_json(record["advice"])} if "advice" in record else {}
        refusal = Refused(**record["refusal"] | advice) if record["refusal"] else None
        marks = record["suspect"], record["pushed"], refusal, record.get("home")
        return Entry(path.name, operation, record["accepted"], *marks)
    except (FileNotFoundError, PermissionError, ValueError, KeyError, TypeError):
        return None
