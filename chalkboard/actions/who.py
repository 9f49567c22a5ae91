from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer
from chalkboard.roster import listing
from chalkboard.roster.listing import Roster
from chalkboard.session import Session


class ListRoster(Action[Roster], command="who", sandboxed=Sandboxed.ASKS):
    """List who can be written to, what they are doing, and how much they have unread."""

    everyone: Annotated[bool, Input("Include retired addresses and delegates.", flag="--all")] = False
    max_age: float | None = 0

    def run(self, session: Session) -> Answer[Roster]:
        roster = listing.who(session, everyone=self.everyone, max_age=self.max_age)
        return answer(roster, roster.view.offline)
