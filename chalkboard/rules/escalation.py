"""Which mail is meant for a person, and whether one has been told."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from chalkboard.base import addresses, clock, hints
from chalkboard.delivery.hub import Hub
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy
from chalkboard.rules import loops, postmaster_policy

TAGS = ("[URGENT]", "[TICKET]", "[ISSUE]")
# Events about a message: it is on the tracker; it was left off, as part of a loop.
ESCALATION, UNFILED = "escalation", "unfiled"
LATE = 900
"""Seconds after which a running postmaster would have filed a message."""

_TAGGED = " OR ".join(f"ltrim(subject) LIKE '{tag}%'" for tag in TAGS)
FOR_A_PERSON = f"(recipient = 'human' OR {_TAGGED})"
DELIVERED = "+state IN ('unread', 'read') AND problem IS NULL"
UNSETTLED = f"NOT EXISTS (SELECT 1 FROM events WHERE target = copies.id AND +kind IN ('{ESCALATION}', '{UNFILED}'))"


def is_tagged(subject: str) -> bool:
    return subject.lstrip().upper().startswith(TAGS)


def set_up_hint() -> str:
    return f"To set one up: `{hints.command('hub policy bridge.assignees LOGIN')}`, then run a postmaster."


def waiting(index: Index, after: int = 0) -> list[Copy]:
    """One copy of each message that the bridge has yet to file, oldest first."""
    if not postmaster_policy.bridge(index).enabled:
        return []
    where = f"seq > ? AND {FOR_A_PERSON} AND {DELIVERED} AND {UNSETTLED}"
    copies = index.copies(where, (max(after, postmaster_policy.bridge_start(index)),), "seq, n")
    return list({copy.id: copy for copy in copies}.values())


def bridge_stamp(hub: Hub) -> Path:
    """Touched whenever the bridge has run on this machine without a fault. The hub itself takes no heartbeats."""
    return hub.folder / "bridged"


def remarks(hub: Hub, recipients: Sequence[str], subject: str) -> list[str]:
    """For the sender of mail that is meant for a person, unless a bridge is known to be running."""
    if not (is_tagged(subject) or addresses.HUMAN in recipients):
        return []
    index, late = hub.index, time.time() - LATE
    if not postmaster_policy.bridge(index).enabled:
        return [f"Nobody has been told yet: this hub has no bridge to an issue tracker. {set_up_hint()}"]
    with suppress(OSError):
        if bridge_stamp(hub).stat().st_mtime > late:
            return []
    if any(event.date > clock.stamp(late) for event in loops.latest_events(index, ESCALATION, 1)):
        return []
    start = f"`{hints.command('postmaster escalate')}` files it now."
    if any(copy.date < clock.stamp(late) for copy in waiting(index, index.last_seq - 2000)):
        return [f"Nobody has been told yet: the bridge is not running, and earlier mail is still waiting. {start}"]
    return [f"Nobody has been told yet: no bridge has run lately. You get the issue's link once one does; {start}"]
