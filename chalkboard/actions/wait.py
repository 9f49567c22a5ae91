import time
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.actions.mail.check import marking
from chalkboard.base import clock, do, first_lines
from chalkboard.mail import held_mail, notices, present, reading, render, unread_report
from chalkboard.mail.present import Mail
from chalkboard.mail.sending import Sent
from chalkboard.rules import approvals
from chalkboard.rules.approvals import Question
from chalkboard.rules.task_state import Task, TaskSurvey
from chalkboard.rules.task_steps import Awaited
from chalkboard.session import Session
from chalkboard.tasks import task_brief
from chalkboard.tasks.waiting import Vigil, Woken

DEFAULT_TIMEOUT = "10m"
_TASKS = 5


class Waited(NamedTuple):
    """What ended a wait."""

    messages: list[Mail]
    tasks: list[Task]  # those that I could claim, or the one whose end I waited for
    held: Sequence[Mail] = ()  # my mail that the postmaster holds, without bodies


def shown(
    session: Session, woken: Woken, *, is_for_anything: bool, whole: bool = False, budget: int = unread_report.BUDGET
) -> Answer[Waited]:
    view, index = session.look(None), session.index
    if is_for_anything and woken.mail:
        inbox, token = reading.check(session, view, None, budget, whole=whole, peek=False)
        fields, messages, parts = inbox.as_json(), inbox.messages, inbox.parts(session.say, "")
    else:
        copies, messages = unread_report.fitting(session, woken.mail, unread_report.BUDGET, whole=whole)
        token = reading.token_for(session, copies, messages)
        fields = view.as_json() | {"messages": [mail.as_json() for mail in messages]}
        parts = [render.messages(messages, session.say, view.team)] if messages else []
        if held := notices.held_news(session):
            fields["notices"], parts = [held._asdict()], [held.text, *parts]
            token = (token or reading.ReadToken(copies=[])).replace(notices=[held.id], ends_check=True)
    survey = TaskSurvey(index)
    tasks = [*map(survey.task, woken.tasks)]
    lines = first_lines([*map(task_brief.line, tasks)], _TASKS)
    if tasks and is_for_anything:
        lines.append(session.say("To take one: " + do("task claim")))
    elif tasks and not messages and (step := task_brief.last_step(index, woken.tasks[0])):
        lines.append(step.describe())
    why = {"ended": woken.failure.code, "reason": str(woken.failure.worded(session.say))} if woken.failure else {}
    why = {"ended": "unpaused", "reason": "The pause is lifted."} if woken.is_unpaused else why
    why = {"ended": "held"} if woken.is_held else why
    text = "\n\n".join(filter(None, [str(why.get("reason", "")), *parts, "\n".join(lines)]))
    kept_out = held_mail.of(session).readable[: unread_report.MOST]
    fields |= {"tasks": [task.as_json() for task in tasks[:50]], **why}
    return Answer(
        Waited(messages, tasks, [present.summary(session, copy) for copy in kept_out]),
        fields,
        text,
        woken.failure,
        marking(token),
        bool(messages),
    )


def for_reply(session: Session, sent: Sent, seconds: float) -> Answer[Sent]:
    """The rest of a `send` or `reply` that waits."""
    woken = Vigil(session, seconds, Awaited.MAIL, sent.id).keep()
    done = shown(session, woken._replace(mail=woken.mail[:1], failure=None), is_for_anything=False, whole=True)
    if session.index.copies.first(sent.id):
        sent = sent._replace(status="sent", reason=None)
    fields, messages = sent.as_json(), [mail.as_json() for mail in done.value.messages]
    fields |= {key: done.json[key] for key in done.json.keys() & {"notices"}}
    if failure := woken.failure:
        later = do("wait", **{"for": sent.id})
        session.remark(f"{failure.worded(session.say)} Do not send again: " + later + " waits longer.")
        fields |= {"reply": None, "ended": failure.code, "messages": messages}
    return Answer(sent, {"reply": next(iter(messages), None)} | fields, done.text, failure, done.mark, done.has_mail)


def _verdict(session: Session, question: Question, seconds: float) -> Answer[Waited]:
    """A wait for an `ask` ends as the `ask` would: no mail, whatever it says, is a yes."""
    from chalkboard.actions import ask

    said = ask.awaited(session, question, seconds)
    nothing = shown(session, Woken([], [], said.failure), is_for_anything=False)
    return nothing._replace(text=said.text, mark=said.mark)


class WaitForNews(Action[Waited], command="wait", sandboxed=Sandboxed.ASKS):
    """Show unread mail and mark it read, first waiting until there is some, or a task that you could claim.

    Exits 75 when time runs out, or when the one you wait for is waiting for you, has retired or has gone; and 1 if the
    task you wait for is cancelled, or the `ask` is denied.
    """

    about = ("target", "mail task")

    target: Annotated[
        str | None, Input("Wait only for the answer to this message, or this task's end.", "ID|KEY", flag="--for")
    ] = None
    timeout: Annotated[str, Input(metavar="TIME")] = DEFAULT_TIMEOUT
    whole: Annotated[bool, Input(listed=False)] = False

    def check(self) -> None:
        clock.duration(self.timeout)

    def run(self, session: Session) -> Answer[Waited]:
        vigil = Vigil.about(session, clock.duration(self.timeout), self.target)
        woken = vigil.keep()
        copies = session.index.copies.with_id(vigil.target) if vigil.subject == Awaited.MAIL else []
        if question := next(filter(None, map(approvals.question_in, copies)), None):
            return _verdict(session, question, max(0, vigil.deadline - time.monotonic()))
        return shown(session, woken, is_for_anything=self.target is None, whole=self.whole)

    def run_on_several(self, session: Session) -> Answer[Waited]:
        if self.target is not None:
            return super().run_on_several(session)
        from chalkboard.actions import several_hubs
        from chalkboard.tasks.lookout import Lookout

        with Lookout(session, clock.duration(self.timeout)) as lookout:
            while not (woken := lookout.look()):
                lookout.rest()
        budget = unread_report.BUDGET // len(woken)
        parts = [(each, shown(each, why, is_for_anything=True, whole=self.whole, budget=budget)) for each, why in woken]
        whole = several_hubs.gathered(lookout.covered, parts)
        messages = [mail for _, done in parts for mail in done.value.messages]
        waited = Waited(
            messages,
            [task for _, done in parts for task in done.value.tasks],
            [mail for _, done in parts for mail in done.value.held],
        )
        failure = woken[0][1].failure
        return whole._replace(value=waited, failure=failure, text=parts[0][1].text if failure else whole.text)
