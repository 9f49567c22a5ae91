from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base.errors import ChalkboardError
from chalkboard.base.hints import do
from chalkboard.base.text import count, first_few
from chalkboard.mail import mailbox
from chalkboard.reservations import guard, landing
from chalkboard.reservations.landing import Pushed
from chalkboard.rules.leases import spell
from chalkboard.session import Session


class PushWork(Action[Pushed], command="push", sandboxed=Sandboxed.RUNS):
    """Commit your changes to tracked files, push the current branch, and report new mail.

    Files that someone else has reserved stop it. It never pushes the default branch and never forces; if it fails, run
    it again.
    """

    message: Annotated[str, argument()]
    branch: Annotated[str | None, Input("Put the work on a new branch of this name.", "NAME")] = None

    def run(self, session: Session) -> Answer[Pushed]:
        landed = landing.land(session, self.message, self.branch)
        unread, mail = _mail(session) if session.workspace.location and session.workspace.address else (None, "")
        done = "Committed and pushed" if landed.committed else "Nothing new to commit. Pushed"
        lines = [f"{done} {landed.commit[:10]} to {landed.remote}/{landed.branch}."]
        if landed.untracked:
            lines.append(f"Left out, as untracked: {first_few([*map(spell, landed.untracked)], 10, ' ')}")
        return Answer(landed, landed._asdict() | {"unread": unread}, "\n".join(filter(None, [*lines, mail])))


def _mail(session: Session) -> tuple[int | None, str]:
    """How much is unread, if that can be known, and a line that says so. The work has landed, so nothing here fails."""
    try:
        if offline := session.look(guard.FRESH_SECONDS).offline:
            raise offline
        unread = mailbox.unread_count(session)
    except (ChalkboardError, OSError) as error:
        return None, f"Could not look for mail. {error}"
    return unread, session.say(
        f"{count(unread, 'unread message')}: " + do("mail check") if unread else "No unread mail."
    )
