from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base import TryLater, tip
from chalkboard.index.tables import END
from chalkboard.mail import mailbox, present, render
from chalkboard.mail.unread_report import Inbox
from chalkboard.rules.verdicts import Trust
from chalkboard.session import Session, View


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
        if session.index.start and (self.sent or self.include_read):
            view = view._replace(offline=self._fetch_older(session, end, view.offline) or view.offline)
        if self.sent or self.awaiting:
            return self._outgoing(session, view)
        copies = (mailbox.recent if self.include_read else mailbox.unread)(session, end)[self.offset :]
        total = self._total(session)
        found = Inbox(view, [present.summary(session, copy) for copy in copies], max(0, total - end))
        nothing = [] if view.offline or total else ["No mail." if self.include_read else "No unread mail."]
        lines = [render.line(mail, among_read=self.include_read) for mail in found.messages]
        return _listing(session, found, found.as_json(), lines or nothing)

    def run_on_several(self, session: Session) -> Answer[Inbox]:
        from chalkboard.actions import several_hubs

        covered, limit, offset = several_hubs.synced(session, self.max_age), self.limit, self.offset

        def page(each: Session) -> Answer[Inbox]:
            nonlocal limit, offset
            done = self.replace(limit=limit, offset=offset).run(each)
            limit, offset = limit - len(done.value.messages), max(0, offset - self._total(each))
            return done

        parts = several_hubs.from_each(several_hubs.urgent_first(covered), page)
        messages = [mail for _, done in parts for mail in done.value.messages]
        whole = several_hubs.gathered(covered, parts, found=bool(messages))
        remaining = sum(done.value.remaining for _, done in parts)
        return whole._replace(value=whole.value._replace(messages=messages, remaining=remaining))

    def _fetch_older(self, session: Session, end: int, offline: TryLater | None) -> TryLater | None:
        """Unless the page lies within what this machine holds whole."""
        copies = session.index.copies
        latest = (copies.sent if self.sent else copies.received)(session.address, end + 1)
        return session.fetch_history(latest[end].seq or END if latest[end:] else None, offline)

    def _total(self, session: Session) -> int:
        copies = session.index.copies
        return copies.received_count(session.address) if self.include_read else mailbox.unread_count(session)

    def _outgoing(self, session: Session, view: View) -> Answer[Inbox]:
        from chalkboard.mail import threads, tracking

        index, me = session.index, session.address
        every = [*{copy.id: 0 for copy in tracking.awaited(session)}] if self.awaiting else index.copies.sent_ids(me)
        queued, messages, listed = tracking.queued(session)[: self.limit], [], []
        lines = [status.line("") for status in queued]
        for copies in (index.copies.with_id(message_id, sender=me) for message_id in every[: self.limit]):
            mail = present.summary(session, threads.one_each(copies)[0])._replace(receipt_owed=False)
            status = tracking.status_of(session, copies)
            messages.append(mail)
            listed.append(mail.as_json() | {"recipients": status.as_json()["recipients"]})
            lines.append(status.line(f" {render.when(mail.date)}{' FORGED' * (mail.trust == Trust.FORGED)}"))
        found = Inbox(view, messages, len(every) - len(messages))
        fields = found.as_json() | {"messages": listed}
        fields |= {"queued": [status.as_json() for status in queued]} if queued else {}
        nothing = "You are waiting for no receipt." if self.awaiting else "You have sent no mail."
        return _listing(session, found, fields, lines or [nothing] * (not every))


def _listing(session: Session, found: Inbox, fields: dict[str, object], lines: list[str]) -> Answer[Inbox]:
    how = session.say(tip("limit", "; raise {} to see them"))
    more = [f"{found.remaining:,} more{how}."] if found.remaining else []
    return Answer(found, fields, "\n".join([found.view.describe(), *lines, *more]), found.view.offline)
