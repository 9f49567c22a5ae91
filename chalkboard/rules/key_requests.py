"""A key that is waiting for approval. Its request is an event that it signs itself, and gives it no authority."""

from chalkboard.base import Hint, addresses, clock, ids, theirs
from chalkboard.format import EventKind, documents, sshsig
from chalkboard.index import Event, Index
from chalkboard.rules.key_history import KeyHistory, signer_of
from chalkboard.rules.ownership import KeyStanding

_KEPT = 3  # of one team's requests, and one more from its throwaway machines


def text(team: str, key: str, *, throwaway: bool = False) -> str:
    event = {
        "id": ids.new_id(),
        "kind": EventKind.KEY_REQUEST,
        "actor": team,
        "target": sshsig.fingerprint(key),
        "date": clock.stamp(),
    }
    return documents.dump(event | ({"throwaway": "true"} if throwaway else {}))


def exists(index: Index, team: str, key: str) -> bool:
    events = index.events.about(sshsig.fingerprint(key), EventKind.KEY_REQUEST, team)
    return any(signer_of(event.signature, event.digest) == key for event in events)


def _is_throwaway(fields: documents.Fields) -> bool:
    return documents.flag(fields.get("throwaway"))


def from_throwaway(index: Index, team: str, key: str) -> bool:
    """Whether the machine that asked for `key` said that it would not last."""
    events = index.events.about(sshsig.fingerprint(key), EventKind.KEY_REQUEST, team)
    return any(_is_throwaway(event.fields) and signer_of(event.signature, event.digest) == key for event in events)


def _open_key(history: KeyHistory, event: Event) -> str | None:
    """The key that `event` asks for, if it has been neither approved nor revoked."""
    key = signer_of(event.signature, event.digest) if addresses.is_address(event.actor) else None
    is_sound = key and sshsig.fingerprint(key) == event.target
    return key if key and is_sound and history.standing(event.actor, key) == KeyStanding.UNKNOWN else None


def find(history: KeyHistory, team: str, fingerprint: str) -> str | None:
    """A key that may be approved, however many have asked since."""
    events = history.index.events.about(fingerprint, EventKind.KEY_REQUEST, team)
    return next(filter(None, (_open_key(history, event) for event in events)), None)


def _room(is_throwaway: bool) -> int:
    return 1 if is_throwaway else _KEPT


def _by_queue(index: Index) -> dict[tuple[str, bool], list[Event]]:
    """Throwaway machines queue apart, so that they cannot push out a machine that lasts."""
    queues: dict[tuple[str, bool], list[Event]] = {}
    for event in index.events.every(EventKind.KEY_REQUEST):
        queues.setdefault((event.actor, _is_throwaway(event.fields)), []).append(event)
    return queues


def waiting(history: KeyHistory) -> list[tuple[str, str]]:
    """Each team and key that has been neither approved nor revoked, of a team's newest requests; oldest first."""
    newest = [
        event
        for (_, is_throwaway), events in _by_queue(history.index).items()
        for event in events[-_room(is_throwaway) :]
    ]
    newest.sort(key=lambda event: event.seq)
    return list(dict.fromkeys((event.actor, key) for event in newest if (key := _open_key(history, event))))


def displaced(index: Index, team: str, request: str) -> list[str]:
    """The files that make room for the new `request`. History keeps them, so their mail keeps its verdict."""
    is_throwaway = _is_throwaway(documents.load(request))
    events = _by_queue(index).get((team, is_throwaway), [])
    older = events[: max(0, len(events) + 1 - _room(is_throwaway))]
    return [event.path for event in older if index.blob_at(event.path)]


def how_to_approve(team: str, key: str) -> Hint:
    who = "a hub owner" if team in addresses.RESERVED else f"{team} on an approved machine, or a hub owner,"
    return f"If the key is genuine, {who} runs " + theirs("key approve", team, sshsig.fingerprint(key)) + "."
