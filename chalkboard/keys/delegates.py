"""Making, listing and revoking the grants that `delegation` enforces."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import addresses, clock
from chalkboard.base.errors import Refused
from chalkboard.base.hints import do
from chalkboard.base.text import one_line
from chalkboard.format import sshsig
from chalkboard.format.documents import Fields
from chalkboard.keys.team_keys import existing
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


def listing(session: Session) -> list[Delegate]:
    return [
        _delegate(session, session.team, grant)
        for grant in ownership.grants(directory.card_of(session.index, session.team))
    ]


def _address(session: Session, typed: str) -> str:
    return addresses.parse(typed if "~" in typed else f"{session.team}~{typed}")


def _with_grants(card: Fields, grants: list[Grant]) -> Fields:
    """Expired grants leave the card. History keeps them for the mail that they covered."""
    live = [grant._asdict() for grant in grants if grant.expires >= clock.stamp()]
    return {key: value for key, value in card.items() if key != "delegates"} | ({"delegates": live} if live else {})


def grant(
    session: Session, task: str, ttl: str, to: Sequence[str] = (), *, once: bool = False, key: Path | None = None
) -> Delegate:
    """Let `team~task` send mail for `ttl`. It replaces any grant of that name. Without `key`, one is made here."""
    if (length := clock.duration(ttl, "m")) < 1:
        raise Refused("A grant lasts at least a second.", "Give a time like 30m or 2h.")
    session.hub.sync()
    team, address = session.team, _address(session, task)
    if addresses.team_of(address) != team:
        raise Refused(f"Only {addresses.team_of(address)} can grant {address}.", "Give just the task's name.")
    cards.require_approved(session, team)
    names = [addresses.parse(name) for item in to for name in addresses.split(item)]
    if to and not names:
        raise Refused(
            "The list of recipients names nobody.", "Leave it out to allow any recipient. Is a variable unset?"
        )
    members = [member for name in names for member in directory.expand(session.index, team, name) or [name]]
    recipients = tuple(dict.fromkeys(existing(session, member) for member in members))
    public = (
        keystore.load(session.environment, key).public
        if key
        else keystore.generate(session.environment, address).public
    )
    if KeyHistory(session.index).standing(team, public) != KeyStanding.UNKNOWN:
        raise Refused(f"That is a key of {team} itself, which no grant could limit.", "Leave the key out.")
    if once and (first := delegation.first_use(session.index, address, public)):
        raise Refused(f"That key has had its single use, on {first.id}.", "Use a new key.")
    new = Grant(address.partition("~")[2], public, clock.stamp(time.time() + length), recipients, once)

    def change(card: Fields) -> Fields:
        return _with_grants(card, [*(old for old in ownership.grants(card) if old.task != new.task), new])

    cards.decide(session, team, f"Grant: {address} until {new.expires}", change, (address,))
    return _delegate(session, team, new)


def revoke(session: Session, task: str) -> Delegate:
    session.hub.sync()
    address = _address(session, task)
    team = addresses.team_of(address)
    if not (ended := delegation.grant_of(KeyHistory(session.index), address)):
        raise Refused(f"{address} has no grant.", ("See " + do("delegate list") + "."), code="not_found")

    def change(card: Fields) -> Fields:
        return _with_grants(card, [old for old in ownership.grants(card) if old.task != ended.task])

    cards.decide(session, team, f"Revoke: the grant to {address}", change)
    return _delegate(session, team, ended)._replace(status="revoked")
