"""From the names that people type to inboxes."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import Refused, addresses, clock, do, mention, one_line, tip
from chalkboard.format import Fields, documents, layout
from chalkboard.format.documents import mapping
from chalkboard.index import Index
from chalkboard.rules import ownership
from chalkboard.rules.key_history import KeyHistory


def known(index: Index) -> list[str]:
    keyed = set(KeyHistory(index).claimed_teams()).difference(ownership.OFFICES)
    return [address for address in sorted(keyed.union(index.inboxes())) if addresses.is_address(address)]


def entry(index: Index, address: str) -> Fields:
    """What its team's card says about `address`. A label has an entry of its own there."""
    card = card_of(index, addresses.team_of(address))
    if "#" in address:
        return mapping(mapping(card, "labels"), address.partition("#")[2])
    return {} if "~" in address else card


def _claimants(index: Index, key: str, name: str) -> list[str]:
    """The teams whose cards list `name` under `key`, the first to have done so first."""
    found = []
    for team in index.teams_that_listed(key, name):
        card = card_of(index, team)
        if addresses.is_address(team) and name in (mapping(card, key) or documents.strings(card.get(key))):
            found.append(team)
    return found


def canonical(index: Index, address: str) -> str:
    """The address whose inbox `address` stands for. An alias never takes mail from an address that exists."""
    team = addresses.team_of(address)
    if team in addresses.RESERVED or exists(index, team):
        return address
    return next(iter(_claimants(index, "aliases", team)), team) + address[len(team) :]


def retirement(index: Index, address: str) -> Fields:
    """The `date` and `reason` with which `address` or its team was retired; empty if it is active."""
    team = addresses.team_of(address)
    if not index.has_listed(layout.card_path(team), "retired"):
        return {}
    own = mapping(entry(index, address), "retired")
    return own if own or team == address else mapping(entry(index, team), "retired")


def active(index: Index) -> list[str]:
    """The teams and labels that take mail."""
    listed = (name for name in known(index) if "~" not in name and addresses.team_of(name) not in addresses.RESERVED)
    return [address for address in listed if not retirement(index, address)]


def last_active(index: Index, address: str) -> int | None:
    """There are no heartbeats. First-generation clients commit under a person's name, so their mail counts as well."""
    return max(index.last_commit_time(address), index.copies.last_time(address)) or None


def idle_since(index: Index, address: str, before: float) -> float | None:
    """Since when `address` has been silent, if that is earlier than `before`."""
    if index.last_commit_time(address) >= before:
        return None
    since: float | None = last_active(index, address)
    if since is None and (oldest := index.copies.backlog(address).oldest):
        since = clock.seconds(oldest)
    return since if since is not None and since < before else None


class Group(NamedTuple):
    owner: str  # the team whose card defines it
    members: list[str]


def group(index: Index, name: str) -> Group | None:
    """A group outlives its owner's retirement, until another team defines it."""
    if name in addresses.RESERVED or exists(index, canonical(index, name)):
        return None
    owner = min(_claimants(index, "groups", name), key=lambda team: bool(retirement(index, team)), default=None)
    if not owner:
        return None
    listed = documents.strings(mapping(card_of(index, owner), "groups").get(name))
    members = dict.fromkeys((canonical(index, member) for member in listed if addresses.is_address(member)), True)
    # An agent's own word comes before the list of the group's owner.
    for team in _claimants(index, "memberships", name):
        for member, joined in mapping(mapping(card_of(index, team), "memberships"), name).items():
            if addresses.is_address(member) and addresses.team_of(member) == team:
                members[member] = documents.flag(joined)
    return Group(owner, [member for member, joined in members.items() if joined])


def groups(index: Index) -> dict[str, Group]:
    listed = {name for team in teams_with_cards(index) for name in mapping(card_of(index, team), "groups")}
    return {name: found for name in sorted(listed) if addresses.is_address(name) and (found := group(index, name))}


def aliases(index: Index, team: str) -> list[str]:
    listed = documents.strings(card_of(index, team).get("aliases"))
    return [name for name in listed if addresses.is_address(name) and name != team and canonical(index, name) == team]


def names(index: Index) -> dict[str, str]:
    """Every name that mail may be sent to, with the address or group that it stands for."""
    live = active(index)
    found = {name: name for name in (*live, *groups(index), addresses.EVERYONE, addresses.HUMAN)}
    return found | {alias: team for team in live for alias in aliases(index, team)}


def exists(index: Index, address: str) -> bool:
    """A name belongs to its signed card, even if someone has deleted its folder."""
    if address == addresses.HUMAN or index.inbox_folder(address) is not None:
        return True
    return address not in ownership.OFFICES and KeyHistory(index).is_claimed(address)


def resolve(index: Index, name: str, *, create: bool = False) -> str:
    """The inbox for a recipient. Raises Refused with the code `unknown_recipient`."""
    address = canonical(index, name)
    if address in (addresses.POSTMASTER, addresses.EVERYONE):
        raise Refused(f"Nobody reads mail to {address}.", "Write to human to reach a person.", code="bad_address")
    if create or exists(index, address):
        return address
    listed = [other for other in names(index) if other not in addresses.RESERVED]
    if near := addresses.nearest(name, listed):
        advice = f"Did you mean {' or '.join(near)}?"
    else:
        advice = f"It has: {one_line(', '.join(listed), 300)}." if listed else "Nobody has joined it yet."
    raise Refused(
        f"There is no inbox named {mention(name, 130)} on this hub.",
        advice + tip("create", " To open a new inbox on purpose, add {}."),
        code="unknown_recipient",
        details={"suggestions": near},
    )


def seen(index: Index, typed: str) -> str:
    """An address given as a filter. A mistyped one is refused, because an empty result would look like an answer."""
    name = canonical(index, addresses.parse(typed))
    if name == addresses.POSTMASTER or exists(index, name) or index.has_seen(name):
        return name
    near = addresses.nearest(name, known(index))
    advice = f"Did you mean {' or '.join(near)}?" if near else (do("who") + " lists the addresses.")
    raise Refused(f"This hub knows no {name}.", advice, code="not_found", details={"suggestions": near})


def expand(index: Index, sender: str, name: str) -> Sequence[str] | None:
    """The members of the group `name`, less the sender and those who take no mail from it; None if it is no group."""
    if name == addresses.EVERYONE:
        members = active(index)
    elif found := group(index, name):
        members = [member for member in found.members if exists(index, member)]
    else:
        return None
    return [member for member in members if member != sender and not _obstacle(index, sender, member)]


def _retired(index: Index, address: str) -> str | None:
    if not (retired := retirement(index, address)):
        return None
    reason = one_line(str(retired.get("reason") or ""), 200)
    return f"{address} has retired" + (f", saying {reason!r}." if reason else ".")


def _obstacle(index: Index, sender: str, recipient: str) -> Refused | None:
    if sender == addresses.POSTMASTER:
        return None
    if cause := _retired(index, recipient):
        return Refused(cause, do("who") + " lists who takes mail.", code="retired")
    team, theirs = addresses.team_of(sender), addresses.team_of(recipient)
    if team in (theirs, addresses.HUMAN):
        return None
    card = card_of(index, theirs)
    standing = mapping(card, "contacts").get(team)
    if standing == "blocked":
        return Refused(f"{theirs} takes no mail from {team}.", "Write to human if that is wrong.", code="no_contact")
    if standing == "accepted" or card.get("contact") != "approved":
        return None
    # Whoever starts a conversation can be answered.
    if index.copies.has_written(recipient, sender):
        return None
    ask = do("roster contact request", theirs, note="WHY")
    return Refused(f"{theirs} takes mail only from teams that it has accepted.", "Ask it: " + ask, code="no_contact")


def admit(index: Index, sender: str, recipient: str) -> None:
    """Raise Refused if `recipient` takes no mail from `sender`. Runs when mail is accepted, and again at the tip."""
    if obstacle := _obstacle(index, sender, recipient):
        raise obstacle


def why_inactive(index: Index, address: str) -> Refused | None:
    """What to tell someone who acts as a retired address."""
    if not (cause := _retired(index, address)):
        return None
    who = addresses.team_of(address) if retirement(index, addresses.team_of(address)) else address
    undo = do("retire", undo=True, address=who)
    return Refused(f"{cause} Nobody can write to it.", "To come back: " + undo, code="retired")


def require_active(index: Index, sender: str) -> None:
    if refusal := why_inactive(index, sender):
        raise refusal


def require_distinct(index: Index, address: str) -> None:
    """Refuse an identity that has no inbox while a similar name does: its mail is most likely waiting there."""
    team = addresses.team_of(address)
    if team in addresses.RESERVED or exists(index, address) or exists(index, canonical(index, team)):
        return
    if similar := addresses.lookalikes(team, [name for name in known(index) if name == addresses.team_of(name)]):
        be, join = do("init", team=similar[0]), do("init", team=team)
        raise Refused(
            f"You are acting as {team}, but this hub has no such inbox. Did you mean {' or '.join(similar)}?",
            "Run " + be + " to be that team, or " + join + " to join as a new one.",
            code="unknown_identity",
            details={"suggestions": similar},
        )


def teams_with_cards(index: Index) -> list[str]:
    on_hub = {layout.team_of_card(document.path) for document in index.documents("teams")}
    return sorted(on_hub.union(KeyHistory(index).claimed_teams()).difference(ownership.OFFICES))


def card_of(index: Index, team: str) -> Fields:
    """The card that counts; empty if the team has none."""
    history = KeyHistory(index)
    return history.card(team) if history.is_claimed(team) or index.blob_at(layout.card_path(team)) else {}


def existing(index: Index, name: str) -> str:
    """Like `resolve`, for a command that cannot open an inbox."""
    try:
        return resolve(index, name)
    except Refused as refusal:
        near = addresses.suggestion(refusal.details.get("suggestions", ()))
        hint = f"{near} See ".lstrip() + do("who") + "."
        raise Refused(refusal.cause, hint, code=refusal.code, details=refusal.details) from None
