"""Choose who may write to your team, or ask another team for leave to write."""

from typing import Annotated, NamedTuple

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.base import Refused, TryLater, addresses, do
from chalkboard.format import EventFile, EventKind, Fields, documents
from chalkboard.mail import receipts
from chalkboard.operations.write import WritePayload
from chalkboard.roster import cards
from chalkboard.roster.editing import Changed, merged
from chalkboard.rules import directory, mail_state
from chalkboard.session import Session, View, signing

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
    listed = documents.mapping(card, "contacts").items()
    return {team: state for team, state in listed if addresses.is_address(team) and state in (ACCEPTED, BLOCKED)}


def _askers(session: Session, team: str) -> list[str]:
    asked = mail_state.genuine_events(session.index, team, EventKind.CONTACT_REQUEST)
    return list(dict.fromkeys(event.actor for event in asked if addresses.is_address(event.actor)))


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


class RestrictContact(Action[Changed], command="roster contact restrict", sandboxed=Sandboxed.QUEUES):
    """Take mail only from teams that you accept or have written to."""

    def run(self, session: Session) -> Answer[Changed]:
        return answer(restrict(session, True))


class OpenContact(Action[Changed], command="roster contact open", sandboxed=Sandboxed.QUEUES):
    """Take mail from any team that is not blocked. This is the default."""

    def run(self, session: Session) -> Answer[Changed]:
        return answer(restrict(session, False))


class RequestContact(Action[Changed], command="roster contact request", sandboxed=Sandboxed.QUEUES):
    """Ask TEAM to accept your mail."""

    team: Annotated[str, argument()]
    note: Annotated[str | None, Input("Why you want to write.", "TEXT")] = None

    def run(self, session: Session) -> Answer[Changed]:
        team, me = _other_team(session, self.team), session.address
        try:
            directory.admit(session.index, me, team)
            return answer(Changed(team, f"{team} already takes mail from you", None))
        except Refused as refusal:
            if (
                refusal.code != "no_contact"
                or _decisions(directory.card_of(session.index, team)).get(session.team) == BLOCKED
            ):
                raise
        if me in _askers(session, team):
            return answer(Changed(team, f"you have already asked {team}, and it has not answered", None))
        event = signing.event(
            session, EventKind.CONTACT_REQUEST, team, recipient=team, note=receipts.checked_note(self.note)
        )
        delay = _tell(session, f"Contact: {me} asks to write to {team}", [event])
        return answer(
            Changed(team, session.say(f"asked {team}; " + do("mail check") + " will say when it accepts"), delay)
        )


class AcceptContact(Action[Changed], command="roster contact accept", sandboxed=Sandboxed.QUEUES):
    """Let TEAM write to you."""

    team: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[Changed]:
        return answer(decide(session, self.team, ACCEPTED))


class BlockContact(Action[Changed], command="roster contact block", sandboxed=Sandboxed.QUEUES):
    """Refuse mail and requests from TEAM, until you accept it."""

    team: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[Changed]:
        return answer(decide(session, self.team, BLOCKED))


class ListContacts(Action[Contacts], command="roster contact list", sandboxed=Sandboxed.ASKS):
    """Show who is accepted, blocked or asking."""

    def run(self, session: Session) -> Answer[Contacts]:
        view = session.look()
        card = directory.card_of(session.index, session.team)
        asking = {addresses.team_of(asker): REQUESTED for asker in _askers(session, session.team)}
        found = Contacts(view, card.get("contact") == "approved", dict(sorted((asking | _decisions(card)).items())))
        return answer(found, found.view.offline)
