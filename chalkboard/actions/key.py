"""Look after the keys that sign and open mail. `init` makes the first."""

from pathlib import Path
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, answer, argument
from chalkboard.keys import team_keys
from chalkboard.keys.team_keys import ListedKey
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session


class ApproveKey(Action[ListedKey], command="key approve"):
    """Put KEY on TEAM's card, from an approved machine of that team or as a hub owner.

    KEY is the fingerprint that the new machine printed, or a .pub file. Whoever holds it can then act as TEAM, and
    anyone who can push can ask: take the fingerprint from that machine, not from mail.
    """

    team: Annotated[str, argument()]
    key: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[ListedKey]:
        return answer(team_keys.approve(session, self.team, self.key))


class RevokeKey(Action[ListedKey], command="key revoke"):
    """Take KEY off TEAM's card for good, or turn down its request.

    KEY is a fingerprint or a .pub file. What it signed before stays verified; what arrives after is forged.
    """

    team: Annotated[str, argument()]
    key: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[ListedKey]:
        return answer(team_keys.revoke(session, self.team, self.key))


class RotateKey(Action[ListedKey], command="key rotate"):
    """Replace this machine's key and revoke the old one. Old mail stays verified, and can still be opened here."""

    key: Annotated[Path | None, Input("Change to this SSH key instead of a new one.", "FILE")] = None

    def run(self, session: Session) -> Answer[ListedKey]:
        return answer(team_keys.rotate(session, self.key))


class ListKeys(Action[list[ListedKey]], command="key list"):
    """Show the hub's owners, and the keys that are approved, waiting or revoked."""

    team: Annotated[str | None, argument()] = None

    def run(self, session: Session) -> Answer[list[ListedKey]]:
        session.hub.sync()
        found = team_keys.listing(session, self.team and team_keys.team_named(session, self.team))
        owners = list(KeyHistory(session.index).government().owners)
        lines = [f"Owners: {', '.join(owners) or 'none yet'}", *(key.describe() for key in found)]
        return Answer(found, {"owners": owners, "keys": [key.as_json() for key in found]}, "\n".join(lines))


class AskForSealedMail(Action[None], command="key seal"):
    """Ask on your card that all mail to your team be sealed. Senders then need the `seal` extra."""

    wanted: Annotated[bool, argument("on|off")]

    def run(self, session: Session) -> Answer[None]:
        team_keys.ask_for_sealed_mail(session, self.wanted)
        how = "is sealed from now on" if self.wanted else "is sealed only when its sender chooses"
        return Answer(None, {"team": session.team, "sealed": self.wanted}, f"Mail to {session.team} {how}.")
