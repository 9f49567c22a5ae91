"""A label of its own for one session of an agent host, and retiring it when that session is long gone."""

import time
from contextlib import suppress

from chalkboard.base import Refused, files
from chalkboard.index import work
from chalkboard.roster import editing, presence
from chalkboard.roster.presence import Activity
from chalkboard.rules import directory, leases
from chalkboard.session import Session, bindings
from chalkboard.session.bindings import Anchor, Binding, Origin

GONE_SECONDS = 86400


def _named(session: Session) -> list[Binding]:
    return [each for each in bindings.every(session.environment, session.hub.location) if each.origin == Origin.NAMED]


def assign(session: Session, anchor: Anchor, kept: str | None = None) -> str:
    """Bind a new name under my team, or `kept`, to a host's session. Uses no network; `open_inbox` tells the hub."""
    environment, location = session.environment, session.hub.location
    # Sessions start together, and a host may run two of our hooks for one event.
    with files.locked(session.hub.folder / "lock-names", 3):
        if (found := bindings.find(environment, location, anchor)) and found.origin == Origin.NAMED:
            return found.address
        address, taken = kept, {each.address for each in _named(session)}
        while not address or (address in taken and not kept):
            address = f"{session.team}#{editing.unused_name(session)}"
        bindings.bind(environment, location, anchor, address, Origin.NAMED)
    return address


def open_inbox(session: Session) -> None:
    if not directory.exists(session.index, session.address):
        editing.change_entry(session, session.address, f"Label: {session.address}", {"description": "One session"})


def _holds_something(session: Session, address: str) -> bool:
    return bool(leases.held_by(session.index, address) or work.held_tasks(session.index, address))


def _is_long_gone(session: Session, binding: Binding) -> bool:
    if not (found := presence.of(session, binding.address)):
        return time.time() - binding.since > presence.UNHEARD_SECONDS + GONE_SECONDS
    return found.activity == Activity.EXITED and time.time() - found.since > GONE_SECONDS


def retire_gone(session: Session) -> None:
    """Retire the names that were given on this machine, whose sessions are long gone, and that hold nothing."""
    named = _named(session)
    gone = {each.address for each in named} - {each.address for each in named if not _is_long_gone(session, each)}
    if not gone or session.hub.try_sync():  # only the hub knows what they hold
        return
    for address in sorted(gone):
        if not _holds_something(session, address):
            with suppress(Refused):
                if directory.exists(session.index, address):
                    editing.retire(session.acting_as(address), "That session has ended")
                anchors = [each.anchor for each in named if each.address == address]
                for anchor in anchors:
                    bindings.unbind(session.environment, session.hub.location, [anchor])
