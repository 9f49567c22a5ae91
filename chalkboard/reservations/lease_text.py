"""What reserving and releasing both say, and the reason that either may be given."""

from collections.abc import Callable, Sequence

from chalkboard.base import Refused, first_lines, inert
from chalkboard.format import secrets
from chalkboard.rules.leases import Lease

_LONGEST_REASON = 500
_LISTED = 20


def lease_lines(verb: str, listed: Sequence[Lease], show: Callable[[Lease], str]) -> str:
    return "\n".join(first_lines([f"{verb} {show(lease)}" for lease in listed], _LISTED))


def checked_reason(reason: str) -> str:
    reason = " ".join(reason.split())
    if len(reason) > _LONGEST_REASON:
        raise Refused(f"A reason has at most {_LONGEST_REASON} characters.", "Shorten it.", code="too_large")
    secrets.refuse(reason, "the reason", overridable=False)
    return inert(reason)
