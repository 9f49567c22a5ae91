from chalkboard.actions import Action, Answer, Sandboxed
from chalkboard.base import do
from chalkboard.session import Session
from chalkboard.session.hub_list import HOME, NamedHub


class ListHubs(Action[None], command="hub list", sandboxed=Sandboxed.RUNS):
    """List this workspace's hubs by name. Uses no network."""

    def run(self, session: Session) -> Answer[None]:
        workspace, me = session.workspace, session.chosen_address
        home = NamedHub(HOME, workspace.home or workspace.require_hub(), [me], share_repository=True)
        hubs, lines = [], []
        for name, location, joined, shares in (home, *workspace.named_hubs):
            hubs.append({"name": name, "hub": location.name, "joined": me in joined, "share_repository": shares})
            line = f"{name} {location.name}" + ", told your repository and branch" * shares
            lines.append(line if me in joined else session.say(f"{line}. {me} has not joined: " + do("hub add", name)))
        return Answer(None, {"hubs": hubs}, "\n".join(lines))
