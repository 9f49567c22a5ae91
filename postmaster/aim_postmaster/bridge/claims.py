"""One postmaster writes to the tracker at a time. Trackers cannot refuse a duplicate, so the hub gives the turns."""

import platform

from aim_postmaster.bridge.tickets import Ticket
from aim_postmaster.bridge.tracker import TIMEOUT, Tracker
from chalkboard.base import clock, count, files, ids
from chalkboard.delivery.hub import Hub
from chalkboard.format import EventKind, documents
from chalkboard.index import Event, Index, sweeps
from chalkboard.moderation import decisions
from chalkboard.session import Session

LASTS = 300
# A request started this long before the claim lapses has ended, one way or the other, before anyone takes over.
_MARGIN = 3 * TIMEOUT


def _holder(hub: Hub) -> str:
    """This state folder's name. Its sweeps run one at a time, so a later one can carry on where one was killed."""
    path = hub.folder / "postmaster.id"
    if not path.exists():
        files.write_atomically(path, ids.new_id().encode(), durable=True)
    return ids.derived_id(path.read_text(encoding="ascii"), platform.node())  # the folder may have been copied


def _until(claim: Event) -> str:
    return str(claim.fields.get("until"))


def _open_messages(index: Index, claim: Event) -> set[str]:
    return {name for name in documents.strings(claim.fields.get("messages")) if sweeps.is_unfiled(index, name)}


def take(session: Session, tracker: Tracker, items: list[Ticket]) -> float | None:
    """Until when, by the tracker's clock, this postmaster may start writing `items`. None if it is another's turn."""
    index, me, wanted = session.index, _holder(session.hub), [item.copy.id for item in items]
    for _ in range(3):
        latest, now = index.events.newest(EventKind.CLAIM), tracker.now()
        # No honest claim reaches further ahead than its own length.
        if latest and clock.stamp(now) < _until(latest) <= clock.stamp(now + 2 * LASTS):
            covered = _open_messages(index, latest)
            if latest.fields.get("holder") != me:
                if covered:
                    return None
            elif covered.issuperset(wanted) and _until(latest) > clock.stamp(now + _MARGIN + TIMEOUT):
                return clock.seconds(_until(latest)) - _MARGIN
        event = {"id": ids.new_id(), "kind": EventKind.CLAIM, "target": wanted[0], "messages": wanted, "holder": me}
        event["until"] = clock.stamp(now + LASTS)
        subject = f"Claim: {count(len(wanted), 'message')} for the tracker"
        claim = decisions.Decision(subject, [event], after=(EventKind.CLAIM, latest.id if latest else None))
        if all(decisions.carry_out(session, [claim])):
            return now + LASTS - _MARGIN
    return None
