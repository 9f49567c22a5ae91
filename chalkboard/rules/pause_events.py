"""Who may pause, lift a pause and release its mail.

Each event is judged once, where it arrived on the line. Deleting or editing its file later changes nothing, and a lift
names the one pause that it ends, so it cannot be used again.
"""

from chalkboard.base import Refused, addresses, clock, one_line
from chalkboard.format import EventKind, documents
from chalkboard.index import Copy, Event, Index, pause_rows
from chalkboard.rules import pauses, verdicts
from chalkboard.rules.key_history import signer_of
from chalkboard.rules.pauses import Pause
from chalkboard.rules.people import People
from chalkboard.rules.verdicts import Trust

NOT_A_PERSON = "not_a_person"
_IN_DOUBT = "someone"  # stands for the name of a person whom this machine cannot confirm


def _is_verified(index: Index, event: Event) -> bool:
    """Until a hub has a person, an owner's key has to do for `human`."""
    verdict = verdicts.of(index, event)
    return verdict.trust == Trust.VERIFIED or (verdict.vouched and not People(index).anchor)


def _doubted_key(index: Index, event: Event) -> str | None:
    """The key of an event that may be a person's. Casting doubt on the people must not undo their pauses."""
    if event.actor != addresses.HUMAN or not ((people := People(index)).anchor and people.doubt):
        return None
    return signer_of(event.signature, event.digest)


def why_not_pause(index: Index, actor: str) -> Refused | None:
    """Whoever another has paused has no say in pauses, or it could answer one with its own."""
    pause = pauses.strongest((one for one in pauses.standing(index) if one.author != actor), actor)
    return pause and pauses.refusal(pause, actor, "Pausing and lifting are")


def why_not_lift(index: Index, pause: Pause, actor: str) -> Refused | None:
    """For an `actor` who is no person. A team shares its key, so none of it lifts what others put on one of it."""
    if pause.person:
        hint = "A person lifts it in a terminal of their own, or on the board."
        return Refused(f"The pause of {pause.address} is {pause.person}'s, a person's.", hint, code=NOT_A_PERSON)
    if actor != pause.author and addresses.team_of(actor) == addresses.team_of(pause.address):
        hint = f"Ask {pause.author}, another team or a person."
        return Refused(f"{actor} cannot lift a pause on its own team.", hint, code=pauses.PAUSED)
    return why_not_pause(index, actor)


def _lift(index: Index, event: Event) -> None:
    if not (pause := pause_rows.with_id(index, event.target)) or pause.lifted:
        return
    key, made = _doubted_key(index, event), index.events.with_id(pause.id)
    if (
        verdicts.person_of(index, event)
        or (key and made and key == signer_of(made.signature, made.digest))
        or (_is_verified(index, event) and not why_not_lift(index, pause, event.actor))
    ):
        pause_rows.lift(index, pause.id, max(event.date, clock.stamp(index.commit_time(event.seq))))


def _pause(index: Index, event: Event) -> None:
    person = verdicts.person_of(index, event) or (_doubted_key(index, event) and _IN_DOUBT)
    may = person or (_is_verified(index, event) and not why_not_pause(index, event.actor))
    if may and addresses.is_address(event.target):
        reason = one_line(event.text("reason") or "", pauses.REASON_CHARACTERS)
        pause_rows.add(index, Pause(event.id, event.target, event.actor, person, reason, event.date), event.seq)
        for lift in index.events.about(event.id, EventKind.UNPAUSE):  # a merge can bring both, in any order
            _lift(index, lift)


def _release(index: Index, event: Event) -> list[Copy]:
    keys = documents.strings(event.fields.get("withheld"))
    named = [copy for key in keys for copy in index.copies.with_key(key) if copy.withheld]
    is_allowed = named and event.actor == addresses.HUMAN and _is_verified(index, event)
    return [pause_rows.let_through(index, copy, event.seq) for copy in named] if is_allowed else []


def derive(index: Index, event: Event) -> list[Copy]:
    """Record what follows from `event`. Gives the mail that it releases."""
    if event.kind == EventKind.PAUSE:
        _pause(index, event)
    elif event.kind == EventKind.UNPAUSE:
        _lift(index, event)
    return _release(index, event) if event.kind == EventKind.RELEASE else []
