from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import Refused, do, theirs
from chalkboard.format.invitation import parse
from chalkboard.git.location import locate
from chalkboard.roster import other_hubs
from chalkboard.session import Session

_SHARE = "Tell that hub your repository and branch. The default is no."


class AddHub(Action[None], command="hub add", sandboxed=Sandboxed.FAILS):
    """Give another hub a short name, and join it under your address.

    check, resume, status, wait, the daemon, hooks and MCP then cover it too, and --hub NAME chooses it alone. The
    worktrees of a repository share its names, so another agent there needs no URL. It is safe to run again.
    """

    name: Annotated[str, argument("NAME")]
    url: Annotated[str | None, Input(metavar="[URL]", positional=True, local=True)] = None
    invitation: Annotated[str | None, Input("The line from `hub invite`. It names the hub.", "TEXT", local=True)] = None
    share_repository: Annotated[bool | None, Input(_SHARE, local=True)] = None
    mine: Annotated[bool, Input("Your address is there already, from another machine of yours.", local=True)] = False

    def run(self, session: Session) -> Answer[None]:
        name, url, typed = other_hubs.checked_name(self.name), self.url, self.invitation
        invitation = None if typed is None else parse(typed)
        spelling = url if url is not None else invitation.hub if invitation else None
        known = next((each.location for each in session.workspace.named_hubs if each.name == name), None)
        if not (location := known if spelling is None else locate(spelling, session.environment.folder)):
            raise Refused(f"No hub is named {name} yet.", "Run " + do("hub add", name, "URL") + ".", code="bad_hub")
        hub, delay = other_hubs.add(session, name, location, invitation, self.share_repository, is_mine=self.mine)
        if delay:
            session.remark(f"Your card is queued, and any later check publishes it. {delay}")
        status, me = "queued" if delay else "joined", session.chosen_address
        send = theirs("mail send", "TO", "SUBJECT", hub=name, address=session.workspace.shell.address)
        text = f"{status}: {me} on {name} ({location.name})\n"
        text += f"It is {'told' if hub.share_repository else 'not told'} your repository and branch.\n"
        fields = {"name": name, "hub": location.name, "team": me, "status": status}
        text += session.say("To write there: " + send)
        return Answer(None, fields | {"share_repository": hub.share_repository}, text)
