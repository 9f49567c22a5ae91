from chalkboard.format import Change, Files
from chalkboard.index import Index
from chalkboard.operations import Payload
from chalkboard.operations.send import SendPayload
from chalkboard.rules import leases, pauses


class ReleasePayload(Payload):
    """Delete leases. One that has been granted anew in the meantime stays."""

    may_be_lost = True

    leases: dict[str, str]  # from path to id
    verb: str
    only_dead: bool = False
    mail: dict[str, SendPayload] | None = None  # by holder
    records: dict[str, str] | None = None  # of unmerged work, from each event's path to its text

    def is_lost(self, index: Index, actor: str) -> bool:
        found = filter(None, (leases.read(index.document(path)) for path in self.leases))
        return not self.only_dead and any(one.id == self.leases[one.path] and not one.is_dead for one in found)

    def apply(self, index: Index, actor: str) -> Change | None:
        found = filter(None, (leases.read(index.document(path)) for path in self.leases))
        named = leases.kept_through_pauses(index, [one for one in found if one.id == self.leases[one.path]])
        ending = [one for one in named if one.is_dead or not self.only_dead]
        if not ending:
            return None
        files: Files = {lease.path: None for lease in ending}
        files |= {path: text.encode() for path, text in (self.records or {}).items()}
        holders = sorted({lease.holder for lease in ending})
        for holder, mail in (self.mail or {}).items():
            if holder in holders and (sent := mail.apply(index, actor)):
                files |= sent.files
        if holders != [actor] and not self.only_dead:
            pauses.require_free(index, actor, "Breaking a lease is")
        who = actor if holders == [actor] else f"{actor} -> {', '.join(holders[:4])}"
        return Change(leases.story(self.verb, who, ending), files)
