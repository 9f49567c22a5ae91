"""Leases that their holder let expire, and whose files someone else then took."""

from chalkboard.format import layout
from chalkboard.index import Document, Index, ended_leases
from chalkboard.rules import conflicts, leases
from chalkboard.rules.leases import Lease

_LATER_LOOKED_AT = 100


def taken(index: Index, removed: Document) -> tuple[Lease, Lease] | None:
    """The `removed` lease and the first that took its files; None if none did, or its holder has reserved them anew."""
    if not (lost := leases.read(removed)):
        return None
    granted = ended_leases.granted_from(index, layout.lease_folder(lost.project), removed.until or 0, _LATER_LOOKED_AT)
    later = list(filter(None, map(leases.read, granted)))
    if any((lease.holder, lease.pattern) == (lost.holder, lost.pattern) for lease in later):
        return None
    clashes = conflicts.clashes([lost], [lease for lease in later if lease.holder != lost.holder])
    return (lost, clashes[0].held) if clashes else None
