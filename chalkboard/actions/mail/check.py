from contextlib import suppress
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base import Refused, TryLater, do
from chalkboard.delivery import budget
from chalkboard.mail import mailbox, reading, unread_file, unread_report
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

    def perform(self, session: Session) -> Answer[None]:
        if not self.token.hub:
            return super().perform(session)
        try:
            tokens = [self.token, *map(ReadToken.from_json, self.token.others or ())]
        except ValueError:
            raise Refused("That is not a read mark.", code="bad_request") from None
        for token in tokens:
            there = session.workspace.at(token.hub or "")
            MarkRead(token=token).run(Session(there, session.door, session.hub_for(there)))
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
        if not session.workspace.is_away:
            session.remark(*drop_folder.refusals(session.workspace)[:5])
        nothing = "Nothing unread had arrived by then." if view.offline else "No unread mail."
        if inbox.remaining and not inbox.messages:  # other hubs have used up the limit
            nothing = session.say(f"{inbox.remaining:,} unread. To see them: " + do("mail check"))
        parts = inbox.parts(session.say, nothing)
        text = f"{view.describe()}\n" + "\n\n".join(parts)
        return Answer(inbox, inbox.as_json(), text, view.offline, marking(token), bool(inbox.messages))

    def run_on_several(self, session: Session) -> Answer[Inbox]:
        from chalkboard.actions import several_hubs

        covered, left = several_hubs.synced(session, self.max_age), self.limit
        budget = self.budget // max(1, sum(bool(mailbox.unread_count(each)) for each in covered))

        def check(each: Session) -> Answer[Inbox]:
            nonlocal left
            done = self.replace(limit=left, budget=budget).run(each)
            left = left and left - len(done.value.messages)
            return done

        parts = several_hubs.from_each(several_hubs.urgent_first(covered), check)
        # A program is not handed what stays unread, since it would get that again.
        messages = [mail for each, done in parts if not each.offline for mail in done.value.messages]
        whole = several_hubs.gathered(covered, parts, found=bool(messages or any(done.mark for _, done in parts)))
        remaining = sum(done.value.remaining for _, done in parts)
        return whole._replace(value=whole.value._replace(messages=messages, remaining=remaining))

    def without_daemon(self, session: Session, failure: TryLater) -> Answer[None]:
        if not (written := unread_file.read_back(session.workspace, session.chosen_address)):
            raise TryLater(f"Could not look for mail. {failure.cause}", failure.advice, code=failure.code)
        why = f"{failure.cause} This is what UNREAD_MAIL.md holds."
        text = session.say(f"Could not look for new mail. {why} " + failure.advice + f"\n\n{written[1]}")
        fields = written[0]
        if session.workspace.covered():
            from chalkboard.session import covering

            home, *others = covering.sessions(session)
            held = [
                (each, own) for each in others if (own := unread_file.read_back(each.workspace, each.chosen_address))
            ]
            fields |= covering.merged([(home, fields), *((each, own[0]) for each, own in held)])
            text += "".join(f"\n\n[{each.name}] {own[1]}" for each, own in held)
        return Answer(None, fields | {"offline": why}, text, failure)
