from typing import Annotated

from chalkboard.actions import Action, Answer, Sandboxed, argument
from chalkboard.base import Refused, TryLater, do
from chalkboard.reservations import unmerged
from chalkboard.rules import task_state
from chalkboard.rules.task_state import Task
from chalkboard.session import Session
from chalkboard.tasks import claiming, task_brief


class ClaimTask(Action[Task], command="task claim", sandboxed=Sandboxed.ASKS):
    """Take a task and lease its files: KEY, or else the next that is ready and whose files are free.

    Exits 1 if there is none to be had, and 75, with nothing claimed, if the hub gave no verdict.
    """

    about = ("task_key", "task")

    task_key: Annotated[str | None, argument("[KEY]")] = None

    def run(self, session: Session) -> Answer[Task]:
        row = claiming.claim(session, self.task_key)
        brief = task_brief.brief(session, row)
        shown = brief._replace(steps=brief.steps[:-1])  # the last is this claim
        held = task_state.leases_of(session.index, row)
        before = {step.branch: step.key for step in brief.results if step.branch}
        session.warn(*(warnings := (unmerged.warnings(session, held) or unmerged.prerequisites(session, before))[:5]))
        then = session.say("When it is finished: " + do("task done", row.name, note="RESULT"))
        return Answer(brief.task, brief.as_json() | {"warnings": warnings}, f"{shown.describe(session.say)}\n{then}")

    def run_on_several(self, session: Session) -> Answer[Task]:
        """The next task is the own hub's if it has one. `wait` wakes for those of any hub, so they all count."""
        if self.task_key is not None:
            return super().run_on_several(session)
        from chalkboard.actions import several_hubs
        from chalkboard.session import covering

        covered, refusals = several_hubs.synced(session), []
        for each in [each for each in covered if not each.offline]:
            try:
                return several_hubs.at(each, self.run)
            except Refused as refusal:
                refusals.append(refusal)
        if down := covering.unreadable(covered):
            raise TryLater(f"Nothing is claimed. {down}", code=down.code)
        if refusals[0].code != claiming.NONE_READY:
            raise refusals[0]
        cause = " ".join(f"On {each.name}: {refusal.cause}" for each, refusal in zip(covered, refusals, strict=True))
        raise Refused(cause, do("wait") + " returns when there is work or mail.", code=claiming.NONE_READY)

    def without_daemon(self, session: Session, failure: TryLater) -> Answer[Task]:
        raise TryLater(f"Nothing is claimed. {failure.cause}", failure.advice, code=failure.code)
