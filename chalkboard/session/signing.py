"""Which of this machine's keys an identity signs with on a hub, and putting the signature into a file.

A key is made for one team on one hub, so that mail cannot be replayed from another hub with the same team names.
"""

from contextlib import suppress
from pathlib import Path

from chalkboard.base import Hint, Refused, addresses, clock, do, files, ids, theirs
from chalkboard.format import EventFile, EventKind, documents, layout, sealing, secrets
from chalkboard.operations import Operation
from chalkboard.rules import delegation, key_requests, ownership, verdicts
from chalkboard.rules.key_history import NOW, KeyHistory
from chalkboard.rules.ownership import KeyStanding
from chalkboard.session import Session, keystore
from chalkboard.session.keystore import Key


def signed(text: str, key: Key | None) -> str:
    """`text`, a message or a document, with the signature as the last line of its header."""
    if not key:
        return text
    end = text.index("\n---\n") + 1 if text.startswith("---\n") else len(text)
    return f"{text[:end]}signature: {key.sign(documents.signed_part(text)[0])}\n{text[end:]}"


def holder(address: str) -> str:
    """Whose keys `address` uses: a label shares its team's, and a delegate has its own."""
    return address.partition("#")[0]


def unseal(session: Session, sealed: bytes) -> bytes | None:
    """Only the holder's own keys are tried, though other identities' may be on this machine."""
    private_keys = []
    for key in keystore.held(session.environment, holder(session.address)):
        with suppress(Refused):
            private_keys.append(key.private())
    return sealing.unseal(sealed, private_keys) if private_keys else None


def signed_by(session: Session, document: str, *, allow_secret: bool = False) -> str:
    """A document or event with this identity's signature. Raises Refused if it holds a secret."""
    if not allow_secret:
        secrets.refuse_fields(document)
    return signed(document, key_for(session))


def event(session: Session, kind: EventKind, target: str, **fields: object) -> EventFile:
    if verdicts.alters_a_persons_mail(session.index, session.address, kind, target) and not _person_key(session):
        hint = "A person does that at a terminal or on the board."
        raise Refused(f"{target} is a person's mail, and only a person can change it.", hint, code="not_a_person")
    event_id, date = str(fields.pop("id", None) or ids.new_id()), clock.stamp()
    header = {"id": event_id, "kind": kind, "actor": session.address, "target": target, "date": date}
    text = signed_by(session, documents.dump(header | fields))
    return EventFile(id=event_id, path=layout.event_path(date, event_id), text=text)


def _choice_file(session: Session, team: str) -> Path:
    return session.hub.folder / "signing" / f"{team}.pub"


def choose(session: Session, team: str, key: Key) -> Key:
    """Remember that `team` uses `key` on this hub. The card and its requests tell the same, if the state is wiped."""
    session.hub.make_folder()
    path = _choice_file(session, team)
    path.parent.mkdir(exist_ok=True)
    files.write_atomically(path, key.public.encode())
    return key


def _held(session: Session, team: str) -> tuple[list[Key], Key | None]:
    """The team's keys here, best first, and the one that was chosen for this hub."""
    keys, chosen = keystore.held(session.environment, team), keystore.named_by(session.environment)
    with suppress(FileNotFoundError):
        public = _choice_file(session, team).read_text(encoding="utf-8")
        chosen = chosen or next((key for key in keys if key.public == public), None)
    return sorted(keys, key=lambda key: key != chosen), chosen


def approved_key(session: Session, history: KeyHistory, team: str) -> Key | None:
    on_card = history.keys(team)
    return next((key for key in _held(session, team)[0] if key.public in on_card), None) if on_card else None


def unapproved_key(session: Session, history: KeyHistory, team: str, *, replace_revoked: bool = False) -> Key:
    """The key that this machine offers as `team`, made now if it has none."""
    session.hub.make_folder()
    with files.locked(session.hub.folder / "lock-signing", 30):
        keys, chosen = _held(session, team)
        standings = {key.public: history.standing(team, key.public) for key in keys}
        for key in keys:
            if standings[key.public] != KeyStanding.REVOKED and (
                key == chosen or key_requests.exists(session.index, team, key.public)
            ):
                return key
        if named := keystore.named_by(session.environment):
            raise Refused(
                f"The key in {keystore.variable_of(named)} has been revoked for {team}.",
                "Replace it with one from " + theirs("key issue", team) + ", run on an approved machine.",
                code="key_revoked",
            )
        if KeyStanding.REVOKED in standings.values() and not replace_revoked:
            raise Refused(
                f"This machine's key for {team} has been revoked.",
                "To ask for approval of a new one, run " + do("init", team=team) + ".",
                code="key_revoked",
            )
        # With the state wiped and the hub out of reach, the newest key is the likeliest to be on the card.
        if keys and session.hub.synced_at is None:
            return keys[0]
        return choose(session, team, keystore.generate(session.environment, team))


def request_approval(session: Session, team: str, key: Key) -> None:
    """Queue the request, unless that has been done. It travels with whatever is delivered next."""
    from chalkboard.operations.keyrequest import KeyRequestPayload

    queued = [operation.payload for operation in session.hub.outbox.queued(KeyRequestPayload)]
    asked = any((payload.team, payload.key) == (team, key.public) for payload in queued)
    if not asked and not key_requests.exists(session.index, team, key.public):
        from chalkboard.session import throwaway

        operation_id = ids.new_id()
        text = signed(key_requests.text(team, key.public, throwaway=throwaway.dies_here(key)), key)
        path = layout.event_path(clock.stamp(), operation_id)
        session.hub.accept(
            [Operation(operation_id, team, KeyRequestPayload(team=team, key=key.public, path=path, text=text))]
        )


def _person_key(session: Session) -> Key | None:
    if session.address != addresses.HUMAN:
        return None
    from chalkboard.session import person_keys

    return person_keys.in_use(session)


def key_for(session: Session) -> Key | None:
    """The key that this identity signs with; None for a team that has never had one.

    A machine that is new to its team gets a key and asks for approval, so that its mail is never taken for a forgery.
    """
    if person := _person_key(session):
        return person
    history, team = KeyHistory(session.index), session.team
    if "~" in session.address:
        return delegate_key(session, history)
    for voucher in history.vouchers(team):
        if key := approved_key(session, history, voucher):
            return key
    has_approver = history.has_approver(team)
    if not has_approver and session.hub.synced_at is not None and team not in ownership.OFFICES:
        return _held(session, team)[1]  # set while the card that `init` wrote is still queued
    team = ownership.asker(team)
    key = unapproved_key(session, history, team, replace_revoked=team in ownership.OFFICES)
    if has_approver or session.hub.synced_at is None:
        request_approval(session, team, key)
    return key


def how_to_be_approved(team: str, key: Key) -> Hint:
    from chalkboard.session import throwaway

    if throwaway.dies_here(key):
        return throwaway.advice(team, key.fingerprint)
    return key_requests.how_to_approve(team, key.public)


def note_told(session: Session, key: Key) -> bool:
    """Remember that this machine was told that `key` is not approved. Gives whether that is the first time."""
    try:
        (session.hub.folder / f"told-{ids.derived_id(session.team, key.public)}").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def warnings(session: Session, key: Key | None) -> list[str]:
    """What a sender who signs with `key` must know before it waits for an answer."""
    if session.person:
        return []
    found = _key_warnings(session, key) if key else []
    if session.team == addresses.HUMAN:
        cure = "A person enrols with " + theirs("person add", "NAME") + ", and then signs at a terminal."
        found.append(session.say("No person signed this, so it is shown as unsigned. " + cure))
    return found


def _key_warnings(session: Session, key: Key) -> list[str]:
    history, team = KeyHistory(session.index), session.team
    is_required = history.government().require_signatures
    if "~" in session.address or not (is_required or history.is_claimed(team)):
        return []
    if any(key.public in history.keys(voucher) for voucher in history.vouchers(team)):
        return []
    advice = how_to_be_approved(ownership.asker(team), key)
    if is_required:
        held = "This hub requires signatures, so mail from this machine is held until it is approved. "
        return [session.say(held + advice)]
    if not note_told(session, key):
        return []
    unsigned = f"This machine has no approved key for {team}, so its mail is unsigned and it cannot open sealed mail. "
    return [session.say(unsigned + advice + " If it lost its key and has a backup: " + do("key restore", "FILE"))]


def delegate_key(session: Session, history: KeyHistory) -> Key:
    """The key of the grant that is in force. Raises Refused."""
    address = session.address
    grant = delegation.grant_of(history, address)
    if why := delegation.fault(history, address, grant.key if grant else None, NOW):
        raise delegation.refusal(address, why)
    for key in keystore.held(session.environment, address):
        if grant and key.public == grant.key:
            return key
    raise Refused(
        f"This machine does not have the key of {address}.",
        f"Set {keystore.KEY_VARIABLE} to the key file that came with the grant.",
        code="no_grant",
    )
