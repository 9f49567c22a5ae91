"""Restricting who may write to my team. It is manners that clients keep, not access control."""

from typing import NamedTuple

from chalkboard.base import addresses
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.hints import do
from chalkboard.format.changes import EventFile
from chalkboard.format.documents import Fields
from chalkboard.format.layout import EventKind
from chalkboard.mail import receipts
from chalkboard.operations.write import WritePayload
from chalkboard.roster import cards
from chalkboard.roster.editing import Changed, merged
from chalkboard.rules import directory, mail_state
from chalkboard.session import Session, signing
from chalkboard.session.view import View

ACCEPTED, BLOCKED, REQUESTED = "accepted", "blocked", "requested"


class Contacts(NamedTuple):
    view: View
    restricted: bool
    teams: dict[str, str]  # accepted, blocked or requested

    def as_json(self) -> dict[str, object]:
        return self.view.as_json() | {"restricted": self.restricted, "teams": self.teams}

    def describe(self) -> str:
        rule = "Only accepted teams may write." if self.restricted else "Any team that is not blocked may write."
        return "\n".join([self.view.describe(), rule, *(f"{team}: {state}" for team, state in self.teams.items())])


def _decisions(card: Fields) -> dict[str, str]:
    listed = directory.mapping(card, "contacts").items()
    return {team: state for team, state in listed if addresses.is_address(team) and state in (ACCEPTED, BLOCKED)}


def _askers(session: Session, team: str) -> list[str]:
    asked = mail_state.genuine_events(session.index, team, EventKind.CONTACT_REQUEST)
    return list(dict.fromkeys(event.actor for event in asked if addresses.is_address(event.actor)))


def look(session: Session) -> Contacts:
    view = session.look()
    card = directory.card_of(session.index, session.team)
    asking = {addresses.team_of(asker): REQUESTED for asker in _askers(session, session.team)}
    return Contacts(view, card.get("contact") == "approved", dict(sorted((asking | _decisions(card)).items())))


def restrict(session: Session, restricted: bool) -> Changed:
    team = addresses.team_of(session.look().team)
    summary = f"{team} takes mail {'only from teams that it accepts' if restricted else 'from any team not blocked'}"
    changes = {"contact": "approved" if restricted else None}
    return Changed(team, summary, cards.update(session, f"Contact: {summary}", lambda card: merged(card, changes)))


def _other_team(session: Session, typed: str) -> str:
    session.look()
    team = directory.resolve(session.index, addresses.team_of(addresses.parse(typed)))
    if team in (session.team, addresses.HUMAN):
        raise Refused(f"Mail between you and {team} is never restricted.", "Name another team.")
    return team


def _tell(session: Session, subject: str, told: list[EventFile]) -> TryLater | None:
    files = {event.path: event.text for event in told}
    return session.submit(WritePayload(subject=subject, files=files, inboxes=[session.address]))


def request(session: Session, typed: str, note: str | None = None) -> Changed:
    """Ask once. The team's next check shows it, and mine shows its acceptance."""
    team, me = _other_team(session, typed), session.address
    try:
        directory.admit(session.index, me, team)
        return Changed(team, f"{team} already takes mail from you", None)
    except Refused as refusal:
        if (
            refusal.code != "no_contact"
            or _decisions(directory.card_of(session.index, team)).get(session.team) == BLOCKED
        ):
            raise
    if me in _askers(session, team):
        return Changed(team, f"you have already asked {team}, and it has not answered", None)
    event = signing.event(session, EventKind.CONTACT_REQUEST, team, recipient=team, note=receipts.checked_note(note))
    delay = _tell(session, f"Contact: {me} asks to write to {team}", [event])
    return Changed(team, (session.say(f"asked {team}; " + do("mail check") + " will say when it accepts")), delay)


def decide(session: Session, typed: str, state: str) -> Changed:
    """`state` is ACCEPTED or BLOCKED. A block holds even while the card is open to others."""
    team = _other_team(session, typed)
    news = _decisions(directory.card_of(session.index, session.team)).get(team) != state
    summary = f"{session.team} has {state} {team}"
    delay = cards.update(
        session, f"Contact: {summary}", lambda card: card | {"contacts": _decisions(card) | {team: state}}
    )
    askers = [asker for asker in _askers(session, session.team) if addresses.team_of(asker) == team]
    if news and state == ACCEPTED and askers:
        told = [signing.event(session, EventKind.CONTACT_ACCEPTED, team, recipient=asker) for asker in askers]
        delay = _tell(session, f"Contact: {session.team} tells {team} that it may write", told)
    return Changed(team, summary, delay)
