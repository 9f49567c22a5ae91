from typing import Annotated

from chalkboard.actions import Action, Answer, argument
from chalkboard.base import Refused, count, do, one_line
from chalkboard.delivery.hub import Hub
from chalkboard.session import Session, hub_list


class RemoveHub(Action[None], command="hub remove"):
    """Forget a hub that was added, in all of this repository's worktrees. Your card and mail stay on it."""

    name: Annotated[str, argument("NAME")]

    def run(self, session: Session) -> Answer[None]:
        with hub_list.editing(session.workspace.hub_list_path) as hubs:
            if not (gone := hubs.pop(self.name.strip().lower(), None)):
                cause = f"No added hub is named {one_line(self.name, 40)!r}."
                raise Refused(cause, "See " + do("hub list") + ".", code="not_found")
        url = gone.location.name
        if queued := len(Hub(gone.location, session.environment).outbox.names()):
            session.warn(f"{count(queued, 'operation')} still queued for it. To deliver: " + do("mail flush", hub=url))
        return Answer(None, {"name": gone.name, "hub": url, "queued": queued}, f"removed {gone.name} ({url})")
