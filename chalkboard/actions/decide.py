from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import Refused, do, ids, one_line
from chalkboard.format import EventKind, documents
from chalkboard.index import work
from chalkboard.operations.write import WritePayload
from chalkboard.rules import decision_log, directory, pauses
from chalkboard.session import Session, signing
from chalkboard.tasks import task_mail


class Decide(Action[str], command="decide", sandboxed=Sandboxed.QUEUES):
    """Record a decision. Everyone's `resume` shows it until it is replaced, and pruning keeps it."""

    text: Annotated[str, argument()]
    replaces: Annotated[str | None, Input("The decision that it ends.", "ID")] = None
    thread: Annotated[str | None, Input("The task that it is about; other tasks' briefs leave it out.", "KEY")] = None

    def check(self) -> None:
        if not task_mail.checked_note(self.text, "decision"):
            raise Refused("The decision is empty.", "Say in a sentence what holds from now on.")
        if self.thread is not None and not ids.as_id(self.thread):
            raise Refused(f"{one_line(self.thread, 80)!r} cannot be a task's key.", "See " + do("task list") + ".")

    def _replaced(self, standing: list[decision_log.TeamDecision]) -> str | None:
        if self.replaces is None:
            return None
        found = [each.id for each in standing if self.replaces[2:] and each.id.startswith(self.replaces.lower())]
        if len(found) != 1:
            cause = f"{one_line(self.replaces, 40)!r} is not the id of one decision that stands."
            raise Refused(cause, do("resume") + " lists them.", code="not_found")
        return found[0]

    def run(self, session: Session) -> Answer[str]:
        offline, me = session.hub.try_sync(), session.address
        directory.require_distinct(session.index, me)
        pauses.require_free(session.index, me, "Decisions are")
        text, thread = task_mail.checked_note(self.text, "decision"), ids.as_id(self.thread)
        if thread and not (offline or work.task(session.index, thread) or session.index.copies.in_thread(thread, 1)):
            session.warn(f"there is no task {thread} yet, so no brief shows this decision.")
        standing = decision_log.standing(session.index)
        said = (each.id for each in standing if (each.author, each.text, each.thread) == (me, text, thread))
        delay = None
        # The same words again are a retry, unless they are to end another decision.
        repeat = next(said, None)
        if repeat and not any(each.id.startswith((self.replaces or " ").lower()) for each in standing):
            decision_id = repeat
        else:
            fields = {"text": text, "replaces": self._replaced(standing), "thread": thread}
            decision_id = ids.derived_id(me, documents.dump(fields), str(session.index.tip))
            event = signing.event(session, EventKind.DECISION, decision_id, id=decision_id, **fields)
            payload = WritePayload(subject=f"Decision: {me}: {text}", files={event.path: event.text})
            delay = session.submit(payload, decision_id, offline)
        status = {"status": "queued", "reason": str(delay)} if delay else {"status": "decided"}
        text = f"Queued {decision_id}; any later command delivers it.\n{delay}" if delay else f"Decided {decision_id}."
        return Answer(decision_id, {"id": decision_id, **status}, text)
