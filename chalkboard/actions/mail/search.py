from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.mail import search
from chalkboard.mail.search import Query, Results
from chalkboard.session import Session


class SearchMail(Action[Results], command="mail search", sandboxed=Sandboxed.ASKS):
    """Find mail anywhere on the hub, newest first. Marks nothing read.

    Every word must appear, and punctuation is literal: ABC-12, C++ and api/export.py work as typed. A thread's key or
    a message's id finds that mail. With the hub out of reach it searches the last sync, and exits 75 only if that has
    no match.
    """

    text: Annotated[Sequence[str], argument()] = ()
    sender: Annotated[str | None, Input("Only mail from this sender.", "ADDRESS", flag="--from")] = None
    to: Annotated[str | None, Input("Only mail that this address got.", "ADDRESS")] = None
    since: Annotated[str | None, Input("A date, a time (UTC), or an age such as 2h.", "WHEN")] = None
    until: Annotated[str | None, Input("The same. A bare date includes its whole day.", "WHEN")] = None
    thread: Annotated[str | None, Input("Only this thread: its key, or any message in it.", "ID")] = None
    syntax: Annotated[bool, Input('Read "phrases", (brackets), AND, OR, NOT and prefix* in TEXT.')] = False
    limit: Annotated[int, Input(metavar="N", least=1, most=10_000)] = 20
    cursor: Annotated[str | None, Input("Go on from where the last page ended.", "CURSOR")] = None
    excerpts: bool = True
    count_to: int = 0
    max_age: float | None = 0

    def run(self, session: Session) -> Answer[Results]:
        query = Query(" ".join(self.text), self.sender, self.to, self.since, self.until, self.thread, self.syntax)
        found = search.search(session, query, self.limit, self.cursor, self.max_age, self.excerpts, self.count_to)
        session.remark(*found.doubts)
        return Answer(found, found.as_json(), found.describe(session.say), None if found.hits else found.view.offline)
