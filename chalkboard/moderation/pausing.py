"""Pausing agents, and lifting a pause."""

from contextlib import suppress
from typing import NamedTuple

from chalkboard.base import Refused, TryLater, addresses, clock, do, first_few, quote, theirs
from chalkboard.delivery.courier import Courier
from chalkboard.format import EventKind, secrets
from chalkboard.operations.pause import PausePayload
from chalkboard.rules import directory, pause_events, pauses
from chalkboard.rules.key_history import KeyHistory
from chalkboard.rules.pauses import Pause
from chalkboard.rules.people import People
from chalkboard.session import Session, no_terminal, own_pause, person_keys, signing


class Paused(NamedTuple):
    address: str
    pauses: list[Pause]  # the one that was made, or those that were lifted
    delay: TryLater | None = None  # why it is only queued


def _fetch(session: Session) -> TryLater | None:
    """Without delivering: what the agents have queued here must not get ahead of their pause."""
    try:
        with session.hub.locked():
            Courier(session.hub).take_turn(Courier.fetch)
    except TryLater as offline:
        return offline
    return None


def _target(session: Session, typed: str | None) -> str:
    name = addresses.EVERYONE if typed is None else directory.canonical(session.index, addresses.parse(typed))
    if addresses.team_of(name) in (addresses.HUMAN, addresses.POSTMASTER):
        raise Refused(f"{name} is no agent, and cannot be paused.", "Name an agent or a team.", code="bad_address")
    return name


def _require_known(session: Session, name: str) -> None:
    if group := directory.group(session.index, name):
        hint = f"Pause each of {first_few(group.members, 8)}, or name nobody to pause all."
        raise Refused(f"{name} is a group, which an agent can leave.", hint, code="bad_address")
    if name != addresses.EVERYONE:
        directory.seen(session.index, name)


def as_human(session: Session, what: str) -> Session:
    """A person, asked only where one is at the door. Until a hub has a person, an owner's key has to do."""
    if session.person:
        return session
    if not People(session.index).exist():
        return _verified(session.acting_as(addresses.HUMAN))
    if not session.door.has_person():
        raise no_terminal()
    return person_keys.ask_person(session, what)


def _verified(session: Session) -> Session:
    history, team = KeyHistory(session.index), session.team
    if "~" in session.address or any(signing.approved_key(session, history, one) for one in history.vouchers(team)):
        return session
    hint = "Use a machine that has one, or see " + do("key list") + "."
    whose = "of an owner" if team == addresses.HUMAN else f"for {team}"
    raise Refused(
        f"That takes a verified sender, and this machine has no approved key {whose}.", hint, code="unverified"
    )


def _speaker(session: Session, what: str) -> Session:
    """Whoever types this at a terminal with a person's key is that person, unless they name an agent to act as."""
    is_typed = session.door.has_person() and person_keys.here(session)
    if is_typed or (session.workspace.address or addresses.HUMAN) == addresses.HUMAN:
        return as_human(session, what)
    return _verified(session)


def pause(session: Session, typed: str | None, reason: str) -> Paused:
    secrets.refuse(reason, "the reason")
    offline = _fetch(session)
    if offline and not session.hub.synced_at:
        raise offline
    address = _target(session, typed)
    _require_known(session, address)
    signer = _speaker(session, f"Pause {address}, until a person lifts it:\n{quote(reason)}")
    me, person = signer.address, signer.person.name if signer.person else None
    if refusal := pause_events.why_not_pause(session.index, me):
        raise refusal
    if not person and session.door.has_person():
        cure = "A person's pause takes a person's key on this machine: " + theirs("person add", "NAME")
        session.remark(f"This pause is {me}'s, so agents can lift it. " + cure)
    for earlier in own_pause.in_force(session):
        if (earlier.address, earlier.author, earlier.person, earlier.reason) == (address, me, person, reason):
            delay = offline or session.hub.sync(now=True)
            return Paused(address, [earlier], None if earlier in pauses.standing(session.index) else delay)
    event = signing.event(signer, EventKind.PAUSE, address, reason=reason)
    payload = PausePayload(address=address, events=[event], reason=reason, person=person, date=clock.stamp())
    return Paused(address, [payload.as_pause(me)], signer.submit(payload, offline=offline))


def lift(session: Session, typed: str | None) -> Paused:
    """Every pause on exactly that address, or none of them."""
    offline = session.hub.sync_if_possible()
    address, standing = _target(session, typed), own_pause.in_force(session)
    if not (chosen := [one for one in standing if one.address == address]):
        if offline:
            raise offline
        _require_known(session, address)
        if other := pauses.strongest(standing, address) or (
            address == addresses.EVERYONE and next(iter(standing), None)
        ):
            cause = f"There is no pause of {address} as such, but there is one of {other.address}."
            raise Refused(cause, "To lift that: " + do("pause", other.address, undo=True), code="not_found")
        return Paused(address, [])
    what = f"Lift the pause of {address}:\n" + "\n".join(quote(one.reason) for one in chosen)
    wants_person = any(one.person for one in chosen) and session.door.has_person()
    signer = as_human(session, what) if wants_person else _speaker(session, what)
    for one in () if signer.person else chosen:
        if refusal := pause_events.why_not_lift(session.index, one, signer.address):
            raise refusal
    events = [signing.event(signer, EventKind.UNPAUSE, one.id) for one in chosen]
    if signer.person and not offline:
        with suppress(TryLater):  # mail that overflowed during the prompt must come before the lift
            session.hub.sync()
    payload = PausePayload(address=address, events=events, lifts=[one.id for one in chosen])
    return Paused(address, chosen, signer.submit(payload, offline=offline))
