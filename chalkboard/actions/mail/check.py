from contextlib import suppress
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base import Refused, TryLater
from chalkboard.delivery import budget
from chalkboard.mail import reading, unread_file, unread_report
from chalkboard.mail.reading import ReadToken
from chalkboard.mail.unread_report import Inbox
from chalkboard.sandbox import drop_folder
from chalkboard.session import Session


class MarkRead(Action[None], command="mail check mark", sandboxed=Sandboxed.ASKS, listed=False):
    token: Annotated[ReadToken, Input()]

    def run(self, session: Session) -> Answer[None]:
        if (delay := reading.mark(session, self.token)) and delay.code != budget.CODE:
            session.remark(f"The hub does not know yet that this was read. {delay}")
        return Answer(None, {}, "")

    def without_daemon(self, session: Session, failure: TryLater) -> Answer[None]:
        session.remark("The daemon did not mark this read, so it will be shown again.")
        return Answer(None, {}, "")


def marking(token: ReadToken | None) -> MarkRead | None:
    return MarkRead(token=token) if token else None


class CheckMail(Action[Inbox], command="mail check", sandboxed=Sandboxed.ASKS):
    """Fetch and show unread mail, then mark it read.

    Urgent mail comes first, and what does not fit in 20,000 characters waits for the next check. The same mail goes to
    continuity/UNREAD_MAIL.md. If the hub is out of reach, this shows what it has, marks nothing and exits 75.
    """

    limit: Annotated[int | None, Input("Show N messages whole, however long.", "N", least=1, most=100_000)] = None
    peek: Annotated[bool, Input("Mark nothing read.")] = False
    whole: Annotated[bool, Input(listed=False)] = False  # cut no body: a program is reading
    budget: int = unread_report.BUDGET
    max_age: float = 0

    def run(self, session: Session) -> Answer[Inbox]:
        view = session.look(self.max_age)
        if not view.offline and (session.hub.folder / "presence").exists():
            from chalkboard.tasks import departures

            departures.report(session)
        inbox, token = reading.check(session, view, self.limit, self.budget, whole=self.whole, peek=self.peek)
        with suppress(OSError, Refused):
            drop_folder.write_guide(session)
        session.remark(*drop_folder.refusals(session.workspace)[:5])
        parts = inbox.parts(session.say, "Nothing unread had arrived by then." if view.offline else "No unread mail.")
        text = "\n\n".join([view.describe(), *parts])
        return Answer(inbox, inbox.as_json(), text, view.offline, marking(token), bool(inbox.messages))

    def without_daemon(self, session: Session, failure: TryLater) -> Answer[None]:
        if not (written := unread_file.read_back(session.workspace, session.chosen_address)):
            raise TryLater(f"Could not look for mail. {failure.cause}", failure.advice, code=failure.code)
        why = f"{failure.cause} This is what UNREAD_MAIL.md holds."
        text = session.say(f"Could not look for new mail. {why} " + failure.advice + f"\n\n{written[1]}")
        return Answer(None, written[0] | {"offline": why}, text, failure)
