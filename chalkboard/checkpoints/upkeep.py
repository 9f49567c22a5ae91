"""Pruning by the hub's policy and writing a checkpoint, on a machine that holds a key for it."""

import hashlib
import json
from contextlib import suppress

from chalkboard.base import Refused, addresses, clock, files, ids
from chalkboard.delivery.hub import Hub
from chalkboard.format import checkpoint, layout
from chalkboard.format.checkpoint import Heading
from chalkboard.index import open_rows
from chalkboard.operations import Operation, Payload
from chalkboard.operations.checkpoint import CheckpointPayload
from chalkboard.operations.prune import PrunePayload
from chalkboard.rules import checkpoint_rules
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import keystore, signing
from chalkboard.session.keystore import Key


def _key(hub: Hub) -> Key | None:
    wanted, teams = checkpoint_rules.signing_keys(hub.index), KeyHistory(hub.index).vouchers(addresses.POSTMASTER)
    for key in (key for team in teams for key in keystore.held(hub.environment, team) if key.public in wanted):
        with suppress(Refused):  # one that needs an agent or a passphrase may be out of reach
            key.sign(b"")
            return key
    return None


def run(hub: Hub, *, patient: bool = False) -> bool:
    """Do it if it is due, and say whether a checkpoint was written. Raises Refused or TryLater."""
    if not checkpoint_rules.is_due(hub.index, patient=patient) or not (key := _key(hub)):
        return False
    with files.trying(hub.folder / "lock-upkeep") as is_mine:
        if not is_mine:
            return False
        if hub.index.start:
            from chalkboard.delivery import old_history

            old_history.fetch(hub, lambda done, total: None)
        if delay := hub.sync(1):  # or an earlier try may still be queued
            raise delay
        if not checkpoint_rules.is_due(hub.index, patient=patient):
            return False
        keep = checkpoint_rules.read_mail_kept(hub.index)
        if keep is not None and (surplus := open_rows.surplus(hub.index, clock.stamp(), keep)):
            _submit(hub, PrunePayload(before=clock.stamp(0), chosen=surplus))
        payload = _checkpoint(hub, key)
        return payload is not None and hub.index.has_operation(_submit(hub, payload))


def _submit(hub: Hub, payload: Payload) -> str:
    operation = Operation(ids.new_id(), addresses.POSTMASTER, payload)
    (outcome,) = hub.submit([operation])
    if failure := outcome.refusal or outcome.delay:
        raise failure
    return operation.id


def _checkpoint(hub: Hub, key: Key) -> CheckpointPayload | None:
    index = hub.index
    with index.snapshot():
        if index.overflow_commits():  # what that mail has settled is not yet on the line
            return None
        cut = open_rows.cut_here(index, clock.stamp())
        (listed, gone), tip, last = open_rows.listing(index, cut), str(index.tip), index.blob_at(layout.CHECKPOINT)
    rows = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in listed)
    if len(rows) > checkpoint.ROWS_BYTES:
        cause = f"What is open on this hub would make a checkpoint of over {checkpoint.ROWS_BYTES >> 20} MiB."
        raise Refused(cause, "Have unread mail read, and owed receipts given.", code="too_large")
    heading = Heading(tip, cut, hashlib.sha256(rows.encode()).hexdigest())
    kept = {checkpoint.kept_path(blob, path): blob for blob, path in gone.items()}
    return CheckpointPayload(heading=signing.signed(heading.text(), key), rows=rows, kept=kept, replaces=last)
