"""Which mail is sealed, and to whose keys."""

from collections.abc import Sequence

from chalkboard.base import Refused, addresses, theirs
from chalkboard.format import documents, sealing
from chalkboard.index import Index
from chalkboard.rules import delegation
from chalkboard.rules.key_history import KeyHistory


def is_asked_for(index: Index, sender: str, recipients: Sequence[str]) -> bool:
    """The postmaster's notices hold only what stays visible anyway, and must get through."""
    if sender == addresses.POSTMASTER:
        return False
    history = KeyHistory(index)
    return any(documents.flag(history.card(team).get("sealed")) for team in set(map(addresses.team_of, recipients)))


def is_required(index: Index, sender: str, recipients: Sequence[str], follows: Sequence[str | None]) -> bool:
    """`follows` are the messages that it answers or corrects. It may quote them, so their seal carries over."""
    earlier = (copy for message_id in filter(None, follows) for copy in index.copies.with_id(message_id))
    return any(copy.is_sealed for copy in earlier) or is_asked_for(index, sender, recipients)


def keys_of(history: KeyHistory, address: str) -> list[str]:
    if history.is_disputed(addresses.team_of(address)):
        return []
    if "~" in address:
        keys = [grant.key] if (grant := delegation.grant_of(history, address)) else []
    else:
        keys = history.keys(addresses.team_of(address))
    return list(filter(sealing.can_seal_to, keys))


def recipient_keys(index: Index, recipients: Sequence[str]) -> list[str]:
    history, found = KeyHistory(index), set[str]()
    for address in recipients:
        if history.is_disputed(addresses.team_of(address)):
            from chalkboard.rules import rival_claims

            cause = f"This mail is to be sealed, and this hub's history holds rival claims to {address}."
            raise Refused(cause, rival_claims.CURE, code="rival_claims")
        if not (keys := keys_of(history, address)):
            advice = "It gets one with " + theirs("init") + "; or write" if address != addresses.HUMAN else "Write"
            raise Refused(
                f"This mail is to be sealed, and {address} has no Ed25519 or RSA key to seal it to.",
                advice + " to it separately, unsealed.",
                code="no_key",
            )
        found.update(keys)
    return sorted(found)


def require_current(index: Index, sender: str, recipients: Sequence[str], sealed_to: Sequence[str]) -> None:
    """Refuse a finished message if the cards have changed so that it would be open to the wrong eyes."""
    if sealed_to:
        cause = "A recipient's keys changed" if sealed_to != recipient_keys(index, recipients) else None
    else:
        cause = "A recipient asked for sealed mail" if is_asked_for(index, sender, recipients) else None
    if cause:
        raise Refused(f"{cause} while this message waited.", "Send it again.", code="seal_again")
