"""Finding what this machine delivered and the hub no longer has. It goes back to its sender, and never to the hub."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from chalkboard.base import Refused, TryLater, do, files
from chalkboard.delivery.outbox import UNDO, Entry
from chalkboard.format import documents

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub
    from chalkboard.rules.leases import Lease

LOST = "lost"
_KEPT_SECONDS = 30 * 86400
_REVIEWED = "reviewed"  # the index's epoch at the last review; a rewrite starts another
_AWAITED = "returned-lost"  # something came back as lost, and the hub may yet regain it
_LEASES = "lost-leases.json"


def ask_for_review(hub: "Hub") -> None:
    files.remove(hub.folder / _REVIEWED)


@contextmanager
def watching(hub: "Hub") -> Iterator[None]:
    """Around a catch-up, to see what can be lost without a rewrite: an overflow ref, or a grant that is undone."""
    index = hub.index
    seq, waiting = index.last_seq, {commit.operation for commit in index.overflow_commits()}
    yield
    if waiting:
        waiting -= {commit.operation for commit in index.overflow_commits()}
    new = map(index.commit, range(seq + 1, index.last_seq + 1) if seq else ())
    if not all(map(index.has_operation, waiting)) or any(one and (one.operation or "").endswith(UNDO) for one in new):
        ask_for_review(hub)


def review(hub: "Hub") -> None:
    """Only for the holder of the lock, after a fetch. It costs next to nothing unless something may have been lost."""
    epoch = hub.index.epoch
    if files.read_notes(hub.folder / _REVIEWED).get("epoch") != epoch:
        if hub.outbox.deliveries.exists():
            _return_losses(hub)
            hub.note_change()
        _take_back_returns(hub)
        files.write_atomically(hub.folder / _REVIEWED, json.dumps({"epoch": epoch}).encode())
    elif (hub.folder / _AWAITED).exists():
        _take_back_returns(hub)


def _is_lost(hub: "Hub", entry: Entry) -> bool:
    operation = entry.operation
    return hub.index.has_operation(operation.id + UNDO) or operation.payload.is_lost(hub.index, operation.actor)


def _return_losses(hub: "Hub") -> None:
    from chalkboard.operations.release import ReleasePayload
    from chalkboard.operations.reserve import ReservePayload

    forget_old_deliveries(hub)
    lost: dict[str, Lease] = {}  # by path
    for entry in hub.outbox.delivered():
        payload = entry.operation.payload
        if isinstance(payload, ReservePayload):
            # A later grant replaces an earlier one, lost or not.
            lost = {path: lease for path, lease in lost.items() if path not in payload.files}
            if (running := [lease for lease in payload.wanted() if not lease.is_dead]) and _is_lost(hub, entry):
                lost |= {lease.path: lease for lease in running}
            continue
        if isinstance(payload, ReleasePayload):
            lost = {path: lease for path, lease in lost.items() if payload.leases.get(path) != lease.id}
        if _is_lost(hub, entry):
            item_id = getattr(payload, "id", entry.operation.id)
            hint = "Unless it was purged on purpose: " + do("mail outbox", item_id, resend=True) + "."
            told = entry._replace(operation=entry.operation._replace(attended=False))  # its command has long left
            hub.outbox.send_back(told, Refused("The hub had it, and has lost it.", hint, code=LOST))
            hub.outbox.forget_delivery(entry)
    texts = {path: lease.text() for path, lease in lost.items()}
    files.write_atomically(hub.folder / _LEASES, json.dumps(texts).encode(), durable=True)


def _take_back_returns(hub: "Hub") -> None:
    returned = [entry for entry in hub.outbox.returned() if entry.refusal and entry.refusal.code == LOST]
    if returned:
        (hub.folder / _AWAITED).touch()
    else:
        files.remove(hub.folder / _AWAITED)
    for entry in returned:
        if not _is_lost(hub, entry):
            hub.outbox.take_back_return(entry)


def forget_old_deliveries(hub: "Hub") -> None:
    for path in hub.outbox.deliveries.glob("*.json"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                path.unlink()
    with suppress(OSError, TryLater):
        if old := hub.outbox.spool.old_names():
            with hub.locked():
                hub.outbox.clear_spool(old)


def lost_leases(hub: "Hub") -> list["Lease"]:
    """Those that would still run, and that their holders have not taken again."""
    if not (texts := files.read_notes(hub.folder / _LEASES)):
        return []
    from chalkboard.rules import leases

    found = []
    for path, text in texts.items():
        lease, now = leases.from_fields(path, documents.load(text)), leases.read(hub.index.document(path))
        if lease and not lease.is_dead and not (now and now.expires >= lease.expires):
            found.append(lease)
    return found


def rewrites(hub: "Hub") -> list[tuple[str, str, str]]:
    """When each was seen, and the tips before and after it."""
    try:
        lines = hub.rewrites.read_text(encoding="ascii").splitlines()
    except FileNotFoundError:
        return []
    return [(words[0], words[1], words[2]) for words in map(str.split, lines) if len(words) == 3]
