"""Naming another hub, and joining it under my address."""

import re
from itertools import count
from typing import NamedTuple

from chalkboard.base import Refused, TryLater, addresses, do, one_line
from chalkboard.delivery import moving
from chalkboard.delivery.hub import Hub
from chalkboard.format.invitation import Invitation
from chalkboard.git.location import Location
from chalkboard.roster import cards, invitations
from chalkboard.rules import directory, rival_claims
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session, hub_list, new_address, signing
from chalkboard.session.hub_list import HOME, NamedHub
from chalkboard.session.workspace import Workspace


class AddedHub(NamedTuple):
    hub: NamedHub
    delay: TryLater | None  # why my card is only queued


def may_join(address: str) -> bool:
    return addresses.team_of(address) not in addresses.RESERVED and "~" not in address


def checked_name(typed: str) -> str:
    name = typed.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name) or name == HOME:
        hint = f"Give up to 32 letters, digits, - and _, other than {HOME}, as in " + do("hub add", "oss", "URL") + "."
        raise Refused(f"{one_line(typed.rpartition('@')[2], 40)!r} cannot be a hub's name.", hint, code="bad_hub")
    return name


def free_name(workspace: Workspace, location: Location) -> str:
    """For a hub that was given without one."""
    stem = location.key.rpartition("-")[0].removesuffix("-git")
    names = (stem + f"-{number}" * (number > 1) for number in count(1))
    return next(name for name in names if name not in (HOME, *(each.name for each in workspace.named_hubs)))


def _require_room(workspace: Workspace, name: str, location: Location) -> None:
    if not workspace.home:
        hint = "Run " + do("init", team="NAME") + " first."
        raise Refused("This workspace has no hub of its own to add another to.", hint, code="no_hub")
    for other in (NamedHub(HOME, workspace.home), *workspace.named_hubs):
        if other.location.identity == location.identity and other.name != name:
            whose = "this workspace's own hub" if other.name == HOME else f"named {other.name}"
            raise Refused(f"{location.name} is already {whose}.", "See " + do("hub list") + ".", code="bad_hub")


def _require_mine(session: Session, name: str) -> None:
    """Two agents on one address would read each other's mail."""
    index, address = session.index, session.chosen_address
    history, team = KeyHistory(index), addresses.team_of(address)
    if directory.canonical(index, address) != address or directory.group(index, address):
        raise Refused(f"{address} is an alias or a group on {name}.", "Act under another name.", code="bad_address")
    if history.is_claimed(team) and not signing.approved_key(session, history, team):
        raise Refused(
            f"{team} is a team of another machine on {name}, and you would read its mail.",
            "If that team is yours, run " + do("hub add", name, session.hub.location.name, mine=True) + ".",
            code="bad_address",
        )


def add(
    asker: Session,
    name: str,
    location: Location,
    invitation: Invitation | None = None,
    share_repository: bool | None = None,
    *,
    is_mine: bool = False,
) -> AddedHub:
    """It is safe to run again. Nothing is noted unless the hub has answered."""
    workspace, address = asker.workspace, asker.chosen_address
    _require_room(workspace, name, location)
    if not may_join(address):
        raise Refused(f"{address} cannot join a hub.", "Act as a team.", code="bad_address")
    before = next((each for each in workspace.named_hubs if each.name == name), NamedHub(name, location))
    shares = before.share_repository if share_repository is None else share_repository
    added = before._replace(location=location, share_repository=shares)
    there = Session(workspace._replace(named_hubs=(added,)).at(name), asker.door)
    if invitation:
        there.warn(*invitations.fetch(there.hub, invitation))
    else:
        there.hub.sync()
    if before.location.key != location.key:
        if not moving.is_same_hub(old := Hub(before.location, asker.environment), there.hub):
            hint = "Choose another name, or first run " + do("hub remove", name) + "."
            raise Refused(f"{name} is the name of {before.location.name}.", hint, code="bad_hub")
        new_address.carry(old, there.hub)
    if invitation:
        invitations.accept(there, invitation)
    if disputes := KeyHistory(there.index).disputes:
        there.warn(f"{rival_claims.describe(disputes)} " + rival_claims.CURE)
    if not (is_mine or address in before.joined):
        _require_mine(there, name)
    delay, remarks = cards.join(there)
    there.remark(*remarks)
    with hub_list.editing(workspace.hub_list_path) as hubs:
        joined = dict.fromkeys([*hubs.get(name, before).joined, address])
        hubs[name] = added = added._replace(joined=[*joined])
    return AddedHub(added, delay)
