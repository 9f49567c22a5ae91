from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base.hints import tip
from chalkboard.mail import mailbox, present, render
from chalkboard.mail.unread_report import Inbox
from chalkboard.session import Session
from chalkboard.session.view import View


class ListMail(Action[Inbox], command="mail list", sandboxed=Sandboxed.ASKS):
    """List unread mail, one line each. Marks nothing read."""

    include_read: Annotated[bool, Input("Include read mail, newest first.", flag="--all")] = False
    sent: Annotated[bool, Input("List your own mail instead, with how far each message has got.")] = False
    awaiting: Annotated[bool, Input("List your own mail that still lacks a receipt, oldest first.")] = False
    limit: Annotated[int, Input(metavar="N", least=1, most=1_000_000)] = 50
    offset: int = 0
    max_age: float | None = 0

    def run(self, session: Session) -> Answer[Inbox]:
        view, end = session.look(self.max_age), self.offset + self.limit
        if self.sent or self.awaiting:
            return self._outgoing(session, view)
        copies = (mailbox.recent if self.include_read else mailbox.unread)(session, end)[self.offset :]
        total = session.index.copies.received_count(view.team) if self.include_read else mailbox.unread_count(session)
        found = Inbox(view, [present.summary(session, copy) for copy in copies], max(0, total - end))
        nothing = [] if view.offline else ["No mail." if self.include_read else "No unread mail."]
        return _listing(session, found, found.as_json(), [*map(render.line, found.messages)] or nothing)

    def _outgoing(self, session: Session, view: View) -> Answer[Inbox]:
        from chalkboard.mail import tracking

        sent = tracking.sent(session, self.limit, awaiting=self.awaiting)
        nothing = "You are waiting for no receipt." if self.awaiting else "You have sent no mail."
        found = Inbox(view, [mail for mail, _ in sent.messages], sent.remaining)
        return _listing(session, found, view.as_json() | sent.as_json(), sent.lines() or [nothing])


def _listing(session: Session, found: Inbox, fields: dict[str, object], lines: list[str]) -> Answer[Inbox]:
    how = session.say(tip("limit", "; raise {} to see them"))
    more = [f"{found.remaining:,} more{how}."] if found.remaining else []
    return Answer(found, fields, "\n".join([found.view.describe(), *lines, *more]), found.view.offline)
