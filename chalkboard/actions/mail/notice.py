import re
from typing import Annotated, Literal

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.actions.mail.send import report
from chalkboard.base import Refused, tip
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft
from chalkboard.mail.sending import Sent
from chalkboard.session import Session

_NEXT_ACTIONS = {"released": ("none", "retry_admission"), "cancelled": ("none", "drop_dependency")}
_NEXT_HELP = "none, which is quiet; retry_admission after released; drop_dependency after cancelled."

_MEANINGS = {
    "none": "No action is needed.",
    "retry_admission": "Ask for the resource again. This notice does not grant it.",
    "drop_dependency": "Stop waiting for this phase.",
}


class SendNotice(Action[Sent], command="mail notice", sandboxed=Sandboxed.QUEUES):
    """Say that a resource is released or a phase cancelled. The subject and body are generated.

    Each ID is 1 to 96 letters, digits and _ . : -
    """

    to: Annotated[str, argument()]
    resource: Annotated[str, Input("What it is about, such as staging-db.", "ID")]
    phase: Annotated[str, Input("The piece of work, such as migration-7.", "ID")]
    state: Annotated[Literal["released", "cancelled"], Input()]
    next_action: Annotated[str, Input(_NEXT_HELP, "ACTION", flag="--next")]
    key: Annotated[str, Input("A repeat returns the first notice.", "ID", flag="--idempotency-key")]

    def check(self) -> None:
        for name, value in (("resource", self.resource), ("phase", self.phase), ("idempotency key", self.key)):
            if not re.fullmatch(r"[A-Za-z0-9_.:-]{1,96}", value):
                raise Refused(
                    f"{value[:100]!r} cannot be a notice's {name}.", "Use 1 to 96 letters, digits and _ . : -"
                )
        if self.next_action not in (allowed := _NEXT_ACTIONS[self.state]):
            hint = "Use " + tip("next", "{} ") + f"{' or '.join(allowed)}."
            raise Refused(f"{self.next_action[:40]!r} cannot follow {self.state}.", hint)

    def run(self, session: Session) -> Answer[Sent]:
        fields = {"resource": self.resource, "phase": self.phase, "state": self.state, "next": self.next_action}
        body = (
            "".join(f"- {name}: `{value}`\n" for name, value in fields.items()) + f"\n{_MEANINGS[self.next_action]}\n"
        )
        subject = f"Notice: {self.resource} {self.state} ({self.phase})"
        draft = Draft(self.to, subject, body, ack=False, quiet=self.next_action == "none", idempotency_key=self.key)
        return report(session, sending.send(session, draft, extra={"notice": fields}))
