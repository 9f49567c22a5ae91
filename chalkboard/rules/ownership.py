"""Which card changes count, and what a signature proves. Pure functions of the hub's history.

Order is the sequence number of the commit that brought a file. No rule reads the date that a sender wrote.
"""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from chalkboard.base import addresses
from chalkboard.format import sshsig
from chalkboard.format.documents import Fields, flag, strings

# Nobody gets these names by asking first.
OFFICES = (addresses.POSTMASTER, addresses.HUMAN)


class KeyStanding(StrEnum):
    GOOD = "good"
    REVOKED = "revoked"
    UNKNOWN = "unknown"
    PERSONAL = "personal"  # a person's, which awaits no owner's approval


class Era(NamedTuple):
    """A card's keys, from the commit numbered `seq` until they next changed."""

    seq: int
    keys: list[str]
    revoked: list[str]  # fingerprints


class Grant(NamedTuple):
    task: str
    key: str
    expires: str
    to: tuple[str, ...]  # empty for anyone
    once: bool


class Government(NamedTuple):
    owners: Sequence[str] = ()
    require_signatures: bool = False
    revision: int = 0


def revision(fields: Fields) -> int:
    text = str(fields.get("revision", ""))
    return int(text) if text.isdecimal() and len(text) < 16 else 0


def keys(card: Fields) -> list[str]:
    return [key for line in strings(card.get("keys")) if (key := sshsig.public_key(line))]


def revoked(card: Fields) -> list[str]:
    return strings(card.get("revoked_keys"))


def grants(card: Fields) -> list[Grant]:
    listed = card.get("delegates")
    return [
        Grant(
            str(entry.get("task")), key, str(entry["expires"]), tuple(strings(entry.get("to"))), flag(entry.get("once"))
        )
        for entry in (listed if isinstance(listed, list) else [])
        if isinstance(entry, dict) and "expires" in entry and (key := sshsig.public_key(str(entry.get("key"))))
    ]


def is_claimed(card: Fields) -> bool:
    """Whether the card has ever had a key. Revoking the last one does not put the name up for grabs."""
    return bool(keys(card) or revoked(card))


def is_card(fields: Fields) -> bool:
    """Whether a signed file says that it is a card. Every card that we sign names its team and has had a key."""
    return "team" in fields and is_claimed(fields)


def is_policy(fields: Fields) -> bool:
    """Whether a signed file says that it is the policy. One that also says that it is a card counts as neither."""
    return "owners" in fields and "require_signatures" in fields


def card_fault(team: str, old: Fields, new: Fields, signer: str | None, owner_keys: Collection[str]) -> str | None:
    """Why `new` does not replace `old`, the last card that counted; None if it does."""
    if not is_claimed(old) and not is_claimed(new) and not grants(new) and team not in OFFICES:
        return None
    if signer is None:
        return "it has no valid signature"
    if is_policy(new):
        return "it was signed as the hub's policy"
    if new.get("team") != team:
        return "it was signed as another team's card"
    if is_claimed(old) and revision(new) <= revision(old):
        return "it is an old card, put back"
    if is_claimed(old) and not is_claimed(new):
        return "it drops every key without revoking any"
    if signer in owner_keys or signer in keys(old):
        return None
    if is_claimed(old) or team in OFFICES:
        return "its signer is neither on the card nor a hub owner"
    return None if signer in keys(new) else "it is not signed by a key that it lists"


def claimed_government(policy: Fields) -> Government:
    return Government(strings(policy.get("owners")), flag(policy.get("require_signatures")), revision(policy))


def agrees(real: Government, claimed: Government) -> bool:
    """A policy need not name the owners."""
    return claimed.owners in ([], real.owners) and claimed.require_signatures == real.require_signatures


def govern(old: Government, policy: Fields, signed_by_owner: bool) -> Government:
    """The government after a new `chalkboard.yaml`. Anyone may require signatures; all else takes an owner."""
    new = claimed_government(policy)
    if signed_by_owner and not is_card(policy) and new.owners and new.revision > old.revision:
        return new
    return old._replace(require_signatures=old.require_signatures or new.require_signatures)


def key_standing(eras: Sequence[Era], key: str, seq: int) -> KeyStanding:
    """What `key` was worth to a file that arrived at `seq`. Approving a key vouches for what it signed meanwhile."""
    before = [era for era in eras if era.seq <= seq]
    if before and key in before[-1].keys:
        return KeyStanding.GOOD
    if any(key in era.keys for era in before):
        return KeyStanding.REVOKED
    for era in eras:
        if key in era.keys:
            return KeyStanding.GOOD
        if sshsig.fingerprint(key) in era.revoked:
            return KeyStanding.REVOKED
    return KeyStanding.UNKNOWN


def asker(team: str) -> str:
    """The card that a new key for `team` asks to be on. One postmaster key speaks for both offices."""
    return addresses.POSTMASTER if team in OFFICES else team


class Dispute(NamedTuple):
    fork: int  # the last commit that both sides share; what arrived until then keeps its verdict
    merge: int
    teams: list[str]
    over_owners: bool
