"""What an action does where several hubs are covered: gather from them all, or go to the one that it is about."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from chalkboard.actions import Action, Answer
from chalkboard.base import ChalkboardError, Refused, TryLater, addresses, do, ids, one_line, tip
from chalkboard.index import work
from chalkboard.mail import announcing, queue
from chalkboard.rules import directory
from chalkboard.session import Session, covering
from chalkboard.session.covering import Covered

Value = TypeVar("Value")
Parts = list[tuple[Covered, Answer[Value]]]

_SHORTEST_PREFIX = 3


def synced(session: Session, max_age: float | None = 0) -> list[Covered]:
    covering.sync_all(covered := covering.sessions(session), max_age)
    return covered


def urgent_first(covered: Sequence[Covered]) -> list[Covered]:
    """A hub that is down comes last, since what it shows stays unread and would always take the room."""

    def rank(each: Covered) -> tuple[bool, bool]:
        return bool(each.offline), not any(copy.is_urgent for copy in announcing.worth_announcing(each))

    return sorted(covered, key=rank)


def from_each(covered: Sequence[Covered], run: Callable[[Covered], Answer[Value]]) -> Parts[Value]:
    """A hub that fails counts as one that could not be read, unless they all do."""
    parts, failures = [], []
    for each in covered:
        try:
            parts.append((each, run(each)))
        except (ChalkboardError, OSError) as error:
            each.note(error)
            failures.append(error)
    if not parts:
        raise failures[0]
    return parts


def gathered(covered: Sequence[Covered], parts: Parts[Value], *, found: bool = True) -> Answer[Value]:
    """One answer, with the value of the first part.

    It fails if no hub could be read; or if nothing was `found` on those that could, since that is then no "nothing".
    """
    from chalkboard.actions.mail.check import MarkRead

    down, answered = covering.unreadable(covered), [each for each, _ in parts]
    failure = down if not found or all(each.offline for each in covered) else None
    fields = covering.heading(covered) | covering.merged([(each, done.json) for each, done in parts])
    texts = [f"[{each.name}] {done.text}" for each, done in parts]
    silent = [each for each in covered if each not in answered]  # in a wait, also those with no news
    texts += [f"[{each.name}] Could not be read. {each.offline}" for each in silent if each.offline]
    marks = [done.mark.token.replace(hub=each.name) for each, done in parts if isinstance(done.mark, MarkRead)]
    return Answer(
        parts[0][1].value,
        fields | ({"offline": str(failure)} if failure else {}),
        "\n\n".join(texts),
        failure,
        MarkRead(token=marks[0].replace(others=[mark.as_json() for mark in marks[1:]])) if marks else None,
        any(done.has_mail for _, done in parts),
    )


def _knows(session: Session, reference: str, kinds: str) -> int:
    """2 if `reference` names something here, 1 if an id starts with it, and otherwise 0."""
    index, key, wanted = session.index, one_line(reference).strip(), ids.as_id(reference) or ""
    if ("task" in kinds and work.task(index, key)) or ("thread" in kinds and index.copies.in_thread(key, 1)):
        return 2
    if "mail" not in kinds:
        return 0
    known = [*index.copies.ids_starting(wanted, 2), *(item.id for item in queue.items(session))] if wanted else []
    if wanted in known or index.copies.with_id(wanted):
        return 2
    return len(wanted) >= _SHORTEST_PREFIX and any(each.startswith(wanted) for each in known)


def _knowing(covered: Sequence[Covered], reference: str, kinds: str) -> list[Covered]:
    ranks = [_knows(each, reference, kinds) for each in covered]
    return [each for each, rank in zip(covered, ranks, strict=True) if rank and rank == max(ranks)]


def hub_of(covered: Sequence[Covered], reference: str, kinds: str) -> tuple[Covered, str]:
    """The hub that has what `reference` names, and the reference without any `HUB:`.

    `kinds` holds some of the words mail, thread and task; and held, if a task that I hold is meant before any other.
    """
    name, _, rest = reference.partition(":")
    if rest and (named := [each for each in covered if each.name == name.lower()]):
        return named[0], rest
    # A message that is already known is the one that was seen. A key may by now be on another hub too.
    if not ("task" not in kinds and "thread" not in kinds and _knowing(covered, reference, kinds)):
        covering.sync_all([each for each in covered if not each.is_synced])
    found, shown = _knowing(covered, reference, kinds), one_line(reference, 96)
    if not found and "task" not in kinds:
        for each in covered:
            each.offline = each.fetch_history(offline=each.offline) or each.offline
        found = _knowing(covered, reference, kinds)
    if "held" in kinds:
        rows = [(each, work.task(each.index, reference.strip())) for each in found]
        found = [each for each, row in rows if row and row.is_open and row.owner == each.address] or found
    if found[1:]:
        choices = " or ".join(f"{each.name}:{shown}" for each in found)
        raise Refused(f"{shown!r} is on {len(found)} hubs.", f"Say which: give it as {choices}.", code="ambiguous")
    if not found and (down := covering.unreadable(covered)):
        raise TryLater(f"{shown!r} is on no hub that could be read. {down}", code=down.code)
    chosen = (found or covered)[0]
    chosen.is_synced = chosen.is_synced and not chosen.offline  # the hub that matters is waited for in full
    return chosen, reference


def at(each: Covered, run: Callable[[Session], Answer[Value]]) -> Answer[Value]:
    """Do it on one hub. The hints of a failure keep that hub, whichever session words them later."""
    from chalkboard.actions.mail.check import MarkRead

    try:
        done = run(each)
    except ChalkboardError as error:
        error.advice = type(error.advice)(each.say(error.advice))
        raise
    mark = MarkRead(token=done.mark.token.replace(hub=each.name)) if isinstance(done.mark, MarkRead) else done.mark
    fields: Mapping[str, object] = {"hub": each.hub.location.name, **done.json, "hub_name": each.name}
    return done._replace(json=fields, mark=mark)


def routed(session: Session, action: Action[Value]) -> Answer[Value]:
    field, kinds = action.about
    if not (reference := getattr(action, field)):
        return action.run(session)
    each, reference = hub_of(covering.sessions(session), reference, kinds)
    return at(each, action.replace(**{field: reference}).run)


def with_hub_named(session: Session, refusal: Refused, to: str | Sequence[str]) -> Refused:
    """New mail is never sent to another hub unasked, but the refusal can say where its recipients are."""
    names = list(map(addresses.fold, addresses.split(to)))
    for each in session.at_added_hubs() if refusal.code == "unknown_recipient" else ():
        if all(directory.exists(each.index, directory.canonical(each.index, one)) for one in names):
            name = each.workspace.hub_name
            refusal.advice = f"The hub {name} has it." + tip("hub", f" To send it there, add {{}} {name}.")
            break
    return refusal


def require_joined(session: Session, action: Action[Any]) -> None:
    """`HUB:KEY` must not be looked for at home."""
    name, _, rest = (getattr(action, action.about[0]) or "").partition(":")
    for each in session.workspace.named_hubs:
        if rest and each.name == name.lower() and session.chosen_address not in each.joined:
            hint = "Join it with " + do("hub add", each.name) + "."
            raise Refused(f"{session.chosen_address} has not joined {each.name}.", hint, code="not_found")


def init_at_added_hub(session: Session, action: Any) -> Answer[Any] | None:
    """Hints at any hub name `init`. Run as printed, it must not make an added hub the workspace's own."""
    from chalkboard.actions.init import Joined
    from chalkboard.git import project_settings
    from chalkboard.roster import cards, other_hubs
    from chalkboard.rules import hub_policy

    workspace, named = session.workspace, session.workspace.named_hub
    if (
        not (named and workspace.address)
        or action.invitation
        or (action.team or "").lower() not in ("", workspace.address)
    ):
        return None
    with project_settings.adopting(workspace.checkout, named.location) as remarks:
        delay = other_hubs.add(session, named.name, named.location).delay
    if action.description or action.key:
        delay, more = cards.join(session, action.description, action.key)
        remarks += more
    session.remark(*remarks)
    status, is_old = "queued" if delay else "joined", hub_policy.is_first_generation(session.index)
    joined = Joined(session.address, named.location.name, str(workspace.hub_list_path), False, is_old, status, remarks)
    return Answer(joined, joined._asdict(), f"{status}: {joined.team} on {named.name} ({joined.hub})")


# After these, others will write back.
_WRITING = ("mail send", "mail send batch", "mail reply", "ask", "task add", "task plan", "task claim", "reserve")


def join_before_writing(session: Session, action: Action[Any]) -> None:
    """So that the answer is seen: only the hubs that an address has joined are covered."""
    named = session.workspace.named_hub
    if action.command in _WRITING and named and session.chosen_address not in named.joined:
        from chalkboard.roster import other_hubs

        if other_hubs.may_join(session.chosen_address):
            other_hubs.add(session, named.name, named.location)
            session.remark(f"{session.chosen_address} has joined {named.name}. See " + do("hub list") + ".")
