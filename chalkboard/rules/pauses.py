"""Who is paused, and what that keeps from them. `pause_events` says which pauses count."""

from collections.abc import Iterable

from chalkboard.base import Hint, Refused, addresses, clock, do, one_line, quote
from chalkboard.format import EventKind
from chalkboard.index import Copy, Index, pause_rows
from chalkboard.index.pause_rows import Pause as Pause
from chalkboard.index.pause_rows import standing as standing
from chalkboard.rules import directory, verdicts

PAUSED, WITHHELD = "paused", "withheld"
REASON_CHARACTERS = 500
RESPITE_SECONDS = 300  # the least that an agent has, after a pause, to take up its work again


def covers(pause: Pause, address: str) -> bool:
    team = addresses.team_of(address)
    return team not in (addresses.HUMAN, addresses.POSTMASTER) and pause.address in (addresses.EVERYONE, team, address)


def strongest(found: Iterable[Pause], address: str) -> Pause | None:
    """The latest that covers `address`, a person's before an agent's."""
    return max(reversed([one for one in found if covers(one, address)]), key=lambda one: bool(one.person), default=None)


def of(index: Index, address: str) -> Pause | None:
    """The pause that `address` is under."""
    return strongest(standing(index), address)


def is_excused(index: Index, address: str) -> bool:
    """Whether it is paused, or was until just now, so that its absence says nothing."""
    recently = clock.stamp(clock.seconds(clock.stamp()) - RESPITE_SECONDS)
    return bool(strongest(pause_rows.lasting_beyond(index, recently), address))


def covered(index: Index, pause: Pause) -> list[str]:
    """The addresses that it stops today."""
    found = [name for name in directory.known(index) if covers(pause, name) and not directory.retirement(index, name)]
    return found or [pause.address] * (pause.address != addresses.EVERYONE)


def seen_by(index: Index, pause: Pause) -> list[str]:
    events = index.events.about(pause.id, EventKind.PAUSE_SEEN)
    told = (event.actor for event in events if addresses.is_address(event.actor) and verdicts.is_genuine(index, event))
    return [name for name in dict.fromkeys(told) if covers(pause, name)]


def by_whom(pause: Pause) -> str:
    return f"{pause.person}, a person" if pause.person else pause.author


def explanation(pause: Pause, address: str) -> Hint:
    """All that a paused agent needs to know."""
    return (
        f"{address} is PAUSED by {by_whom(pause)}. Stop work and end your turn; nothing is owed meanwhile. "
        + "You can still write to a person with "
        + do("mail send", addresses.HUMAN, "SUBJECT")
        + ", read mail with "
        + do("mail check")
        + ", and wait for the end with "
        + do("wait")
        + f". The reason given:\n{quote(one_line(pause.reason, REASON_CHARACTERS))}"
    )


def refusal(pause: Pause, address: str, what: str) -> Refused:
    return Refused(f"{what} refused.", explanation(pause, address), code=PAUSED, details={"pause": pause.id})


def require_free(index: Index, actor: str, what: str) -> None:
    """`what` starts the refusal, as in `Claims are`."""
    if pause := of(index, actor):
        raise refusal(pause, actor, what)


def require_may_write(pause: Pause | None, sender: str, recipients: Iterable[str | None]) -> None:
    if pause and set(recipients) != {addresses.HUMAN}:
        raise refusal(pause, sender, "Mail to anyone but human is")


def withholding(index: Index, copy: Copy) -> Pause | None:
    """The pause that keeps a copy which arrives now from its recipient."""
    if copy.recipient == addresses.HUMAN or not (found := standing(index)):
        return None
    return strongest(found, directory.canonical(index, addresses.fold(copy.sender or "")))


def shown_to(reader: str | None, copies: list[Copy]) -> list[Copy]:
    """Without what is withheld, and the copy that `human` got of it. A person must read it to decide."""
    hidden = {(copy.id, copy.seq) for copy in copies if copy.withheld and reader not in (addresses.HUMAN, copy.sender)}
    return [copy for copy in copies if (copy.id, copy.seq) not in hidden]


def withheld_refusal(copy: Copy) -> Refused:
    cause = f"{one_line(copy.id, 96)} was sent by a paused agent, and is withheld until a person releases it."
    return Refused(cause, "See " + do("postmaster held") + ".", code=WITHHELD)
