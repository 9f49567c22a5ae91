from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import Refused, addresses, do
from chalkboard.format import State
from chalkboard.mail import outgoing, render
from chalkboard.rules import directory
from chalkboard.session import Session

_WORDS = {
    "withdrawn": "withdrawn",
    "already_withdrawn": "already withdrawn",
    "too_late": "too late, it has been read",
    "queued": "queued",
}


class WithdrawMail(Action[dict[str, str]], command="mail withdraw", sandboxed=Sandboxed.QUEUES):
    """Take your message back from those who have not read it.

    Each recipient is reported as withdrawn, already withdrawn or too late. History keeps the text.
    """

    about = ("message_id", "mail")

    message_id: Annotated[str, argument("ID")]
    to: Annotated[Sequence[str], Input("Only from these recipients.", "TO")] = ()

    def run(self, session: Session) -> Answer[dict[str, str]]:
        index = session.index
        session.look()
        own = outgoing.find(session, self.message_id, "withdraw it")
        typed = [directory.canonical(index, name) for name in addresses.parse_all(self.to)]
        if self.to and not typed:
            raise Refused("The list of recipients names nobody.", "Leave it out to withdraw the message from everyone.")
        chosen = list(dict.fromkeys(typed)) or own.recipients
        if strangers := [name for name in chosen if name not in own.recipients]:
            raise Refused(
                f"{own.id} did not go to {strangers[0]}, so nothing was withdrawn.",
                do("mail status", own.id) + " lists its recipients.",
                code="not_recipient",
            )
        planned = outgoing.withdrawal(session, own, chosen)
        delay = session.submit(planned)
        copies = {copy.recipient: copy for copy in index.copies.with_id(own.id, sender=session.address)}
        landed = {event.id for event in index.events.about(own.id)}

        def result(name: str) -> str:
            copy = copies.get(name)
            if planned.events[name].id in landed:
                return "withdrawn"
            if copy and copy.state in (State.WITHDRAWN, State.DELETED):
                return "already_withdrawn"
            if copy and (copy.state == State.READ or copy.settled_by):
                return "too_late"
            if not delay:
                raise Refused(f"{own.id} never reached the hub.", "See " + do("mail outbox") + ".", code="not_found")
            return "queued"

        results = {name: result(name) for name in chosen}
        listed = [{"recipient": name, "result": result} for name, result in results.items()]
        reason = {"reason": str(delay)} if "queued" in results.values() else {}
        lines = [f"{render.name(name)}: {_WORDS[result]}" for name, result in results.items()]
        status = session.say(do("mail status", own.id))
        if "withdrawn" in results.values():
            lines.append(
                "Withdrawn means removed before any read was recorded. It may still have been seen, and history keeps "
                f"the text. A read that is recorded later shows in {status}."
            )
        if "too_late" in results.values():
            lines.append(session.say("To correct it: " + do("mail send", "TO", "SUBJECT", supersedes=own.id)))
        if reason:
            lines.append(f"Nothing is withdrawn until a later command reaches the hub; see {status}. {delay}")
        return Answer(results, {"id": own.id, "recipients": listed, **reason}, "\n".join(lines))
