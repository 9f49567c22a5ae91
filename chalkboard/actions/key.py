"""Look after the keys that sign and open mail. `init` makes the first."""

from pathlib import Path
from typing import Annotated, NamedTuple

from chalkboard.actions import Action, Answer, Input, answer, argument
from chalkboard.base import Refused, TryLater, addresses, count, do, one_line
from chalkboard.format import Fields, sealing, sshsig
from chalkboard.roster import cards
from chalkboard.rules import directory, key_requests, ownership, rival_claims, sealed_mail
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session, key_backup, keystore, signing, throwaway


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
        found += [_entry(session, team, key, "approved") for key in history.keys(team)]
        found += [ListedKey(team, fingerprint, "revoked") for fingerprint in ownership.revoked(card)]
    return sorted((entry for entry in found if only in (None, entry.team)), key=lambda entry: entry.team)


def team_named(session: Session, name: str) -> str:
    team = addresses.team_of(directory.canonical(session.index, addresses.parse(name)))
    if team not in ownership.OFFICES and not KeyHistory(session.index).is_claimed(team):
        directory.existing(session.index, team)
    return team


def _find(session: Session, name: str, typed: str) -> ListedKey:
    """The key that `typed` names. Only a whole fingerprint will do: a key can be made to match part of one."""
    session.hub.sync()
    team = team_named(session, name)
    entries = listing(session, team)
    fingerprint = typed.strip().rstrip("=.")
    for entry in entries:
        if entry.fingerprint in (fingerprint, f"SHA256:{fingerprint}"):
            return entry
    if key := key_requests.find(KeyHistory(session.index), team, "SHA256:" + fingerprint.removeprefix("SHA256:")):
        return _entry(session, team, key, "waiting")
    if not typed.startswith("SHA256:") and (key := _public_key(session, typed)):
        known = (entry for entry in entries if entry.fingerprint == sshsig.fingerprint(key))
        return next(known, _entry(session, team, key, "new"))
    raise Refused(
        f"That is neither the whole fingerprint of a key that {team} has or asks for, nor a public key or its file.",
        "See " + do("key list", team) + ".",
        code="not_found",
    )


def _public_key(session: Session, typed: str) -> str | None:
    is_file = len(typed) < 250 and session.environment.path(typed).is_file()
    return sshsig.public_key(typed) or (keystore.load(session.environment, Path(typed)).public if is_file else None)


def _revoked() -> Refused:
    return Refused("That key has been revoked, and never comes back.", "Use a new key.", code="key_revoked")


def _changed(card: Fields, add: str | None = None, revoke: str | None = None) -> Fields:
    keys = [key for key in dict.fromkeys([*ownership.keys(card), add]) if key and sshsig.fingerprint(key) != revoke]
    revoked = [fingerprint for fingerprint in dict.fromkeys([*ownership.revoked(card), revoke]) if fingerprint]
    if add and sshsig.fingerprint(add) in revoked:
        raise _revoked()
    return card | {"keys": keys} | ({"revoked_keys": revoked} if revoked else {})


def _warn_of_throwaway_keys(session: Session, team: str) -> None:
    keys = KeyHistory(session.index).keys(team)
    if keys and all(key_requests.from_throwaway(session.index, team, key) for key in keys):
        session.warn(f"every key of {team} is now on a CI job or a container. " + throwaway.advice(team))


class IssueKey(Action[ListedKey], command="key issue"):
    """Print a new, approved key for a CI job or a container, to keep as the secret AIM_KEY.

    TEAM is yours, unless you are a hub owner and name another, which may be new. The key is printed once and stored
    nowhere. Whoever has it can do all that TEAM can.

    \b
      aim key issue ci | gh secret set AIM_KEY
    """

    team: Annotated[str | None, argument()] = None

    def run(self, session: Session) -> Answer[ListedKey]:
        session.hub.sync()
        team = directory.canonical(session.index, addresses.parse(self.team)) if self.team else session.team
        if team != addresses.team_of(team) or team in (addresses.EVERYONE, addresses.HUMAN):
            raise Refused(f"A key is issued to a team, and {team} is not one.", "Name a team, such as ci.")
        cards.require_approved(session, session.team)
        directory.require_distinct(session.index, team)
        private, public = keystore.new_pair()
        entry = _entry(session, team, public, "approved")
        subject = f"Key: {session.address} issues {entry.fingerprint} for {team}"
        inboxes = () if team in ownership.OFFICES else (team,)
        cards.decide(session, team, subject, lambda card: _changed(card, add=public), inboxes)
        session.remark(
            f"Keep this as the secret {keystore.TEXT_VARIABLE}; it is not shown again. The job also needs "
            f"AIM_TEAM={team} and AIM_HUB. To end it: " + do("key revoke", team, entry.fingerprint)
        )
        if team in KeyHistory(session.index).government().owners:
            session.warn(f"{team} is a hub owner, so the job is too. For less, name another team, such as ci.")
        secret = private.replace("\n", "")  # one line survives every store of secrets, and an env file
        return Answer(entry, entry.as_json() | {"secret": secret}, secret)


def _summary(keys: list[key_backup.SavedKey]) -> list[dict[str, str]]:
    return [{"holder": key.holder, "fingerprint": sshsig.fingerprint(key.public)} for key in keys]


class BackUpKeys(Action[None], command="key backup"):
    """Copy all of this machine's keys, old ones too, to a new FILE. It is not encrypted: keep it as a secret."""

    file: Annotated[Path, argument()]

    def run(self, session: Session) -> Answer[None]:
        path, checkout = session.environment.path(self.file), session.workspace.checkout
        saved, left_out = key_backup.save(session.environment, path)
        session.warn(
            *(f"{key.fingerprint} is left out: {key.path} does not hold its private half." for key in left_out)
        )
        if checkout and path.is_relative_to(checkout.root) and checkout.would_commit(path):
            session.warn(f"{path} would be committed. Move it out of this repository.")
        holders = ", ".join(dict.fromkeys(key.holder for key in saved))
        text = f"Saved {count(len(saved), 'key')} of {holders} in {path}. Keep it secret, and off this machine."
        return Answer(None, {"file": str(path), "keys": _summary(saved)}, text)


class RestoreKeys(Action[None], command="key restore"):
    """Add the keys in a backup to this machine's. None is replaced, and a revoked key stays revoked."""

    file: Annotated[Path, argument()]

    def run(self, session: Session) -> Answer[None]:
        path = session.environment.path(self.file)
        found = key_backup.restore(session.environment, path)
        new = [key for key, is_new in found if is_new]
        text = f"Restored {count(len(new), 'key')}; {len(found) - len(new)} already here."
        return Answer(None, {"file": str(path), "keys": _summary(new)}, text)


class ApproveKey(Action[ListedKey], command="key approve"):
    """Put KEY on TEAM's card, from an approved machine of that team or as a hub owner.

    KEY is the fingerprint that the new machine printed, or a .pub file. Whoever holds it can then act as TEAM, and
    anyone who can push can ask: take the fingerprint from that machine, not from mail.
    """

    team: Annotated[str, argument()]
    key: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[ListedKey]:
        entry = _find(session, self.team, self.key)
        if not entry.key:
            raise _revoked()
        subject = f"Key: {session.address} approves {entry.fingerprint} for {entry.team}"
        cards.decide(session, entry.team, subject, lambda card: _changed(card, add=entry.key))
        _warn_of_throwaway_keys(session, entry.team)
        return answer(entry._replace(status="approved"))


class RevokeKey(Action[ListedKey], command="key revoke"):
    """Take KEY off TEAM's card for good, or turn down its request.

    KEY is a fingerprint or a .pub file. What it signed before stays verified; what arrives after is forged.
    """

    team: Annotated[str, argument()]
    key: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[ListedKey]:
        entry = _find(session, self.team, self.key)

        def change(card: Fields) -> Fields:
            if set(KeyHistory(session.index).owner_keys()) == {entry.key}:
                raise Refused(
                    "That is the last key of any hub owner, and nobody could approve another.",
                    "Replace it with " + do("key rotate") + ".",
                )
            return _changed(card, revoke=entry.fingerprint)

        cards.decide(session, entry.team, f"Key: {session.address} revokes {entry.fingerprint} of {entry.team}", change)
        _warn_of_throwaway_keys(session, entry.team)
        return answer(entry._replace(status="revoked"))


class RotateKey(Action[ListedKey], command="key rotate"):
    """Replace this machine's key and revoke the old one. Old mail stays verified, and can still be opened here."""

    key: Annotated[Path | None, Input("Change to this SSH key instead of a new one.", "FILE")] = None

    def run(self, session: Session) -> Answer[ListedKey]:
        if named := keystore.named_by(session.environment):
            raise Refused(
                f"{keystore.variable_of(named)} would go on naming the old key.",
                "Get a new key with " + do("key issue") + ", switch to it, then revoke the old one.",
            )
        # Mail that the old key has signed must reach the branch first.
        if delay := session.hub.sync(fold=True):
            raise TryLater(f"Queued mail must be delivered first. {delay.cause}", delay.advice, code=delay.code)
        team = session.team
        old = cards.require_approved(session, team)
        here = session.environment
        new = keystore.adopt(here, team, self.key) if self.key else keystore.generate(here, team)
        if new.public == old.public:
            raise Refused(f"{new.path} is the key in use.", "Name another, or none to have one made.")
        subject = f"Key: {team} replaces {old.fingerprint} with {new.fingerprint}"
        cards.decide(session, team, subject, lambda card: _changed(card, new.public, old.fingerprint))
        signing.choose(session, team, new)
        history = KeyHistory(session.index)
        if history.keys(team) == [new.public] and throwaway.dies_here(new):
            session.warn(throwaway.only_key_warning(team, is_owner=history.owner_keys() == [new.public]))
        elif key_backup.place_of(old):
            session.warn("your backup lacks the new key. Make another with " + do("key backup", "FILE") + ".")
        return answer(_entry(session, team, new.public, "approved"))


class ListKeys(Action[list[ListedKey]], command="key list"):
    """Show the hub's owners, and the keys that are approved, waiting or revoked."""

    team: Annotated[str | None, argument()] = None

    def run(self, session: Session) -> Answer[list[ListedKey]]:
        session.hub.sync()
        found = listing(session, self.team and team_named(session, self.team))
        history = KeyHistory(session.index)
        if history.disputes:
            session.warn(rival_claims.describe(history.disputes) + " " + rival_claims.CURE)
        owners = list(history.government().owners)
        lines = [f"Owners: {', '.join(owners) or 'none yet'}", *(key.describe() for key in found)]
        return Answer(found, {"owners": owners, "keys": [key.as_json() for key in found]}, "\n".join(lines))


class AskForSealedMail(Action[None], command="key seal"):
    """Ask on your card that all mail to your team be sealed. Senders then need the `seal` extra."""

    wanted: Annotated[bool, argument("on|off")]

    def run(self, session: Session) -> Answer[None]:
        def change(card: Fields) -> Fields:
            if self.wanted:
                # Fails for a team with no key to seal to, and on a machine without the extra.
                sealing.seal(b"", sealed_mail.recipient_keys(session.index, [session.team]))
                return card | {"sealed": "true"}
            return {key: value for key, value in card.items() if key != "sealed"}

        cards.decide(
            session,
            session.team,
            f"Card: {session.team} {'asks' if self.wanted else 'does not ask'} for sealed mail",
            change,
        )
        how = "is sealed from now on" if self.wanted else "is sealed only when its sender chooses"
        return Answer(None, {"team": session.team, "sealed": self.wanted}, f"Mail to {session.team} {how}.")
