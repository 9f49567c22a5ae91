from pathlib import Path
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base.hints import theirs
from chalkboard.session import Session
from chalkboard.upkeep import joining
from chalkboard.upkeep.joining import Joined


class Join(Action[Joined], command="init", sandboxed=Sandboxed.RUNS):
    """Join a hub, or set one up in a repository that has no inboxes.

    Without --hub, and with none configured, the hub is embedded on this machine. Writes core/CONFIG.json and keeps its
    other keys. It is safe to run again.
    """

    team: Annotated[str | None, Input("The name that others write to.", "NAME")] = None
    description: Annotated[str | None, Input("What this team does, for its card.", "TEXT")] = None
    key: Annotated[Path | None, Input("Sign with this SSH key instead of a new one.", "FILE")] = None

    def run(self, session: Session) -> Answer[Joined]:
        joined = joining.join(session, self.team, self.description, self.key)
        session.remark(*joined.remarks)
        steps = theirs("mail check") + ", or " + theirs("mail send", help=True)  # the config now says who and where
        text = f"{joined.status}: {joined.team} on {joined.hub}\nConfig: {joined.config}\nNext: {session.say(steps)}"
        return Answer(joined, joined._asdict(), text)
