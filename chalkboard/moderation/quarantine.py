"""Held mail: what is there and why, and letting it through."""

from collections.abc import Sequence
from typing import NamedTuple

from chalkboard.base import Refused, addresses, count, do, first_few, ids, one_line
from chalkboard.format import EventKind, State
from chalkboard.index import Copy, Index, pause_rows
from chalkboard.mail import mailbox
from chalkboard.moderation import decisions, pausing
from chalkboard.rules import loops, pauses
from chalkboard.rules.loops import Loop
from chalkboard.session import Session


class Held(NamedTuple):
    """The copies that are held for one reason. `loop.id` is empty where that reason is not a loop."""

    loop: Loop
    copies: list[Copy]


def held(index: Index) -> list[Held]:
    by_hand = Loop("", "manual", "it was put in quarantine by hand", "", "", [], {})
    reasons: dict[int | None, Loop] = {}
    groups: dict[str, Held] = {}
    for copy in index.copies.held():
        if copy.moved not in reasons:
            events = index.events.in_commit(copy.moved, EventKind.LOOP, EventKind.HOLD)
            reasons[copy.moved] = Loop.of(events[0]) if events else by_hand
        loop = (
            by_hand._replace(rule=pauses.PAUSED, reason=_under_pause(index, copy))
            if copy.withheld
            else reasons[copy.moved]
        )
        groups.setdefault(loop.id or loop.reason, Held(loop, [])).copies.append(copy)
    return list(groups.values())


def _under_pause(index: Index, copy: Copy) -> str:
    pause = pause_rows.with_id(index, copy.withheld or "")
    return f"it was sent during {f'the pause of {pause.address}' if pause else 'a pause'}; only a person releases it"


def release(session: Session, wanted: Sequence[str] | None) -> list[Held]:
    """Put the messages or whole loops with these ids back in their inboxes; None means everything held.

    That also ends their loops: repeats are accepted again, and the rules start counting afresh.
    """
    if not session.workspace.address:
        session = session.acting_as(addresses.POSTMASTER)
    session.hub.sync()
    groups = held(session.index)
    # A loop's latest record names all its parties. One with nothing held can still be refusing its sender.
    standing = {loop.id: loop for loop in loops.standing(session.index)}
    groups = [group._replace(loop=standing.pop(group.loop.id, group.loop)) for group in groups]
    if wanted is not None:
        groups += [Held(loop, []) for loop in standing.values()]
        chosen = {found for prefix in wanted for found in _find(session, groups, prefix)}
        groups = [
            Held(loop, copies)
            for loop, every in groups
            if (copies := [copy for copy in every if {loop.id, copy.id} & chosen]) or loop.id in chosen
        ]
    if withheld := {copy.id for group in groups for copy in group.copies if copy.withheld}:
        what = f"Release what paused agents sent: {first_few([one_line(each, 96) for each in sorted(withheld)], 20)}"
        session = pausing.as_human(session, what)
    releases = []
    for loop, copies in groups:
        for batch in [copies[start : start + 1000] for start in range(0, len(copies), 1000)] or [[]]:
            messages = list(dict.fromkeys(copy.id for copy in batch))
            event = {
                "id": ids.new_id(),
                "kind": EventKind.RELEASE,
                "target": loop.id or messages[0],
                "messages": messages,
            }
            event |= {"loop": loop.id, "parties": loop.parties} if loop.id else {}
            if keys := list(dict.fromkeys(copy.key for copy in batch if copy.withheld)):
                event["withheld"] = keys
            subject = f"Release: {session.address}: {count(len(batch), 'held message')}"
            releases.append(decisions.Decision(subject, [event], copies=batch, state=State.UNREAD))
    decisions.carry_out(session, releases)
    return groups


def _find(session: Session, groups: list[Held], prefix: str) -> set[str]:
    known = {name for loop, copies in groups for name in (loop.id, *(copy.id for copy in copies))}
    typed = prefix.strip().lower()
    found = {name for name in known if name and (name == typed or (len(typed) > 2 and name.startswith(typed)))}
    if len(found) > 1 and typed not in found:
        raise Refused(
            f"Several ids start with {typed}: {', '.join(sorted(found)[:4])}.", "Type more of it.", code="ambiguous"
        )
    if found:
        return {typed} & found or found
    hint = do("postmaster held") + " lists what is."
    try:
        states = " and ".join(sorted({copy.state for copy in mailbox.find(session, prefix)}))
    except Refused:
        raise Refused(f"Nothing with the id {one_line(prefix, 40)!r} is held.", hint, code="not_found") from None
    raise Refused(f"Message {typed} is {states}, not held.", hint, code="not_held")
