from typing import Annotated

from chalkboard.actions import Action, Answer, Input, argument
from chalkboard.actions.ask import described
from chalkboard.base import Refused, TryLater, do, quote, theirs
from chalkboard.index import Index
from chalkboard.rules import approvals
from chalkboard.rules.approvals import Approval, Question
from chalkboard.rules.people import People
from chalkboard.session import Session
from chalkboard.tasks import asking


class CheckApproval(Action[Approval | None], command="approved"):
    """Check that a person has approved a commit, as in CI. It needs only to read the hub, and no identity.

    Exits 0 on yes, 1 on no, and 75 if no question about that commit has been answered.
    """

    revision: Annotated[str, argument("[REV]")] = "HEAD"
    question: Annotated[str | None, Input("Count only answers to exactly this.", "TEXT")] = None
    anchor: Annotated[str | None, Input("Trust only the people that `person list` shows under this.", "ID")] = None

    def _look(self, index: Index, commit: str) -> tuple[Question, Approval] | None:
        people = People(index)
        people.require()
        if self.anchor is not None and self.anchor.strip().lower() != people.anchor:
            hint = "Compare it with " + do("person list") + " on a person's machine."
            raise Refused("This hub's people are not those of that anchor.", hint, code="people_replaced")
        return approvals.of_commit(index, commit, None if self.question is None else asking.checked_text(self.question))

    def run(self, session: Session) -> Answer[Approval | None]:
        commit, is_new_clone = asking.commit_id(session, self.revision), not session.hub.folder.exists()
        session.hub.sync()
        found = self._look(session.index, commit)
        if found and found[1] and not is_new_clone:
            found = asking.from_the_hub_itself(session, lambda index: self._look(index, commit))
        if not found:
            hint = "An agent asks with " + theirs("ask", "QUESTION", commit=commit) + "."
            failure = TryLater(f"No person has answered for {commit}.", hint, code="not_approved").worded(session.say)
            return Answer(None, {"id": None, "answer": None, "commit": commit}, str(failure), failure)
        question, approval = found
        fields = approval._asdict() | {"commit": commit, "asker": question.asker, "question": question.text}
        text = f"{question.asker} asked about {commit}:\n{quote(question.text)}\n{described(approval)}"
        return Answer(approval, fields, text, None if approval else Refused(described(approval), code="denied"))
