from chalkboard.actions import Action, Answer, Sandboxed
from chalkboard.base.hints import do
from chalkboard.mail import queue
from chalkboard.session import Session


class FlushOutbox(Action[None], command="mail flush", sandboxed=Sandboxed.ASKS):
    """Deliver what is queued, and fold overflow, now. Exits 75 if anything must stay queued."""

    def run(self, session: Session) -> Answer[None]:
        delivered, queued, returned, delay = queue.flush(session.hub)
        fields: dict[str, object] = {"delivered": delivered, "queued": queued, "returned": returned}
        text = f"{delivered} delivered, {queued} still queued"
        text += session.say(f", {returned} came back: see " + do("mail outbox")) if returned else ""
        if delay:
            fields["reason"] = str(delay.worded(session.say))
        return Answer(None, fields, f"{text}\n{delay}" if delay else text, delay)
