from chalkboard.actions import Action, Answer, Sandboxed
from chalkboard.base import TryLater, count, do
from chalkboard.mail import queue
from chalkboard.session import Session


class FlushOutbox(Action[None], command="mail flush", sandboxed=Sandboxed.ASKS):
    """Deliver what is queued, and fold overflow, now. Exits 75 if anything must stay queued."""

    def run(self, session: Session) -> Answer[None]:
        outbox, before = session.hub.outbox, session.hub.outbox.entries()
        try:
            delay = session.hub.sync(fold=True, now=True)
        except TryLater as error:
            delay = error
        queued, returned = len(outbox.names()), sum(map(outbox.came_back, before))
        delivered = sum(not outbox.holds(entry) for entry in before) - returned
        if queued and not delay and (any(map(outbox.holds, before)) or outbox.unreadable()):
            delay = TryLater(f"{count(queued, 'operation')} could not be delivered.", "See " + do("mail outbox") + ".")
        queue.remark_on_elsewhere(session)
        fields: dict[str, object] = {"delivered": delivered, "queued": queued, "returned": returned}
        text = f"{delivered} delivered, {queued} still queued"
        text += session.say(f", {returned} came back: see " + do("mail outbox")) if returned else ""
        if delay:
            fields["reason"] = str(delay.worded(session.say))
        return Answer(None, fields, f"{text}\n{delay}" if delay else text, delay)
