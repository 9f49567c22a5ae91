"""Which leases stand in the way of which."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import Refused, first_lines
from chalkboard.format import overlap
from chalkboard.rules.leases import Lease, distinct, spell

CONFLICT = "conflict"
_LISTED = 10


class Clash(NamedTuple):
    wanted: Lease
    held: Lease
    example: str  # a path that both cover


def _are_rivals(one: Lease, other: Lease) -> bool:
    # An address never excludes itself, so that a retry is safe; but two running commands are two writers.
    same_writer = one.holder == other.holder and not (one.command and other.command and one.id != other.id)
    same_project = one.folder == other.folder or one.project == other.project
    return same_project and not same_writer and not (one.shared and other.shared)


def clashes(wanted: Sequence[Lease], present: Sequence[Lease]) -> list[Clash]:
    """One for each of the `present` leases that cannot be held together with all of `wanted`."""
    found = []
    for held in present:
        for lease in wanted:
            fold, files = lease.ignore_case or held.ignore_case, (lease.file, held.file)
            if _are_rivals(lease, held) and (
                example := overlap.witness(lease.pattern, held.pattern, fold=fold, files=files)
            ):
                found.append(Clash(lease, held, example))
                break
    return found


def refusal(found: Sequence[Clash]) -> Refused:
    """The hint is left to the asker, since another process may be the one that delivers the request."""
    lines = []
    shown = distinct([clash.held for clash in found])
    found = [clash for clash in found if clash.held in shown]
    for wanted, held, example in found:
        evident = example.lower() in (wanted.pattern.lower(), held.pattern.lower()) or wanted.pattern == held.pattern
        both = "" if evident else f" (at {spell(example)}, for one)"
        lines.append(f"  {spell(wanted.pattern)} meets{both} {held.describe()}")
    lines = ["Nothing was reserved.", *first_lines(lines, _LISTED, "  ")]
    listed = [{"pattern": wanted.pattern, "lease": held.as_json()} for wanted, held, _ in found]
    return Refused("\n".join(lines), code=CONFLICT, details={"conflicts": listed})
