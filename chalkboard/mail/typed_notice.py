"""Typed notices: a resource has been released or a phase cancelled, said in fields rather than prose."""

import re
from collections.abc import Sequence

from chalkboard.base.errors import Refused
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft
from chalkboard.mail.sending import Sent
from chalkboard.session import Session

NEXT_ACTIONS = {"released": ("none", "retry_admission"), "cancelled": ("none", "drop_dependency")}
_MEANINGS = {
    "none": "No action is needed.",
    "retry_admission": "Ask for the resource again. This notice does not grant it.",
    "drop_dependency": "Stop waiting for this phase.",
}


def send(
    session: Session, to: str | Sequence[str], *, resource: str, phase: str, state: str, next_action: str, key: str
) -> Sent:
    """It asks for no receipt, and wakes nobody unless there is something to do."""
    for name, value in (("resource", resource), ("phase", phase), ("idempotency key", key)):
        if not re.fullmatch(r"[A-Za-z0-9_.:-]{1,96}", value):
            raise Refused(f"{value[:100]!r} cannot be a notice's {name}.", "Use 1 to 96 letters, digits and _ . : -")
    if state not in NEXT_ACTIONS:
        raise Refused(f"{state[:40]!r} is not a state.", f"Use {' or '.join(NEXT_ACTIONS)}.")
    if next_action not in NEXT_ACTIONS[state]:
        raise Refused(f"{next_action[:40]!r} cannot follow {state}.", f"Use --next {' or '.join(NEXT_ACTIONS[state])}.")
    fields = {"resource": resource, "phase": phase, "state": state, "next": next_action}
    body = "".join(f"- {name}: `{value}`\n" for name, value in fields.items()) + f"\n{_MEANINGS[next_action]}\n"
    subject = f"Notice: {resource} {state} ({phase})"
    draft = Draft(to, subject, body, ack=False, quiet=next_action == "none", idempotency_key=key)
    return sending.send(session, draft, extra={"notice": fields})
