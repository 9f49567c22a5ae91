"""Starting an invited machine from the hub's checkpoint, with a shallow clone."""

import time
from contextlib import suppress

from chalkboard.base import ids
from chalkboard.delivery import fetching, old_history
from chalkboard.delivery.hub import Hub
from chalkboard.format import Unreadable, checkpoint
from chalkboard.format.invitation import Invitation
from chalkboard.format.layout import OVERFLOW_REFS
from chalkboard.git import failures, line
from chalkboard.index import Index, follow, restoring
from chalkboard.index.seen import SeenLine
from chalkboard.rules import checkpoint_rules

# The first nearly always reaches the checkpoint, in one connection.
_DEPTHS = (2 * checkpoint_rules.INTERVAL + 100, 20 * checkpoint_rules.INTERVAL)
_TRIES = 3  # so that a dropped connection is not taken for a host that makes no shallow clones


class _NoShallowClones(Exception):
    pass


def _fetch(hub: Hub, depth: int) -> dict[str, str]:
    for _ in range(_TRIES):
        try:
            return hub.transport.fetch(depth)
        except failures.HubError as error:
            if error.code != failures.UNREACHABLE:
                raise
    raise _NoShallowClones  # or the hub is out of reach, which the next sync will say


def start(hub: Hub, invitation: Invitation) -> str | None:
    """Gives a warning if the checkpoint was no good. What this leaves undone, the next sync does in full."""
    if not invitation.keys or hub.index.tip or SeenLine(hub.index).tip():
        return None
    with suppress(_NoShallowClones, failures.MirrorDamaged), old_history.scratch_index(hub) as index, hub.locked():
        if hub.index.tip:
            return None
        began = time.time()
        refs = _fetch(hub, _DEPTHS[0])
        try:
            if not hub.mirror.is_cut_short(hub.mirror.branch):
                fetching.catch_up(hub, refs)
            elif tip := _reach_checkpoint(hub, refs):
                _read(hub, index, tip, invitation)
                SeenLine(hub.index).begin(tip)
                SeenLine(hub.index).replace(tip, SeenLine(index).turns())
                old_history.adopt(hub, index)
            else:
                return None
        except restoring.DAMAGE as fault:
            why = fault if isinstance(fault, Unreadable) else "is damaged"
            return f"The hub's checkpoint {why}, so it is ignored and the whole history is read."
        fetching.conclude(hub, began)
    return None


def _reach_checkpoint(hub: Hub, refs: dict[str, str]) -> str | None:
    """Fetch every commit since, on each side of each merge. Gives the tip; None if it has no checkpoint."""
    mirror = hub.mirror
    for deeper in (*_DEPTHS[1:], None):
        tip = refs[mirror.branch]
        if not (text := restoring.signed_heading(mirror, tip)):
            return None
        commit = checkpoint.parse(text).commit
        overflow = [sha for ref, sha in refs.items() if ref.startswith(OVERFLOW_REFS)]
        if mirror.has_ancestor(tip, commit) and not mirror.is_cut_short(tip, *overflow, f"^{commit}"):
            return tip
        refs = _fetch(hub, deeper) if deeper else refs
    raise Unreadable("is stale")


def _read(hub: Hub, index: Index, tip: str, invitation: Invitation) -> None:
    """Build `index` up to `tip`. Raises one of `restoring.DAMAGE`."""
    mirror, stranger = hub.mirror, Unreadable("does not lead back to the invitation")
    with index.creating():
        index.set_meta("epoch", ids.new_id())
        turns = restoring.restore(index, mirror, tip)
    stops = [tip]
    if invitation.seq > index.last_seq:
        is_here = mirror.has_ancestor(tip, invitation.commit)
        invited = line.retrace(mirror, invitation.commit, invitation.turns, index.tip) if is_here else None
        if invited is None:
            raise stranger
        turns, stops = turns | invited, [invitation.commit, tip]
    SeenLine(index).replace(index.tip, turns)
    try:
        for stop in stops:
            follow.catch_up(index, mirror, 0, {mirror.branch: stop})
    except follow.HistoryNeeded:
        raise stranger from None
    if not checkpoint_rules.leads_back_to(index, invitation):
        raise stranger
    if not checkpoint_rules.is_well_signed(index, restoring.signed_heading(mirror, tip) or ""):
        raise Unreadable("is not signed by an owner or an approved postmaster")
