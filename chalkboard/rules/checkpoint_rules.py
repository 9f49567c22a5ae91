"""Which checkpoints count, and when the next is due."""

import hashlib
import json
from typing import TYPE_CHECKING

from chalkboard.base import addresses
from chalkboard.format import documents, layout, sshsig
from chalkboard.format.checkpoint import VERSION
from chalkboard.index import Index
from chalkboard.rules import hub_policy
from chalkboard.rules.key_history import NOW, KeyHistory, signer_of

if TYPE_CHECKING:
    from chalkboard.format.invitation import Invitation

FIRST_DUE = 500  # commits; a younger hub is as quickly read whole
INTERVAL = 250


def signing_keys(index: Index, seq: int = NOW) -> list[str]:
    """Those of the owners, and of a postmaster that they have approved."""
    history = KeyHistory(index)
    return [key for team in history.vouchers(addresses.POSTMASTER, seq) for key in history.keys(team, seq)]


def is_well_signed(index: Index, heading: str, seq: int = NOW) -> bool:
    digest, signature = documents.fingerprint(heading)
    return signer_of(signature, digest) in signing_keys(index, seq)


def _covered(index: Index) -> int:
    """The number of the commit that the hub's checkpoint names; 0 if it has none that a newcomer could use."""
    if not (heading := index.document(layout.CHECKPOINT)) or heading.fields.get("version") != VERSION:
        return 0
    from chalkboard.index import follow

    seq = index.seq_of(documents.string(heading.fields.get("commit"))) or 0
    # A merge may reach far back, and a newcomer must then fetch as far.
    merged = index.seq_of(next(iter(follow.turns(index)), None)) or 0
    return seq if merged <= seq and signer_of(heading.signature, heading.digest) in signing_keys(index) else 0


def is_due(index: Index, *, patient: bool = False) -> bool:
    """Whoever is `patient` leaves the postmaster time to write it first."""
    if index.last_seq < FIRST_DUE or hub_policy.is_first_generation(index):
        return False
    covered, interval = _covered(index), INTERVAL
    if patient:
        # A machine that started from a checkpoint would first have to fetch all the rest.
        covered, interval = (
            (max(covered, start.seq), 8 * INTERVAL) if (start := index.start) else (covered, INTERVAL + 50)
        )
    if index.last_seq - covered < interval or hub_policy.why_read_only(index):
        return False
    from chalkboard.rules.people import People

    return not (KeyHistory(index).disputes or People(index).doubt)  # a checkpoint cannot pass a doubt on


def keys_digest(index: Index, seq: int) -> str:
    """Of all that decides who holds a name, who owns the hub and who its people are, up to that commit."""
    versions = [*index.documents("teams", ever=True), *index.versions(layout.POLICY)]
    files = sorted((one.seq, one.path, one.blob) for one in versions if one.seq <= seq and not one.problem)
    from chalkboard.index import follow

    turns = [(merge, turn.followed) for merge, turn in follow.turns(index).items() if (index.seq_of(merge) or 0) <= seq]
    return hashlib.sha256(json.dumps([files, turns]).encode()).hexdigest()[:32]


def leads_back_to(index: Index, invitation: "Invitation") -> bool:
    """Whether the keys in `index` grew out of those that the invitation's maker knew."""
    seq = invitation.seq
    if not 0 < seq <= index.last_seq or (index.is_whole_from(seq) and index.seq_of(invitation.commit) != seq):
        return False
    owner_keys = map(sshsig.fingerprint, KeyHistory(index).owner_keys(seq))
    return keys_digest(index, seq) == invitation.keys and invitation.owner_key in owner_keys


def read_mail_kept(index: Index) -> int | None:
    """How many read messages the policy keeps in the tree; None for all."""
    text = str(hub_policy.current(index).get("keep_read"))
    return int(text) if text.isdecimal() and len(text) < 10 else None
