"""A state folder is named after its hub's address, so what cannot be fetched again must follow a hub that moves."""

from pathlib import Path

from chalkboard.base import files
from chalkboard.delivery import fetching, losses, repair
from chalkboard.delivery.hub import Hub
from chalkboard.git import line
from chalkboard.index.seen import SeenLine

# Copied and not moved: another workspace on this machine may use the old address for a while yet.
_MEMORIES = ("signing/*.pub", "readers/*.json")


def is_same_hub(old: Hub, new: Hub) -> bool:
    first = old.index.commit(1) if old.folder.exists() else None
    return bool(first and repair.descends_from(new.index, first))


def fill(old: Hub, new: Hub) -> None:
    """Push this machine's mirror of `old` to `new`, which is empty."""
    from chalkboard.git.transport import Transport

    with old.locked():
        fetching.catch_up(old)
        transport = Transport(new.location, old.mirror, new.timeout)
        if tip := old.index.tip:
            transport.push(tip, old.mirror.branch, None)
        refs = old.mirror.refs()
        for ref in old.index.overflow_refs():
            transport.push(refs[ref], ref, None)


def carry(old: Hub, new: Hub) -> int:
    """Gives how many queued operations went along. Each moves by one rename, so a crash leaves it in one queue."""
    first, second = sorted((old, new), key=lambda hub: hub.location.key)  # so that two moves cannot deadlock
    with first.locked(), second.locked():
        for path in (path for pattern in _MEMORIES for path in old.folder.glob(pattern)):
            if not (target := new.folder / path.relative_to(old.folder)).exists():
                target.parent.mkdir(exist_ok=True)
                files.write_atomically(target, path.read_bytes())
        # At its new address this machine would otherwise have to guess the line, like one that was never invited.
        seen, tip = SeenLine(old.index), new.index.tip
        known = SeenLine(new.index).turns() | seen.turns()
        if tip and (turns := line.trace(new.mirror, tip, None, seen.tip(), known)):
            adopt_line(new, tip, turns)
        losses.ask_for_review(new)  # it may be an older copy
        awaited = {
            entry.name
            for entry in old.outbox.entries()
            if entry.operation.attended and not old.outbox.is_abandoned(entry)
        }
        old.outbox.spool.copy_to(new.outbox.spool)
        carried = old.outbox.spooled()
        _move(old.outbox.deliveries, new.outbox.deliveries, set())
        _move(old.outbox.returns, new.outbox.returns, set())
        queued = _move(old.outbox.queue, new.outbox.queue, awaited)
        old.outbox.clear_spool(carried)
        return queued


def _move(source: Path, target: Path, staying: set[str]) -> int:
    leaving = sorted(path for path in source.glob("*.json") if path.name not in staying)
    for path in leaving:
        target.mkdir(exist_ok=True)
        files.rename(path, target / path.name)
    return len(leaving)


def adopt_line(hub: Hub, tip: str, turns: line.Turns) -> None:
    seen = SeenLine(hub.index)
    if turns != seen.turns():
        # The index goes first: if this is interrupted, the next command builds it from whichever line is on disk.
        hub.index.discard()
        seen.replace(tip, turns)
