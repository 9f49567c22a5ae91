from typing import Annotated, Self

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.actions import wait as waits
from chalkboard.base import Refused, TryLater, clock, do, quote
from chalkboard.mail import mailbox
from chalkboard.rules import approvals
from chalkboard.rules.approvals import Approval, Question
from chalkboard.session import Session
from chalkboard.tasks import asking
from chalkboard.tasks.waiting import Woken


def described(approval: Approval) -> str:
    said = f"{approval.answer}: {approval.person} {'approved' if approval else 'denied'} {approval.id}"
    return said + (f"\n{quote(approval.note)}" if approval.note else "")


def awaited(session: Session, question: Question, seconds: float) -> Answer[Approval]:
    approval, failure = asking.await_answer(session, question, seconds)
    fields = approval._asdict() | {"commit": question.commit}
    if failure:
        again = "Do not go ahead. " + do("wait", **{"for": question.id}) + " waits longer."
        hint = failure.advice if failure.hint else again
        failure = TryLater(f"{question.id} is not approved. {failure.cause}", hint, code=failure.code)
        return Answer(approval, fields | {"reason": str(failure.worded(session.say))}, str(failure), failure)
    # The mail that came with the answer says no more than this does.
    told = {event.id for event in session.index.events.about(question.id) if event.text("note") == approval.note}
    mail = [copy for copy in mailbox.unread(session) if copy.id in told and copy.in_reply_to == question.id]
    mark = waits.shown(session, Woken(mail, []), is_for_anything=False).mark if mail else None
    denial = Refused(described(approval), code="denied") if approval.answer == approvals.NO else None
    return Answer(approval, fields, described(approval), denial, mark)


class AskPerson(Action[Approval], command="ask", sandboxed=Sandboxed.ASKS):
    """Ask a person for a yes or no, and wait for it.

    Exits 0 only on a person's signed yes to exactly this question, 1 on no, and 75 while there is no answer.

    \b
      aim ask "May I drop the staging database?" --idempotency-key drop-staging && ./drop-staging
    """

    question: Annotated[str, argument()]
    wait: Annotated[str, Input("How long to wait.", "TIME")] = waits.DEFAULT_TIMEOUT
    idempotency_key: Annotated[str | None, Input("A repeat resumes the first question.", "KEY")] = None
    commit: Annotated[str | None, Input("Have the answer name this commit, which CI can then check.", "REV")] = None

    def check(self) -> None:
        asking.checked_text(self.question)
        clock.duration(self.wait)

    def for_sandbox(self, *, late: bool) -> Self:
        # Git would obey the checkout's config, which the sandbox can write.
        if self.commit is not None and not asking.is_commit_id(self.commit):
            raise Refused("The daemon takes only a commit's whole id from a sandbox.", code="sandboxed")
        return self

    def run(self, session: Session) -> Answer[Approval]:
        seconds, text = clock.duration(self.wait), asking.checked_text(self.question)
        commit = None if self.commit is None else asking.commit_id(session, self.commit)
        return awaited(session, asking.put(session, text, commit, self.idempotency_key, seconds), seconds)
