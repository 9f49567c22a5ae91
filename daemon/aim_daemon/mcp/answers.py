"""What the tools and resources answer: the library's own JSON, a page at a time."""

from collections.abc import Sequence
from typing import Any, cast

from chalkboard.actions import Action, Answer, several_hubs
from chalkboard.actions.mail.check import CheckMail
from chalkboard.actions.mail.list import ListMail
from chalkboard.actions.mail.read import ReadMail
from chalkboard.actions.mail.thread import ShowThread
from chalkboard.actions.reservations import ListLeases
from chalkboard.actions.resume import ShowResume
from chalkboard.actions.roster import SetCard
from chalkboard.actions.who import ListRoster
from chalkboard.base.errors import TryLater
from chalkboard.mail import notices, present, unread_report
from chalkboard.mail.unread_report import Inbox
from chalkboard.roster import cards
from chalkboard.rules import directory
from chalkboard.rules.task_state import TaskSurvey
from chalkboard.session import Session, covering
from chalkboard.tasks import waiting
from chalkboard.tasks.lookout import Lookout
from chalkboard.tasks.waiting import Vigil, Woken

Json = dict[str, Any]

PAGE = 12_000  # characters of mail; hosts cut a result at 25,000 tokens, and some scripts take two a character
MOST = 50
_LISTED = 20
_FRESH_SECONDS = 5.0


def max_age(session: Session) -> float:
    """Agents call tools in bursts, which share one fetch. Looking at a hub on this machine costs nothing."""
    return 0 if session.hub.location.path else _FRESH_SECONDS


def bounded(value: Any) -> Any:
    """`value` with no list over MOST entries; `<name>_omitted` counts the rest."""
    if isinstance(value, list | tuple):
        return [bounded(item) for item in value[:MOST]]
    if not isinstance(value, dict):
        return value
    long = {name: item for name, item in value.items() if isinstance(item, list | tuple) and len(item) > MOST}
    omitted = {f"{name}_omitted": len(item) - MOST for name, item in long.items()}
    return {name: bounded(item) for name, item in value.items()} | omitted


def _paging(offset: int, shown: int, total: int) -> Json:
    remaining = max(0, total - offset - shown)
    return {"remaining": remaining} | ({"next_offset": offset + shown} if remaining else {})


def start(session: Session, card: SetCard, memberships: Sequence[Action[Any]]) -> Json:
    view = session.look()
    remarks = [] if view.offline or directory.exists(session.index, view.team) else cards.join(session)[1]
    if card.as_json() and not view.offline:
        card.perform(session)
    for action in memberships:
        action.perform(session)
    if session.workspace.covered():
        found = {**ShowResume(max_age=max_age(session)).perform(session).json}
        covered = several_hubs.synced(session, None)
        rosters = several_hubs.from_each(covered, lambda each: Answer(None, _short_roster(each), ""))
        found |= covering.merged([(each, done.json) for each, done in rosters])
    else:
        found = {**ShowResume(max_age=None).perform(session).json, **view.as_json(), **_short_roster(session)}
    return found | ({"warnings": remarks} if remarks else {})


def _short_roster(session: Session) -> Json:
    members, shown = ListRoster(max_age=None).perform(session).value.members, ("address", "description", "task")
    listed = [{key: getattr(one, key) for key in shown if getattr(one, key)} for one in members[:_LISTED]]
    return {"roster": listed, "roster_omitted": max(0, len(members) - _LISTED)}


def inbox(session: Session, limit: int = _LISTED, offset: int = 0, include_read: bool = False) -> Json:
    listing = ListMail(limit=limit, offset=offset, include_read=include_read, max_age=max_age(session))
    done = listing.perform(session)
    view, messages, remaining, *_ = done.value
    paging = _paging(offset, len(messages), offset + len(messages) + remaining)
    if covered := covering.sessions(session):
        alerts = [(each, unread_report.inbox(each, view, [], 0).as_json()) for each in covered]
        return covering.merged(alerts) | dict(done.json) | paging
    return unread_report.inbox(session, view, messages, remaining).as_json() | paging


def vigil(session: Session, seconds: float, reference: str | None) -> Vigil:
    if reference and (covered := covering.sessions(session)):
        session, reference = several_hubs.hub_of(covered, reference, "mail task")
    return Vigil.about(session, seconds, reference)


def awaited_anywhere(lookout: Lookout) -> Json | None:
    parts = [(each, awaited(each, woken)) for each, woken in lookout.look()]
    return covering.heading(lookout.covered) | covering.merged(parts) if parts else None


def awaited(session: Session, woken: Woken) -> Json:
    """What has ended a wait, without bodies."""
    messages = [present.summary(session, copy) for copy in woken.mail[:_LISTED]]
    held = [*filter(None, [notices.held_news(session)])]
    found = Inbox(session.look(None), messages, len(woken.mail) - len(messages), notices=held).as_json()
    if held:  # or it would end every later wait at once
        notices.note_told(session, [held[0].id])
    found |= (
        {"tasks": [TaskSurvey(session.index).task(row).as_json() for row in woken.tasks[:5]]} if woken.tasks else {}
    )
    is_cut_short = woken.failure and woken.failure.code not in (waiting.TIMED_OUT, TryLater.code)
    if woken.failure and is_cut_short:
        found |= {"ended": woken.failure.code, "reason": str(woken.failure.worded(session.say))}
    found |= {"ended": "held"} if woken.is_held else {}
    found |= {"ended": "unpaused"} if woken.is_unpaused else {}
    return found | {"timed_out": bool(woken.failure) and not is_cut_short}


def read_next(session: Session) -> Answer[Any]:
    return CheckMail(budget=PAGE, max_age=max_age(session)).perform(session)


def read_message(session: Session, prefix: str, offset: int) -> Answer[Any]:
    """Only its last page marks it read."""
    done = ReadMail(message_id=prefix).perform(session)
    view, messages = done.value
    room, longest = PAGE // len(messages), max(len(mail.body or "") for mail in messages)
    more = longest > offset + room
    page = [mail._replace(body=(mail.body or "")[offset : offset + room], truncated=more) for mail in messages]
    fields = Inbox(view, page, 0).as_json() | _paging(offset, room, longest)
    fields |= {"hub_name": done.json["hub_name"]} if "hub_name" in done.json else {}
    return done._replace(json=fields, mark=None if more or offset > longest else done.mark)


def read_thread(session: Session, reference: str, offset: int = 0) -> Answer[Any]:
    done = ShowThread(reference=reference, offset=offset, budget=PAGE, max_age=max_age(session)).perform(session)
    return done._replace(json={**done.json, **_paging(offset, len(done.value.messages), done.value.total)})


def _page(done: Answer[Any], key: str, offset: int) -> Json:
    every = cast(list[object], done.json[key])
    page = every[offset : offset + MOST]
    return {**done.json, key: page, **_paging(offset, len(page), len(every))}


def roster(session: Session, offset: int = 0) -> Json:
    return _page(ListRoster(max_age=max_age(session)).perform(session), "members", offset)


def leases(session: Session, pattern: str | None = None, offset: int = 0) -> Json:
    return _page(ListLeases(path=pattern, max_age=max_age(session)).perform(session), "leases", offset)
