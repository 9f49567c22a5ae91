"""A key that is waiting for approval. Its request is an event that it signs itself, and gives it no authority."""

from chalkboard.base import Hint, addresses, clock, ids, theirs
from chalkboard.format import EventKind, documents, sshsig
from chalkboard.index import Index
from chalkboard.rules.key_history import KeyHistory, signer_of
from chalkboard.rules.ownership import KeyStanding


def text(team: str, key: str) -> str:
    event = {
        "id": ids.new_id(),
        "kind": EventKind.KEY_REQUEST,
        "actor": team,
        "target": sshsig.fingerprint(key),
        "date": clock.stamp(),
    }
    return documents.dump(event)


def exists(index: Index, team: str, key: str) -> bool:
    events = index.events.about(sshsig.fingerprint(key), EventKind.KEY_REQUEST, team)
    return any(signer_of(event.signature, event.digest) == key for event in events)


def waiting(history: KeyHistory) -> list[tuple[str, str]]:
    """Each team and key that has been neither approved nor revoked, oldest first."""
    found = [
        (event.actor, key)
        for event in history.index.events.every(EventKind.KEY_REQUEST)
        if addresses.is_address(event.actor)
        and (key := signer_of(event.signature, event.digest))
        and sshsig.fingerprint(key) == event.target
        and history.standing(event.actor, key) == KeyStanding.UNKNOWN
    ]
    return list(dict.fromkeys(found))


def how_to_approve(team: str, key: str) -> Hint:
    who = "a hub owner" if team in addresses.RESERVED else f"{team} on an approved machine, or a hub owner,"
    return f"If the key is genuine, {who} runs " + theirs("key approve", team, sshsig.fingerprint(key)) + "."
