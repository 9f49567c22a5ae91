"""Delete leases. One that has been granted anew in the meantime stays.

Data: `leases`, from path to lease id; `verb`; optionally `only_dead`, and `mail`, from holder to the data of a `send`.
"""

from chalkboard.format.changes import Change, Operation
from chalkboard.index.store import Index
from chalkboard.operations import founding, send
from chalkboard.rules import leases


def apply(index: Index, operation: Operation) -> Change | None:
    data = operation.data
    ending = [
        lease
        for path, lease_id in data["leases"].items()
        if (lease := leases.read(index.document(path)))
        and lease.id == lease_id
        and (lease.is_dead or not data.get("only_dead"))
    ]
    if not ending:
        return None
    files: founding.Files = {lease.path: None for lease in ending}
    holders = sorted({lease.holder for lease in ending})
    for holder in holders:
        if (mail := data.get("mail", {}).get(holder)) and (sent := send.apply(index, operation._replace(data=mail))):
            files |= sent.files
    who = operation.actor if holders == [operation.actor] else f"{operation.actor} -> {', '.join(holders[:4])}"
    return Change(leases.story(data["verb"], who, ending), files)
