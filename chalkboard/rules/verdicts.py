"""Whether a message, event or lease is from whom it says.

verified: signed by a key that spoke for its author when it arrived.
unsigned: nothing proves it, and nothing contradicts it.
forged: it names an author who would have signed it, and that author's signature is not on it.
"""

from typing import NamedTuple

from chalkboard.base import addresses
from chalkboard.format import documents, layout
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy, Document, Event
from chalkboard.rules import directory, key_requests
from chalkboard.rules.key_history import NOW, KeyHistory, signer_of
from chalkboard.session import signing

VERIFIED, UNSIGNED, FORGED = "verified", "unsigned", "forged"


class Verdict(NamedTuple):
    trust: str
    note: str | None = None

    def is_as_good_as(self, other: "Verdict") -> bool:
        """Whether this may act on `other`, as by replacing or withdrawing it."""
        order = (FORGED, UNSIGNED, VERIFIED)
        return order.index(self.trust) >= order.index(other.trust)


def _forged(why: str) -> Verdict:
    return Verdict(FORGED, f"Do not trust this: {why}.")


def _without_signature(history: KeyHistory, author: str, seq: int) -> Verdict:
    team = addresses.team_of(author)
    if not (history.is_claimed(team, seq) or team == addresses.POSTMASTER or "~" in author):
        return Verdict(UNSIGNED, "Nothing shows that a person wrote this." if team == addresses.HUMAN else None)
    # The old shell clients of a first-generation hub cannot sign.
    if not history.index.value("SELECT 1 FROM documents WHERE path = ? AND seq <= ? LIMIT 1", (layout.POLICY, seq)):
        return Verdict(UNSIGNED, f"Anyone could have written this: {author} can sign, and did not.")
    return _forged(f"{author} signs what it sends, and this is not signed")


def _of_key(history: KeyHistory, team: str, key: str, seq: int) -> Verdict:
    standings = {}
    for voucher in signing.vouchers(history, team, seq):
        standings[voucher] = history.standing(voucher, key, seq)
        if standings[voucher] == "good":
            relayed = team == addresses.HUMAN and voucher != team
            return Verdict(VERIFIED, f"Signed for human by {voucher}." if relayed else None)
    if "revoked" in standings.values():
        return _forged("its key had been revoked when it arrived")
    asker = signing.asker(team)
    if key_requests.exists(history.index, asker, key):
        advice = key_requests.how_to_approve(asker, key)
        return Verdict(UNSIGNED, f"Its key is not yet approved, so anyone could have sent this. {advice}")
    if history.has_approver(team, seq):
        return _forged(f"it is signed by a key that is not {team}'s")
    return Verdict(UNSIGNED, f"{team} had no key on this hub, so the signature proves nothing.")


def _judge(index: Index, author: str | None, file: Copy | Event | Document) -> Verdict:
    if author is None or not addresses.is_address(author):
        return Verdict(UNSIGNED)
    history, seq = KeyHistory(index), file.seq or NOW
    if not file.signature:
        return _without_signature(history, author, seq)
    if not (key := signer_of(file.signature, file.digest)):
        return _forged("its signature was made for other text")
    if isinstance(file, Copy) and not _names_its_recipient(index, file):
        return _forged("it was signed for other recipients and copied here")
    if "~" not in author:
        return _of_key(history, addresses.team_of(author), key, seq)
    from chalkboard.rules import delegation

    fault = delegation.fault(history, author, key, seq, file if isinstance(file, Copy) else None)
    return _forged(fault) if fault else Verdict(VERIFIED)


def _names_its_recipient(index: Index, copy: Copy) -> bool:
    fields = copy.fields
    named = [name for key in ("to", "cc", "bcc") for name in documents.strings(fields.get(key))]
    return copy.recipient in named or any(directory.canonical(index, name) == copy.recipient for name in named)


def of_copy(index: Index, copy: Copy) -> Verdict:
    verdict = _judge(index, copy.sender, copy)
    if verdict.trust == VERIFIED and copy.state == layout.UNREAD and copy.moved != copy.seq:
        releases = index.events("seq = ? AND kind = 'release'", (copy.moved,))
        if not any(of_event(index, release).trust == VERIFIED for release in releases):
            return verdict._replace(note="This is not new: it left the inbox and was put back, so it may be a replay.")
    return verdict


def of_event(index: Index, event: Event) -> Verdict:
    return _judge(index, event.actor, event)


def of_document(index: Index, document: Document, author: str) -> Verdict:
    """For a lease or another file whose fields name its `author`."""
    return _judge(index, author, document)


def must_be_held(index: Index, copy: Copy) -> str | None:
    """Why the hub's policy keeps this copy from its recipient, if it does."""
    history = KeyHistory(index)
    if not (history.government().require_signatures and history.government(copy.seq or NOW).require_signatures):
        return None
    trust = of_copy(index, copy).trust
    return None if trust == VERIFIED else f"this hub requires signatures, and the message is {trust}"
