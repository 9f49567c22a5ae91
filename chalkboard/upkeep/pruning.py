"""Keeping the hub's tree small, since Git walks it at every fetch and push."""

import time
from typing import NamedTuple

from chalkboard.base import addresses, clock, ids
from chalkboard.delivery.hub import Hub
from chalkboard.operations import Operation
from chalkboard.operations.prune import PrunePayload


class Pruned(NamedTuple):
    status: str  # pruned, queued or dry_run
    before: str
    messages: int  # files: one for each recipient's copy
    events: int
    reason: str | None = None  # why it is queued


def prune(hub: Hub, age: float, *, dry_run: bool = False) -> Pruned:
    """Take read mail that is over `age` seconds old out of the tree, in one commit."""
    hub.sync()
    before = clock.stamp(max(0, time.time() - age))
    mail, events = hub.index.copies.prunable(before)
    result = Pruned("dry_run" if dry_run else "pruned", before, len(mail), len(events))
    if dry_run or not (mail or events):
        return result
    (outcome,) = hub.submit([Operation(ids.new_id(), addresses.POSTMASTER, PrunePayload(before=before))])
    if outcome.refusal:
        raise outcome.refusal
    return result._replace(status="queued", reason=str(outcome.delay)) if outcome.delay else result
