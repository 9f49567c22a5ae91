from chalkboard.actions import Action, Answer
from chalkboard.base import theirs
from chalkboard.roster import invitations
from chalkboard.session import Session


class Invite(Action[str], command="hub invite"):
    """Print one line with which a new machine joins this hub, and trusts what this machine trusts.

    It holds no secret and gives no access. Pass it on where nobody can alter it, so not through the hub.
    """

    def run(self, session: Session) -> Answer[str]:
        text = invitations.make(session.hub).text()
        session.remark("On the new machine, run " + theirs("init", team="NAME", invitation="TEXT") + " with this line.")
        return Answer(text, {"invitation": text}, text)
