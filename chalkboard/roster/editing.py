"""Changing my part of the roster. All of it lives on my team's card, so it is signed and nobody else can alter it."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import addresses, clock
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.hints import do
from chalkboard.base.text import count
from chalkboard.format import documents
from chalkboard.format.documents import Fields
from chalkboard.mail.draft import require_few
from chalkboard.reservations import releasing
from chalkboard.roster import cards, name_generator
from chalkboard.rules import directory
from chalkboard.session import Session, bindings

_TEXT_CHARACTERS = 500


class Changed(NamedTuple):
    name: str  # the address, alias or group that it concerns
    summary: str
    delay: TryLater | None

    def as_json(self) -> dict[str, object]:
        status = {"status": "queued", "reason": str(self.delay)} if self.delay else {"status": "done"}
        return {"name": self.name, "summary": self.summary, **status}

    def describe(self) -> str:
        return f"queued, for any later command to deliver: {self.summary}\n{self.delay}" if self.delay else self.summary


def _line(name: str, text: str) -> str:
    if len(text) > _TEXT_CHARACTERS:
        raise Refused(
            f"The {name} is over the limit of {_TEXT_CHARACTERS} characters.", "Shorten it.", code="too_large"
        )
    return " ".join(text.encode(errors="replace").decode().split())


def merged(fields: Fields, changes: Fields) -> Fields:
    """An empty value removes its key."""
    return {key: value for key, value in (fields | changes).items() if value or key not in changes}


def _change_entry(session: Session, address: str, subject: str, changes: Fields) -> TryLater | None:
    def change(card: Fields) -> Fields:
        if not (label := address.partition("#")[2]):
            return merged(card, changes)
        labels = directory.mapping(card, "labels")
        return card | {"labels": labels | {label: merged(directory.mapping(labels, label), changes)}}

    return cards.update(session, subject, change, (address,))


def describe(session: Session, **profile: str | None) -> Changed:
    """Set `description`, `program`, `model` or `task`; None keeps one and "" clears it. Records where I work, too."""
    me = session.look().team
    changes = {key: _line(key, value) for key, value in profile.items() if value is not None}
    subject = f"Card: {me}: {changes.get('task') or ', '.join(changes)}"
    return Changed(
        me, f"updated the card of {me}", _change_entry(session, me, subject, changes | session.workspace.context())
    )


def _plain_name(typed: str) -> str:
    name = addresses.parse(typed)
    if name in addresses.RESERVED or name != addresses.team_of(name):
        raise Refused(f"{name} is reserved, or holds # or ~.", "Choose another name.", code="bad_address")
    return name


def _taken(name: str, what: str) -> Refused:
    return Refused(f"{name} is already {what}.", "Choose another name.", code="name_taken")


def _require_no_address(session: Session, name: str) -> None:
    if (address := directory.canonical(session.index, name)) != name:
        raise _taken(name, f"an alias of {address}")
    if directory.exists(session.index, name):
        raise _taken(name, "an inbox on this hub")


def set_alias(session: Session, typed: str, *, remove: bool = False) -> Changed:
    """Mail to an alias reaches my team, and a workspace configured with it acts as my team."""
    session.look()
    name, team = _plain_name(typed), session.team

    def change(card: Fields) -> Fields:
        listed = documents.strings(card.get("aliases"))
        if remove and name not in listed:
            raise Refused(f"{name} is not an alias of {team}.", ("See " + do("who") + "."), code="not_found")
        if not remove and name not in directory.aliases(session.index, team):
            _require_no_address(session, name)
            if directory.group(session.index, name):
                raise _taken(name, "a group")
        others = [alias for alias in listed if alias != name]
        return merged(card, {"aliases": others if remove else sorted([*others, name])})

    summary = f"{name} is {'no longer ' * remove}an alias of {team}"
    return Changed(name, summary, cards.update(session, f"Alias: {summary}", change))


def set_group(session: Session, typed: str, members: Sequence[str] | None) -> Changed:
    """Define a group, or with no `members` remove it. Only the team that defined it may change it."""
    session.look()
    index, name = session.index, _plain_name(typed)
    given = [addresses.parse(member) for item in members or () for member in addresses.split(item)]
    require_few(len(given))
    listed = list(dict.fromkeys(directory.resolve(index, member) for member in given))
    if members is not None and not listed:
        raise Refused("A group needs members.", "Name one or more, like backend,frontend.")

    def change(card: Fields) -> Fields:
        existing, mine = directory.group(index, name), directory.mapping(card, "groups")
        if existing and existing.owner != session.team and not directory.retirement(index, existing.owner):
            hint = "Ask that team to change it, or choose another name."
            raise Refused(f"The group {name} belongs to {existing.owner}.", hint, code="name_taken")
        if listed:
            _require_no_address(session, name)
        elif name not in mine:
            raise Refused(f"{session.team} has no group {name}.", ("See " + do("who") + "."), code="not_found")
        return merged(card, {"groups": merged(mine, {name: listed})})

    summary = f"{name} has {count(len(listed), 'member')}" if listed else f"{name} is no longer a group"
    return Changed(name, summary, cards.update(session, f"Group: {session.team}: {summary}", change))


def unused_name(session: Session) -> str:
    """A memorable name that is no team's, label's, alias's or group's at the last sync."""
    taken = [*directory.known(session.index), *directory.names(session.index)]
    return name_generator.generate({part for name in taken for part in name.split("#")})


def _label(session: Session, typed: str) -> str:
    address = addresses.parse(typed if "#" in addresses.fold(typed) else f"{session.team}#{typed.strip()}")
    address = directory.canonical(session.index, address)
    if addresses.team_of(address) != session.team:
        raise Refused(f"{address} is not a label of {session.team}.", "A team manages only its own labels.")
    return address


def create_label(session: Session, typed: str | None = None, description: str | None = None) -> Changed:
    """Open an inbox for one agent in my team, under a generated name if none is given; or reopen an archived one."""
    session.look()
    address = _label(session, unused_name(session) if typed is None else typed)
    changes = {"retired": None} | ({"description": _line("description", description)} if description else {})
    delay = _change_entry(session, address, f"Label: {address}", changes)
    return Changed(
        address, (session.say(f"{address} has an inbox. To be it here: " + do("roster bind", address))), delay
    )


def archive_label(session: Session, typed: str, reason: str = "") -> Changed:
    session.look()
    address = _label(session, typed)
    if not directory.exists(session.index, address):
        hint = "See " + do("roster label list") + "."
        raise Refused(f"There is no label {address}.", hint, code="not_found")
    return retire(session.acting_as(address), reason)


def retire(session: Session, reason: str = "") -> Changed:
    """Refuse further mail to me, and release my leases. A team's labels retire with it. History stays."""
    me, reason = session.look().team, _line("reason", reason)
    before = directory.retirement(session.index, me)
    retired = merged({}, {"date": before.get("date") or clock.stamp(), "reason": reason or before.get("reason")})
    delay = _change_entry(session, me, f"Retire: {me}{': ' * bool(reason)}{reason}", {"retired": retired})
    leaving = [me, *(name for name in directory.known(session.index) if name.startswith(f"{me}#"))]
    released = [releasing.release_everywhere(session.acting_as(name)) for name in leaving]
    summary = f"{me} has retired, and mail to it is refused"
    if leases := sum(len(release.leases) for release in released):
        summary += f"; released {count(leases, 'lease')}"
    if unread := sum(session.index.copies.backlog(name).unread for name in leaving):
        summary += f"; {count(unread, 'message')} left unread"
    return Changed(me, summary, next(filter(None, [delay, *(release.delay for release in released)]), None))


def come_back(session: Session) -> Changed:
    me = session.look().team
    if me != session.team and directory.retirement(session.index, session.team):
        directory.require_active(session.index, me)
    return Changed(me, f"{me} takes mail again", _change_entry(session, me, f"Return: {me}", {"retired": None}))


def bind(session: Session, anchor: bindings.Anchor, typed: str) -> str:
    """Act as an address in that session or pane. It must have an inbox, so that a typo cannot hide mail."""
    session.hub.try_sync()
    address = directory.canonical(session.index, addresses.parse(typed))
    if not directory.exists(session.index, address):
        near = "".join(
            f"Did you mean {name}? " for name in addresses.nearest(address, directory.active(session.index))[:1]
        )
        create = do("roster label create", address) if "#" in address else do("init", team=address)
        raise Refused(f"There is no inbox named {address}.", f"{near}To open it: " + create, code="unknown_identity")
    bindings.bind(session.environment, session.hub.location, anchor, address)
    return address
