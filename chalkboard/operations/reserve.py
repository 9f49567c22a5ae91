"""Grant or renew leases, all or none.

Data: `files`, from each lease's path to its finished text; `renewal`, whether they must still be on the hub.
"""

from chalkboard.base import hints
from chalkboard.base.errors import Refused
from chalkboard.format import documents
from chalkboard.format.changes import Change, Operation
from chalkboard.index.store import Index
from chalkboard.operations import founding
from chalkboard.rules import conflicts, directory, leases
from chalkboard.rules.leases import Lease

_FORGOTTEN_SECONDS = 7 * 86400


def _wanted(operation: Operation) -> list[Lease]:
    texts = operation.data["files"]
    return [lease for path in texts if (lease := leases.from_fields(path, documents.load(texts[path])))]


def apply(index: Index, operation: Operation) -> Change:
    wanted, holder, renewal = _wanted(operation), operation.actor, operation.data["renewal"]
    directory.require_distinct(index, holder)
    present = leases.recorded(index, wanted[0].project)
    present_ids = {lease.id for lease in present}
    if renewal and (lost := [lease for lease in wanted if lease.id not in present_ids]):
        pattern = leases.spell(lost[0].pattern)
        raise Refused(
            f"{holder} no longer holds {pattern}: it expired or was released.",
            f"Take it again with `{hints.command(f'reserve {pattern}')}`.",
            code="not_held",
        )
    clashes = conflicts.clashes(wanted, present)
    if standing := [clash for clash in clashes if not clash.held.is_dead]:
        raise conflicts.refusal([clash._replace(held=leases.judged(index, clash.held)) for clash in standing])

    # A dead rival must go, or its holder could renew it. The rest keeps the folder small where no postmaster runs.
    stale = [clash.held for clash in clashes]
    stale += [one for one in present if one.remaining < -_FORGOTTEN_SECONDS or (one.holder == holder and one.is_dead)]
    files = founding.hub_files(index) | founding.inbox_files(index, holder)
    files |= {lease.path: None for lease in stale}
    files |= {path: text.encode() for path, text in operation.data["files"].items()}
    return Change(leases.story("Renew" if renewal else "Reserve", holder, wanted), files)


def undo(index: Index, operation: Operation) -> Change | None:
    """Take back a grant that its command never saw. A lease that it replaced returns, if that is still possible."""
    files: founding.Files = {}
    wanted = _wanted(operation)
    for lease in wanted:
        now = index.document(lease.path)
        if not now or leases.read(now) != lease:
            continue
        files[lease.path] = None
        for replaced in index.versions(lease.path):
            earlier = leases.read(replaced) if replaced.until == now.seq else None
            if earlier and not conflicts.clashes([earlier], leases.recorded(index, lease.project)):
                files[lease.path] = replaced.blob
    return Change(leases.story("Unconfirmed grant undone", operation.actor, wanted), files) if files else None
