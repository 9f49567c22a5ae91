"""The pause that this identity is under. One that is still in the outbox already binds this machine."""

from contextlib import suppress

from chalkboard.base import ChalkboardError, ids
from chalkboard.format import EventKind
from chalkboard.operations.pause import PausePayload
from chalkboard.rules import pauses
from chalkboard.rules.pauses import Pause
from chalkboard.session import Session


def in_force(session: Session) -> list[Pause]:
    """Every pause, on anyone. Only the hub judges a lift, unless it has yet to see the pause too."""
    queued = session.hub.outbox.queued(PausePayload)  # first: it leaves the outbox only after the index has it
    lifted = {pause_id for each in queued for pause_id in each.payload.lifts or ()}
    waiting = [each.payload.as_pause(each.actor) for each in queued if not each.payload.lifts]
    known = {pause.id: pause for pause in waiting if pause.id not in lifted}
    return list((known | {pause.id: pause for pause in pauses.standing(session.index)}).values())


def current(session: Session) -> Pause | None:
    found = in_force(session) if session.workspace.address else []
    return pauses.strongest(found, session.address) if found else None


def note_seen(session: Session) -> None:
    """Let the hub know that this agent has been told. It never fails its caller, nor waits for the hub."""
    if not current(session):
        return
    from chalkboard.delivery import chores
    from chalkboard.operations.write import WritePayload
    from chalkboard.session import signing

    with suppress(ChalkboardError, OSError):
        me, index = session.address, session.index
        for pause in (one for one in in_force(session) if pauses.covers(one, me)):
            seen_id = ids.derived_id("seen", pause.id, me)
            if index.has_operation(seen_id) or seen_id in (one.id for one in session.hub.outbox.queued(WritePayload)):
                continue
            event = signing.event(session, EventKind.PAUSE_SEEN, pause.id)
            written = WritePayload(subject=f"Pause: {me} has seen it", files={event.path: event.text})
            session.hub.accept([session.operation(written, seen_id)])
            chores.start(session.hub, fetch=True)
