"""Which mail is meant for a person, and whether one has been told."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from chalkboard.base import Hint, addresses, clock, do
from chalkboard.format import EventKind, subjects
from chalkboard.index import Copy, Index
from chalkboard.rules import postmaster_policy

LATE = 900
"""Seconds after which a running postmaster would have filed a message."""


def set_up_hint() -> Hint:
    return "To set one up: " + do("hub policy", "bridge.assignees", "LOGIN") + ", then run a postmaster."


def waiting(index: Index, after: int = 0) -> list[Copy]:
    """One copy of each message that the bridge has yet to file, oldest first."""
    from chalkboard.index import sweeps

    if not postmaster_policy.bridge(index).enabled:
        return []
    start = max(after, postmaster_policy.bridge_start(index))
    copies = sweeps.for_a_person(index, start, index.last_seq, only_unfiled=True)
    return list({copy.id: copy for copy in copies}.values())


def remarks(index: Index, recipients: Sequence[str], subject: str, bridged: Path) -> list[Hint]:
    """For the sender of mail that is meant for a person, unless a bridge is at work, as `bridged` may show."""
    if not (subjects.is_tagged(subject) or addresses.HUMAN in recipients):
        return []
    late = time.time() - LATE
    if not postmaster_policy.bridge(index).enabled:
        return ["Nobody has been told yet: this hub has no bridge to an issue tracker. " + set_up_hint()]
    with suppress(OSError):
        if bridged.stat().st_mtime > late:
            return []
    if any(event.date > clock.stamp(late) for event in index.events.latest(EventKind.ESCALATION, 1)):
        return []
    start = do("postmaster escalate") + " files it now."
    if any(copy.date < clock.stamp(late) for copy in waiting(index, index.last_seq - 2000)):
        return ["Nobody has been told yet: the bridge is not running, and earlier mail is still waiting. " + start]
    return ["Nobody has been told yet: no bridge has run lately. You get the issue's link once one does; " + start]
