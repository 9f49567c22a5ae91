from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.actions.mail.check import marking
from chalkboard.mail import present, reading, unread_report
from chalkboard.mail.threads import Thread, copies_of, key_of
from chalkboard.session import Session


class ShowThread(Action[Thread], command="mail thread", sandboxed=Sandboxed.ASKS):
    """Show an exchange in reply order, and mark your part of it read.

    ID is any message in it, or a thread key such as bd-123.
    """

    about = ("reference", "mail thread")

    reference: Annotated[str, argument("ID")]
    limit: Annotated[int | None, Input("Show N messages whole, however long.", "N", least=1, most=10_000)] = None
    offset: Annotated[int, Input("Skip the first N.", "N")] = 0
    peek: Annotated[bool, Input("Mark nothing read.")] = False
    budget: int = unread_report.BUDGET
    max_age: float | None = 0

    def run(self, session: Session) -> Answer[Thread]:
        view = session.look(self.max_age)
        key = key_of(session, self.reference, view.offline)
        every = copies_of(session.index, key, view.team)
        copies = every[self.offset : self.offset + (self.limit or unread_report.MOST)]
        if self.limit:
            messages = present.with_bodies(session, copies)
        else:
            copies, messages = unread_report.fitting(session, copies, self.budget)
        messages = [
            mail if copy.is_delivered else mail._replace(body=None, truncated=False)
            for copy, mail in zip(copies, messages, strict=True)
        ]
        found = Thread(view, key, messages, copies, len(every), max(0, len(every) - self.offset - len(copies)))
        offline = found.view.offline
        token = None if self.peek or offline else reading.token_for(session, found.copies, found.messages)
        return Answer(found, found.as_json(), found.describe(session.say), offline, marking(token), has_mail=True)
