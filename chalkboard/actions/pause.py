from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import BadUsage, Hint, Refused, count, do, first_few
from chalkboard.moderation import pausing
from chalkboard.moderation.pausing import Paused
from chalkboard.rules import pauses
from chalkboard.session import Session, own_pause


class PauseAgents(Action[Paused], command="pause", sandboxed=Sandboxed.ASKS):
    """Stop an agent, a team or, with no ADDRESS, all: their tool calls, commits, claims and mail, except to human.

    At a terminal it asks for your passphrase, and then only a person can lift the pause. Exits 75 if the hub is out of
    reach: agents on this machine are stopped, and the rest are not yet.
    """

    target: Annotated[str | None, argument("[ADDRESS]")] = None
    reason: Annotated[str | None, Input("What the agents are told. Required, except with --undo.", "WHY")] = None
    undo: Annotated[bool, Input("Lift the pause.")] = False

    def check(self) -> None:
        if not self.undo and not (self.reason or "").strip():
            raise BadUsage("Say why with --reason, or lift a pause with --undo.")
        if len(self.reason or "") > pauses.REASON_CHARACTERS:
            hint = "Shorten it, and send the rest as mail."
            raise Refused(f"A reason has at most {pauses.REASON_CHARACTERS} characters.", hint, code="too_large")

    def run(self, session: Session) -> Answer[Paused]:
        if self.undo:
            done = pausing.lift(session, self.target)
        else:
            done = pausing.pause(session, self.target, " ".join((self.reason or "").split()))
        status = "queued" if done.delay else "lifted" if self.undo else "paused"
        fields = {"status": status, "address": done.address, "pauses": [one._asdict() for one in done.pauses]}
        text = session.say(_lifted(session, done) if self.undo else _paused(done))
        return Answer(done, fields | ({"reason": str(done.delay)} if done.delay else {}), text, done.delay)


def _paused(done: Paused) -> Hint:
    if done.delay:
        return (
            f"The pause of {done.address} is only queued. It stops agents on this machine; those on other machines are "
            "NOT stopped until the hub has it. " + do("mail flush") + f" tries again.\n{done.delay}"
        )
    return (
        f"Paused {done.address}, as {pauses.by_whom(done.pauses[0])}. An agent stops at its next tool call once its "
        "machine has heard; a command that is running goes on.\n"
        + do("status")
        + " shows who has seen it. To lift it: "
        + do("pause", done.address, undo=True)
    )


def _lifted(session: Session, done: Paused) -> Hint | str:
    if not done.pauses:
        return f"There is no pause of {done.address}."
    if done.delay:
        return (
            f"Lifting the pause of {done.address} is queued. Where the hub had it, it holds until then.\n{done.delay}"
        )
    text: Hint | str = f"Lifted the pause of {done.address}."
    if left := list(dict.fromkeys(one.address for one in own_pause.in_force(session))):
        text += f" Still paused: {first_few(left, 8)}."
    if held := {copy.id for copy in session.index.copies.held() if copy.withheld}:
        text += f" Withheld until a person's release: {count(len(held), 'message')}. See " + do("postmaster held")
    return text
