from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer
from chalkboard.roster import sightings
from chalkboard.roster.listing import Roster, member
from chalkboard.rules import directory
from chalkboard.session import Session


class ListRoster(Action[Roster], command="who", sandboxed=Sandboxed.ASKS):
    """List who can be written to, what they are doing, and how much they have unread."""

    everyone: Annotated[bool, Input("Include retired addresses and delegates.", flag="--all")] = False
    max_age: float | None = 0

    def run(self, session: Session) -> Answer[Roster]:
        view, index = session.look(self.max_age), session.index
        listed = directory.known(index) if self.everyone else directory.active(index)
        seen = sightings.of_all(session, listed, ask_doorbell=self.max_age is not None)
        members = [member(index, name).with_presence(seen[name]) for name in listed]
        roster = Roster(view, members, {name: group.members for name, group in directory.groups(index).items()})
        return answer(roster, roster.view.offline)
