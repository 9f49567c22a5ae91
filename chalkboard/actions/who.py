from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer
from chalkboard.delivery import doorbell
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
        online = None if self.max_age is None else doorbell.online(session.hub)
        members = [member(index, name)._replace(online=None if online is None else name in online) for name in listed]
        roster = Roster(view, members, {name: group.members for name, group in directory.groups(index).items()})
        return answer(roster, roster.view.offline)
