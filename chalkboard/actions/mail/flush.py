from chalkboard.actions import Action, Answer, Sandboxed
from chalkboard.base import TryLater, count, do
from chalkboard.mail import queue
from chalkboard.session import Session


class FlushOutbox(Action[None], command="mail flush", sandboxed=Sandboxed.ASKS):
    """Deliver what is queued, and fold overflow, now. Exits 75 if anything must stay queued."""

    def run(self, session: Session) -> Answer[None]:
        done = self._flush(session)
        queue.remark_on_elsewhere(session)
        return done

    def run_on_several(self, session: Session) -> Answer[None]:
        from chalkboard.session import covering

        home, *others = covering.sessions(session)
        if not (others := [each for each in others if each.hub.outbox.names()]):
            return self.run(session)
        parts = [(each, self._flush(each)) for each in (home, *others)]
        fields = covering.merged([(each, done.json) for each, done in parts])
        text = "\n".join(f"[{each.name}] {done.text}" for each, done in parts)
        return Answer(None, fields, text, next((done.failure for _, done in parts if done.failure), None))

    def _flush(self, session: Session) -> Answer[None]:
        outbox, before = session.hub.outbox, session.hub.outbox.entries()
        try:
            delay = session.hub.sync(fold=True, now=True)
        except TryLater as error:
            delay = error
        queued, returned = len(outbox.names()), sum(map(outbox.came_back, before))
        delivered = sum(not outbox.holds(entry) for entry in before) - returned
        if queued and not delay and (any(map(outbox.holds, before)) or outbox.unreadable()):
            delay = TryLater(f"{count(queued, 'operation')} could not be delivered.", "See " + do("mail outbox") + ".")
        fields: dict[str, object] = {"delivered": delivered, "queued": queued, "returned": returned}
        text = f"{delivered} delivered, {queued} still queued"
        text += session.say(f", {returned} came back: see " + do("mail outbox")) if returned else ""
        if delay:
            fields["reason"] = str(delay.worded(session.say))
        return Answer(None, fields, f"{text}\n{delay}" if delay else text, delay)
