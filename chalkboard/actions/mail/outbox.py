from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import BadUsage, quote
from chalkboard.base.hints import do
from chalkboard.base.text import count
from chalkboard.mail import queue, unread_report
from chalkboard.mail.queue import OutboxItem
from chalkboard.session import Session


class ShowOutbox(Action[OutboxItem | None], command="mail outbox", sandboxed=Sandboxed.ASKS):
    """List what is queued or came back; with ID, show, drop or resend it."""

    about = ("item_id", "mail")

    item_id: Annotated[str | None, argument("[ID]")] = None
    drop: Annotated[bool, Input("Forget ID, so that it is never delivered.")] = False
    resend: Annotated[bool, Input("Send ID again, after the hub has lost it.")] = False
    everyone: Annotated[bool, Input("List every identity's items on this machine.", flag="--all", local=True)] = False

    def check(self) -> None:
        if self.drop and not self.item_id:
            raise BadUsage("--drop needs the ID of what to drop.")
        if self.resend and (self.drop or not self.item_id):
            raise BadUsage("--resend needs an ID, and does not go with --drop.")

    def run(self, session: Session) -> Answer[OutboxItem | None]:
        if not self.item_id:
            items = queue.items(session, everyone=self.everyone)
            nothing = "Nothing is queued for this hub." if queue.remark_on_elsewhere(session) else "Nothing is queued."
            if others := len(session.hub.outbox.names()) - sum(item.status == "queued" for item in items):
                see = do("doctor") if self.everyone else do("mail outbox", all=True)
                nothing = session.say(
                    f"Nothing of yours is queued, but {count(others, 'other operation')}. See " + see + "."
                )
            text = "\n".join(item.describe() for item in items) or nothing
            return Answer(None, {"items": [item._asdict() for item in items]}, text)
        if self.resend:
            item, delay = queue.resend(session, self.item_id)
            unread_report.refresh_quietly(session)
            text = f"{item.status} {item.id}" + (f". {delay}" if delay else "")
            return Answer(item, {"items": [item._asdict()]}, text)
        if not self.drop:
            item, body = queue.show(session, self.item_id)
            text = item.describe() + (f"\n\n{quote(body)}" if body else "")
            return Answer(item, {"items": [item._asdict() | {"body": body}]}, text)
        item, certain = queue.drop(session, self.item_id)
        if not certain:
            session.warn("the hub is out of reach. If an earlier push was cut off, this may be there already.")
        unread_report.refresh(session)
        return Answer(item, {"items": [item._replace(status="dropped")._asdict()]}, f"dropped {item.id}")
