from chalkboard.base import Refused, do, one_line
from chalkboard.format import Change, Files, documents
from chalkboard.index import Index
from chalkboard.operations import Payload, founding
from chalkboard.rules import conflicts, directory, leases, pauses
from chalkboard.rules.leases import Lease

_FORGOTTEN_SECONDS = 7 * 86400


class ReservePayload(Payload):
    """Grant or renew leases, all or none."""

    may_be_lost = True

    files: dict[str, str]  # from each lease's path to its finished text
    renewal: bool  # they must still be on the hub

    def wanted(self) -> list[Lease]:
        return [lease for path, text in self.files.items() if (lease := leases.from_fields(path, documents.load(text)))]

    def is_lost(self, index: Index, actor: str) -> bool:
        return any(lease not in map(leases.read, index.versions(lease.path)) for lease in self.wanted())

    def apply(self, index: Index, actor: str) -> Change:
        wanted, holder, renewal = self.wanted(), actor, self.renewal
        directory.require_distinct(index, holder)
        if not renewal:
            pauses.require_free(index, holder, "Reservations are")
        present = leases.in_projects(index, (lease.project for lease in wanted))
        present_ids = {lease.id for lease in present}
        if renewal and (lost := [lease for lease in wanted if lease.id not in present_ids]):
            pattern = one_line(lost[0].pattern)
            raise Refused(
                f"{holder} no longer holds {leases.spell(pattern)}: it expired or was released.",
                "Take it again with " + do("reserve", pattern) + ".",
                code="not_held",
            )
        clashes = conflicts.clashes(wanted, present)
        if standing := [clash for clash in clashes if not clash.held.is_dead]:
            raise conflicts.refusal([clash._replace(held=leases.judged(index, clash.held)) for clash in standing])

        # A dead rival must go, or its holder could renew it. The rest keeps the folder small where no postmaster runs.
        stale = [clash.held for clash in clashes]
        stale += [
            one for one in present if one.remaining < -_FORGOTTEN_SECONDS or (one.holder == holder and one.is_dead)
        ]
        # What a grant replaces goes under all its names, some of which its files may no longer have.
        stale += leases.with_aliases(index, [one for one in present if one.path in self.files and not one.alias])
        files = founding.hub_files(index) | founding.inbox_files(index, holder)
        files |= {lease.path: None for lease in stale}
        files |= {path: text.encode() for path, text in self.files.items()}
        return Change(leases.story("Renew" if renewal else "Reserve", holder, wanted), files)

    def undo(self, index: Index, actor: str) -> Change | None:
        """Take back a grant that its command never saw. A lease that it replaced returns, if that is still possible."""
        files: Files = {}
        wanted = self.wanted()
        for lease in wanted:
            now = index.document(lease.path)
            if not now or leases.read(now) != lease:
                continue
            files[lease.path] = None
            for replaced in index.versions(lease.path):
                earlier = leases.read(replaced) if replaced.until == now.seq else None
                if earlier and not conflicts.clashes([earlier], leases.recorded(index, lease.project)):
                    files[lease.path] = replaced.blob
        return Change(leases.story("Unconfirmed grant undone", actor, wanted), files) if files else None
