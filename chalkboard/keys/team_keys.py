"""Listing and changing the keys on cards."""

from pathlib import Path
from typing import NamedTuple

from chalkboard.base import addresses
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.hints import do
from chalkboard.base.text import one_line
from chalkboard.format import sshsig
from chalkboard.format.documents import Fields
from chalkboard.roster import cards
from chalkboard.rules import directory, key_requests, ownership
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session, keystore, signing


class ListedKey(NamedTuple):
    team: str
    fingerprint: str
    status: str  # approved, waiting or revoked
    key: str | None = None  # the public half
    file: str | None = None  # the private half, if this machine has it

    def as_json(self) -> dict[str, object]:
        return self._asdict()

    def describe(self) -> str:
        return f"{self.team} {self.status} {one_line(self.fingerprint, 60)}" + f" here: {self.file}" * bool(self.file)


def _entry(session: Session, team: str, key: str, status: str) -> ListedKey:
    here = next((str(held.path) for held in keystore.held(session.environment, team) if held.public == key), None)
    return ListedKey(team, sshsig.fingerprint(key), status, key, here)


def listing(session: Session, only: str | None = None) -> list[ListedKey]:
    history = KeyHistory(session.index)
    found = [_entry(session, team, key, "waiting") for team, key in key_requests.waiting(history)]
    for team in filter(addresses.is_address, history.claimed_teams()):
        card = history.card(team)
        found += [_entry(session, team, key, "approved") for key in ownership.keys(card)]
        found += [ListedKey(team, fingerprint, "revoked") for fingerprint in ownership.revoked(card)]
    return sorted((entry for entry in found if only in (None, entry.team)), key=lambda entry: entry.team)


def existing(session: Session, name: str) -> str:
    """Like `directory.resolve`, for a command that cannot open an inbox."""
    try:
        return directory.resolve(session.index, name)
    except Refused as refusal:
        near = "".join(f"Did you mean {other}? " for other in refusal.details.get("suggestions", [])[:1])
        raise Refused(refusal.cause, (f"{near}See " + do("who") + "."), code=refusal.code) from None


def team_named(session: Session, name: str) -> str:
    team = addresses.team_of(directory.canonical(session.index, addresses.parse(name)))
    if team not in ownership.OFFICES and not KeyHistory(session.index).is_claimed(team):
        existing(session, team)
    return team


def _find(session: Session, team: str, typed: str) -> ListedKey:
    """The key that `typed` names. Only a whole fingerprint will do: a key can be made to match part of one."""
    entries = listing(session, team)
    fingerprint = typed.strip().rstrip("=.")
    for entry in entries:
        if entry.fingerprint in (fingerprint, f"SHA256:{fingerprint}"):
            return entry
    if not typed.startswith("SHA256:") and (key := _public_key(session, typed)):
        return next(
            (entry for entry in entries if entry.fingerprint == sshsig.fingerprint(key)),
            _entry(session, team, key, "new"),
        )
    raise Refused(
        f"That is neither the whole fingerprint of a key that {team} has or asks for, nor a public key or its file.",
        ("See " + do("key list", team) + "."),
        code="not_found",
    )


def _public_key(session: Session, typed: str) -> str | None:
    if key := sshsig.public_key(typed):
        return key
    return (
        keystore.load(session.environment, Path(typed)).public
        if len(typed) < 250 and session.environment.path(typed).is_file()
        else None
    )


def _changed(card: Fields, add: str | None = None, revoke: str | None = None) -> Fields:
    keys = [key for key in dict.fromkeys([*ownership.keys(card), add]) if key and sshsig.fingerprint(key) != revoke]
    revoked = [fingerprint for fingerprint in dict.fromkeys([*ownership.revoked(card), revoke]) if fingerprint]
    if add and sshsig.fingerprint(add) in revoked:
        raise Refused("That key has been revoked, and never comes back.", "Use a new key.", code="key_revoked")
    return card | {"keys": keys} | ({"revoked_keys": revoked} if revoked else {})


def approve(session: Session, name: str, typed: str) -> ListedKey:
    session.hub.sync()
    team = team_named(session, name)
    entry = _find(session, team, typed)
    if not entry.key:
        raise Refused("That key has been revoked, and never comes back.", "Use a new key.", code="key_revoked")
    subject = f"Key: {session.address} approves {entry.fingerprint} for {team}"
    cards.decide(session, team, subject, lambda card: _changed(card, add=entry.key))
    return entry._replace(status="approved")


def revoke(session: Session, name: str, typed: str) -> ListedKey:
    """Also turns down a key that is waiting."""
    session.hub.sync()
    team = team_named(session, name)
    entry = _find(session, team, typed)

    def change(card: Fields) -> Fields:
        if set(KeyHistory(session.index).owner_keys()) == {entry.key}:
            raise Refused(
                "That is the last key of any hub owner, and nobody could approve another.",
                ("Replace it with " + do("key rotate") + "."),
            )
        return _changed(card, revoke=entry.fingerprint)

    cards.decide(session, team, f"Key: {session.address} revokes {entry.fingerprint} of {team}", change)
    return entry._replace(status="revoked")


def rotate(session: Session, ssh_key: Path | None = None) -> ListedKey:
    """Replace this machine's key in one step. The old file stays, to open what was sealed to it."""
    if keystore.named_by(session.environment):
        raise Refused(
            f"{keystore.KEY_VARIABLE} would go on naming the old key.",
            ("Approve the new key with " + do("key approve") + ", switch to it, then revoke the old one."),
        )
    # Mail that the old key has signed must reach the branch first.
    if delay := session.hub.sync(fold=True):
        raise TryLater(f"Queued mail must be delivered first. {delay.cause}", delay.hint, code=delay.code)
    team = session.team
    old = cards.require_approved(session, team)
    new = (
        keystore.adopt(session.environment, team, ssh_key) if ssh_key else keystore.generate(session.environment, team)
    )
    if new.public == old.public:
        raise Refused(f"{new.path} is the key in use.", "Name another, or none to have one made.")
    subject = f"Key: {team} replaces {old.fingerprint} with {new.fingerprint}"
    cards.decide(session, team, subject, lambda card: _changed(card, new.public, old.fingerprint))
    signing.choose(session, team, new)
    return _entry(session, team, new.public, "approved")


def ask_for_sealed_mail(session: Session, wanted: bool) -> None:
    def change(card: Fields) -> Fields:
        if wanted:
            from chalkboard.format import sealing
            from chalkboard.rules import sealed_mail

            # Fails for a team with no key to seal to, and on a machine without the extra.
            sealing.seal(b"", sealed_mail.recipient_keys(session.index, [session.team]))
            return card | {"sealed": "true"}
        return {key: value for key, value in card.items() if key != "sealed"}

    cards.decide(
        session, session.team, f"Card: {session.team} {'asks' if wanted else 'does not ask'} for sealed mail", change
    )
