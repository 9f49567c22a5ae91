from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import Refused
from chalkboard.format import EventKind
from chalkboard.mail import outgoing
from chalkboard.mail.draft import Importance
from chalkboard.operations.importance import ImportancePayload
from chalkboard.session import Session, signing


class SetImportance(Action[None], command="mail importance", sandboxed=Sandboxed.QUEUES):
    """Change the importance of your message, unless it has changed since you looked."""

    about = ("message_id", "mail")

    message_id: Annotated[str, argument("ID")]
    level: Annotated[Importance, argument()]
    expected_revision: Annotated[int, Input("The revision that `mail status` shows, or 0 if it shows none.", "N")]

    def run(self, session: Session) -> Answer[None]:
        session.look()
        level, revision = self.level, self.expected_revision + 1
        own = outgoing.find(session, self.message_id, "change its importance")
        if own.quiet and level in ("high", "urgent"):
            raise Refused(f"Quiet mail wakes nobody, so it cannot be {level}.", "Send a message that supersedes it.")

        event = signing.event(session, EventKind.IMPORTANCE, own.id, importance=level, revision=revision)
        delay = session.submit(
            ImportancePayload(target=own.id, subject=own.subject, importance=level, expected=revision - 1, event=event)
        )
        fields = {"id": own.id, "importance": level, "revision": revision, "status": "queued" if delay else "changed"}
        if delay:
            text = f"queued: {own.id} becomes {level} when a later command reaches the hub. {delay}"
            return Answer(None, fields | {"reason": str(delay)}, text)
        return Answer(None, fields, f"{own.id} is now {level}, at revision {revision}")
