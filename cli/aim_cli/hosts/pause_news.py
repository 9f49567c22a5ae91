"""What a hook says about a pause."""

from aim_cli.hosts.quick import BEFORE_TOOL, HostEvent
from chalkboard.base import do
from chalkboard.rules import pauses
from chalkboard.session import Session, own_pause

_UNDER = "under"  # remembered beside a pause's id, whether or not the session has been told of it


def denial(event: HostEvent, session: Session) -> str:
    """It needs no memory of the session, so no parallel hook can hold it up.

    Only the workspace's own hub can stop an agent's hands: on an added one, any stranger may be verified.
    """
    if event.moment not in BEFORE_TOOL or not (pause := own_pause.current(session)):
        return ""
    from aim_cli.hosts import paused_calls

    if paused_calls.is_allowed(event, session):
        return ""
    own_pause.note_seen(session)
    how = "Chalkboard denied this call; only the commands below run, each alone, with no pipe or `cd`. "
    return session.say(how + pauses.explanation(pause, session.address))


class PauseNews:
    """That a pause has begun or ended, each said once."""

    def __init__(self, session: Session, told: set[str]) -> None:
        self._session, self._told = session, told
        self.pause = None if session.workspace.named_hub else own_pause.current(session)
        if self.pause:
            told.add(_UNDER)

    def has_any(self, moment: str) -> bool:
        if moment in BEFORE_TOOL:
            return bool(self.pause)
        return moment != "stop" and (self.pause.id not in self._told if self.pause else bool(self._told))

    def begun(self, *, again: bool) -> str:
        if not self.pause or (self.pause.id in self._told and not again):
            return ""
        self._told.add(self.pause.id)
        own_pause.note_seen(self._session)
        return self._session.say("Chalkboard: " + pauses.explanation(self.pause, self._session.address))

    def ended(self) -> str:
        if self.pause or not self._told:
            return ""
        self._told.clear()
        lifted = f"Chalkboard: the pause of {self._session.address} is lifted. "
        return self._session.say(lifted + do("resume") + " shows where its work stood.")
