"""Give a task its own identity, team~task, limited in time and reach."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from chalkboard.actions import Action, Answer, Input, argument
from chalkboard.base import Refused, addresses, clock, do, one_line
from chalkboard.format import Fields, sshsig
from chalkboard.mail import render
from chalkboard.roster import cards
from chalkboard.rules import delegation, directory, ownership
from chalkboard.rules.key_history import KeyHistory
from chalkboard.rules.ownership import Grant, KeyStanding
from chalkboard.session import Session, keystore


class Delegate(NamedTuple):
    address: str
    status: str  # active, expired, used or revoked
    expires: str
    to: list[str]
    once: bool
    fingerprint: str
    file: str | None  # the private key, if this machine has it

    def describe(self) -> str:
        reach = f"to {', '.join(map(render.name, self.to)) or 'anyone'}" + ", once" * self.once
        return f"{render.name(self.address)} {self.status}: {reach}, until {one_line(self.expires, 20)}"


def _delegate(session: Session, team: str, grant: Grant) -> Delegate:
    address = f"{team}~{grant.task}"
    status = "expired" if grant.expires < clock.stamp() else "active"
    if grant.once and delegation.first_use(session.index, address, grant.key):
        status = "used"
    keys = keystore.held(session.environment, address) if addresses.is_address(address) else []
    here = next((str(key.path) for key in keys if key.public == grant.key), None)
    return Delegate(address, status, grant.expires, list(grant.to), grant.once, sshsig.fingerprint(grant.key), here)


def _address(session: Session, typed: str) -> str:
    return addresses.parse(typed if "~" in typed else f"{session.team}~{typed}")


def _with_grants(card: Fields, grants: list[Grant]) -> Fields:
    """Expired grants leave the card. History keeps them for the mail that they covered."""
    live = [grant._asdict() for grant in grants if grant.expires >= clock.stamp()]
    return {key: value for key, value in card.items() if key != "delegates"} | ({"delegates": live} if live else {})


class GrantDelegate(Action[Delegate], command="delegate grant"):
    """Let team~TASK send signed mail with a key of its own. It gets an inbox for the answers."""

    task: Annotated[str, argument()]
    ttl: Annotated[str, Input("How long the grant lasts.", "TIME")] = "1h"
    to: Annotated[Sequence[str], Input("The only recipients allowed. The default is anyone.", "TO")] = ()
    once: Annotated[bool, Input("Allow one message.")] = False
    key: Annotated[Path | None, Input("Grant to this public key instead of a new one.", "FILE")] = None

    def run(self, session: Session) -> Answer[Delegate]:
        if (length := clock.duration(self.ttl, "m")) < 1:
            raise Refused("A grant lasts at least a second.", "Give a time like 30m or 2h.")
        session.hub.sync()
        team, address = session.team, _address(session, self.task)
        if addresses.team_of(address) != team:
            raise Refused(f"Only {addresses.team_of(address)} can grant {address}.", "Give just the task's name.")
        cards.require_approved(session, team)
        names = addresses.parse_all(self.to)
        if self.to and not names:
            raise Refused(
                "The list of recipients names nobody.", "Leave it out to allow any recipient. Is a variable unset?"
            )
        members = [member for name in names for member in directory.expand(session.index, team, name) or [name]]
        recipients = tuple(dict.fromkeys(directory.existing(session.index, member) for member in members))
        here = session.environment
        public = (keystore.load(here, self.key) if self.key else keystore.generate(here, address)).public
        if KeyHistory(session.index).standing(team, public) != KeyStanding.UNKNOWN:
            raise Refused(f"That is a key of {team} itself, which no grant could limit.", "Leave the key out.")
        if self.once and (first := delegation.first_use(session.index, address, public)):
            raise Refused(f"That key has had its single use, on {first.id}.", "Use a new key.")
        new = Grant(address.partition("~")[2], public, clock.stamp(time.time() + length), recipients, self.once)

        def change(card: Fields) -> Fields:
            return _with_grants(card, [*(old for old in ownership.grants(card) if old.task != new.task), new])

        cards.decide(session, team, f"Grant: {address} until {new.expires}", change, (address,))
        made = _delegate(session, team, new)
        key_file = f"a copy of {made.file}" if made.file else "its private key"
        usage = f"It acts with --as {made.address}. In a sandbox, also set {keystore.KEY_VARIABLE} to {key_file}"
        return Answer(made, made._asdict(), f"{made.describe()}\n{usage}")


class ListDelegates(Action[list[Delegate]], command="delegate list"):
    """Show your team's grants."""

    def run(self, session: Session) -> Answer[list[Delegate]]:
        session.hub.sync()
        found = [
            _delegate(session, session.team, grant)
            for grant in ownership.grants(directory.card_of(session.index, session.team))
        ]
        text = "\n".join(delegate.describe() for delegate in found) or f"{session.team} has no delegates."
        return Answer(found, {"delegates": [delegate._asdict() for delegate in found]}, text)


class RevokeDelegate(Action[Delegate], command="delegate revoke"):
    """End a grant now. Mail that has arrived stays verified. A hub owner may name any team~task."""

    task: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[Delegate]:
        session.hub.sync()
        address = _address(session, self.task)
        team = addresses.team_of(address)
        if not (ended := delegation.grant_of(KeyHistory(session.index), address)):
            raise Refused(f"{address} has no grant.", "See " + do("delegate list") + ".", code="not_found")

        def change(card: Fields) -> Fields:
            return _with_grants(card, [old for old in ownership.grants(card) if old.task != ended.task])

        cards.decide(session, team, f"Revoke: the grant to {address}", change)
        revoked = _delegate(session, team, ended)._replace(status="revoked")
        return Answer(revoked, revoked._asdict(), f"{address} revoked")
