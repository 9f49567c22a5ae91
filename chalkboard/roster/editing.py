"""Changing my part of the roster. All of it lives on my team's card, so it is signed and nobody else can alter it."""

from typing import NamedTuple

from chalkboard.base import Refused, TryLater, addresses, clock, count, do, first_few
from chalkboard.format import Fields, documents
from chalkboard.index import work
from chalkboard.reservations import releasing
from chalkboard.roster import cards, name_generator
from chalkboard.rules import directory, leases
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


def card_text(name: str, text: str) -> str:
    if len(text) > _TEXT_CHARACTERS:
        raise Refused(
            f"The {name} is over the limit of {_TEXT_CHARACTERS} characters.", "Shorten it.", code="too_large"
        )
    return " ".join(text.encode(errors="replace").decode().split())


def merged(fields: Fields, changes: Fields) -> Fields:
    """An empty value removes its key."""
    return {key: value for key, value in (fields | changes).items() if value or key not in changes}


def change_entry(session: Session, address: str, subject: str, changes: Fields) -> TryLater | None:
    def change(card: Fields) -> Fields:
        if not (label := address.partition("#")[2]):
            return merged(card, changes)
        labels = documents.mapping(card, "labels")
        return card | {"labels": labels | {label: merged(documents.mapping(labels, label), changes)}}

    return cards.update(session, subject, change, (address,))


def describe(session: Session, **profile: str | None) -> Changed:
    """Set `description`, `program`, `model` or `task`; None keeps one and "" clears it. Records where I work, too."""
    me = session.look().team
    changes = {key: card_text(key, value) for key, value in profile.items() if value is not None}
    subject = f"Card: {me}: {changes.get('task') or ', '.join(changes)}"
    return Changed(
        me, f"updated the card of {me}", change_entry(session, me, subject, changes | session.workspace.context())
    )


def unused_name(session: Session) -> str:
    """A memorable name that is no team's, label's, alias's or group's at the last sync."""
    taken = [*directory.known(session.index), *directory.names(session.index)]
    return name_generator.generate({part for name in taken for part in name.split("#")})


def retire(session: Session, reason: str = "") -> Changed:
    """Refuse further mail to me, and release my leases. A team's labels retire with it. History stays."""
    me, reason = session.look().team, card_text("reason", reason)
    before = directory.retirement(session.index, me)
    retired = merged({}, {"date": before.get("date") or clock.stamp(), "reason": reason or before.get("reason")})
    delay = change_entry(session, me, f"Retire: {me}{': ' * bool(reason)}{reason}", {"retired": retired})
    leaving = [me, *(name for name in directory.known(session.index) if name.startswith(f"{me}#"))]
    released = [releasing.give_up(session.acting_as(name), leases.held_by(session.index, name)) for name in leaving]
    summary = f"{me} has retired, and mail to it is refused"
    if freed := sum(len(release.leases) for release in released):
        summary += f"; released {count(freed, 'lease')}"
    if held := [row.name for name in leaving for row in work.held_tasks(session.index, name)]:
        summary += f"; {first_few(held, 5)} left for a takeover"
    if unread := sum(session.index.copies.backlog(name).unread for name in leaving):
        summary += f"; {count(unread, 'message')} left unread"
    return Changed(me, summary, next(filter(None, [delay, *(release.delay for release in released)]), None))


def come_back(session: Session) -> Changed:
    me = session.look().team
    if me != session.team and directory.retirement(session.index, session.team):
        directory.require_active(session.index, me)
    return Changed(me, f"{me} takes mail again", change_entry(session, me, f"Return: {me}", {"retired": None}))


def bind(session: Session, anchor: bindings.Anchor, typed: str) -> str:
    """Act as an address in that session or pane. It must have an inbox, so that a typo cannot hide mail."""
    session.hub.try_sync()
    address = directory.canonical(session.index, addresses.parse(typed))
    if not directory.exists(session.index, address):
        near = addresses.suggestion(addresses.nearest(address, directory.active(session.index)))
        create = do("roster label create", address) if "#" in address else do("init", team=address)
        hint = f"{near} To open it: ".lstrip() + create
        raise Refused(f"There is no inbox named {address}.", hint, code="unknown_identity")
    bindings.bind(session.environment, session.hub.location, anchor, address)
    return address
