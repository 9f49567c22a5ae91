"""The pages. Each reads the index as it is: none waits for the hub, and none changes it."""

from collections.abc import Callable, Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from aim_daemon.board import chart, envelope, fleet_pages, fleet_view, task_graph, thread_view
from aim_daemon.board.keyring import Voice
from aim_daemon.board.site import Banner, Visit
from chalkboard.actions.mail.search import SearchMail
from chalkboard.actions.who import ListRoster
from chalkboard.base import ChalkboardError, Refused, TryLater, addresses
from chalkboard.format import message
from chalkboard.index import work
from chalkboard.index.commit_log import Filter
from chalkboard.index.oversight import Concern
from chalkboard.mail import mailbox, outgoing, present, threads, unread_report, unsent
from chalkboard.moderation import quarantine
from chalkboard.reports import overview, timeline
from chalkboard.rules import directory, leases
from chalkboard.rules.people import People
from chalkboard.rules.verdicts import Trust
from chalkboard.session import person_keys

_ROWS, _LETTERS, _GROUPS, _STRETCHES = 40, 25, 10, 36
_PERIODS = {"1d": 86400, "7d": 7 * 86400, "30d": 30 * 86400}
_HISTORIES = {
    "everything": (),
    "mail": ("mail", "reply"),
    "receipts": ("read", "receipt"),
    "leases": ("reserve", "renew", "release", "forced", "expired"),
}


def first_screen(visit: Visit) -> Response:
    session, index = visit.session, visit.session.index
    visit.site.last_visit.note_look()
    hub, questions = fleet_view.fleet(session, visit.site.last_visit.since), fleet_view.questions(session)
    asked = {shown.question.id for shown in questions}
    attention, held, teams = overview.attention(session, shown=asked), quarantine.held(index), overview.backlogs(index)
    live, latest = leases.live(index), overview.threads(session, None, 7).rows
    listed = {row.mail.id for row in attention.rows}
    period = visit.text("period") if visit.text("period") in _PERIODS else ""
    traffic = overview.traffic(index, _PERIODS.get(period), _STRETCHES)
    return visit.render(
        "overview",
        hub=hub,
        questions=questions,
        agents=fleet_view.agents(hub),
        drawing=task_graph.draw([each.task for each in hub.tasks], 4),
        attention=attention,
        held=held,
        latest=[row for row in latest if row.mail.id not in listed | asked][: max(0, 4 - len(listed) - len(held))],
        teams=teams,
        unread=overview.unread_count(index),
        most_unread=max((team.unread for team in teams), default=0),
        leases=live,
        shown_leases=[leases.judged(index, lease) for lease in live[:4]],
        period=period,
        traffic=traffic,
        chart=chart,
        ring=chart.ring(traffic.routes),
    )


def mail(visit: Visit) -> Response:
    view, address, start = visit.text("view"), addresses.fold(visit.text("address")) or None, visit.number("start")
    commit, key = visit.text("commit"), visit.text("thread")
    if view in list(Concern):
        page, address = overview.concerning(visit.session, Concern(view), _ROWS, start), None
    elif view == "unread":
        page = overview.unread(visit.session, address, _ROWS, start)
    elif view == "commit":
        seq, chosen = timeline.position(visit.session.index, commit), Filter(address, thread=key or None)
        page = overview.of_commit(visit.session, seq, chosen, _ROWS, start)
    else:
        page, view = overview.threads(visit.session, address, _ROWS, start), "threads"
    query = {"view": view, "address": address, "commit": commit, "thread": key}
    return visit.render("mail", query=query, start=start, page=page, patience=overview.OVERDUE_SECONDS)


def held(visit: Visit) -> Response:
    every, start = quarantine.held(visit.session.index)[::-1], visit.number("start")
    groups = [
        (group, [present.summary(visit.session, copy) for copy in group.copies[: _ROWS if not group.loop.id else 8]])
        for group in every[start : start + _GROUPS]
    ]
    return visit.render("held", groups=groups, start=start, next=len(every) > start + _GROUPS and start + _GROUPS)


def teams(visit: Visit) -> Response:
    listed = ListRoster(everyone=True, max_age=None).perform(visit.session).value.members
    members, backlogs = {member.address: member for member in listed}, overview.backlogs(visit.session.index)
    live = [leases.judged(visit.session.index, lease) for lease in leases.live(visit.session.index)]
    counted = {backlog.address: backlog for backlog in sorted(backlogs)}
    return visit.render("teams", counted=counted, members=members, leases=live)


def thread_page(
    visit: Visit, key: str, at: str, reply: str, typed: Mapping[str, str] | None = None, refusal: Banner | None = None
) -> Response:
    """The page of the thread that holds the message `at`, or else its last."""
    site = visit.site
    key = key or mailbox.find(site.session, at)[0].thread
    every = threads.copies_of(site.session.index, key, site.identity)
    task = work.task(site.session.index, key)
    if task and not every:
        return fleet_pages.task(visit)
    if not every:
        for copy in site.session.index.copies.in_thread(key, 1):
            raise unread_report.unreadable(copy)
        raise Refused("There is no such thread.", code="not_found")
    positions = {copy.id: position for position, copy in enumerate(every)}
    start = positions.get(at, len(every) - 1) // _LETTERS * _LETTERS
    shown = thread_view.letters(site, every[start : start + _LETTERS], every[0].subject)
    later = every[start + _LETTERS].id if len(every) > start + _LETTERS else None
    draft = f"reply:{key.lower()}"
    typed = typed or visit.draft(draft)
    if reply in positions and reply != typed.get("id"):
        typed = {"body": typed.get("body", "")}  # the text goes along to another message, and its recipients do not
    reply = reply or typed.get("id", "")
    answered = every[positions[reply]] if reply in positions else _to_answer(shown, site.identity)
    return visit.render(
        "thread",
        refusal=refusal,
        here=site.url("thread", key=key, at=every[start].id),
        key=key,
        subject=every[0].subject,
        task=task,
        questions=fleet_view.questions(site.session, among=every),
        total=len(every),
        letters=shown,
        earlier=every[start - 1].id if start else None,
        later=later,
        unsent=[] if later else thread_view.unsent_in(site, key, every),
        answered=answered,
        has_inbox=answered.sender and directory.exists(site.session.index, answered.sender),
        draft=draft,
        typed=typed,
        sealed=any(copy.is_sealed for copy in every),
        envelope=envelope.describe(visit, {**typed, "id": answered.id}),
    )


def _to_answer(shown: list[thread_view.ShownMail], identity: str) -> present.Mail:
    """The last message that somebody else really wrote, and has not taken back."""
    standing = (one.mail for one in reversed(shown) if not one.is_taken_back)
    others = (mail for mail in standing if mail.sender != identity and mail.trust != Trust.FORGED)
    return next(others, shown[-1].mail)


def find(visit: Visit) -> Response:
    typed = {name: visit.text(name) for name in ("q", "sender", "to", "since", "until")}
    cursor, results, refusal = visit.text("cursor") or None, None, None
    filters = {name: typed[name] for name in ("sender", "to", "since", "until")}
    action = SearchMail(text=[typed["q"]], cursor=cursor, max_age=None, count_to=overview.MOST_COUNTED + 1).replace(
        **filters
    )
    indexed = visit.site.indexing.unfinished() if any(typed.values()) else None
    try:
        if any(typed.values()) and indexed is None:
            results = action.perform(visit.session).value
    except Refused as error:
        refusal = Banner.of(error)
    names = directory.known(visit.session.index)
    return visit.render("search", refusal=refusal, typed=typed, results=results, names=names, indexed=indexed)


def history(visit: Visit) -> Response:
    show = visit.text("show") if visit.text("show") in _HISTORIES else "everything"
    address = addresses.parse(visit.text("address")) if visit.text("address") else None
    key, before = visit.text("thread") or None, visit.text("before") or None
    page = timeline.page(visit.session, Filter(address, _HISTORIES[show], key), _ROWS, before)
    chosen = {"address": address, "thread": key}
    return visit.render("history", page=page, chosen=chosen, show=show, shows=_HISTORIES, before=before)


def write_page(visit: Visit, typed: Mapping[str, str], refusal: Banner | None = None) -> Response:
    """`typed["returned"]` is the id of mail that came back, which this message is to replace."""
    session = visit.session
    return visit.render(
        "write",
        refusal=refusal,
        typed=typed,
        came_back=unsent.returned(session, typed["returned"]) if typed.get("returned") else None,
        names=sorted(directory.names(session.index)),
        levels=message.IMPORTANCE,
        envelope=envelope.describe(visit, typed),
    )


def write(visit: Visit) -> Response:
    to, returned = visit.text("to"), visit.text("returned")
    fresh = {"to": to, "ack": "on"}
    if returned and (old := unsent.returned(visit.session, returned).draft):
        fresh = {"to": ", ".join(old.to), "cc": ", ".join(old.cc), "subject": old.subject, "body": old.body}
        fresh |= {"importance": old.importance, "ack": "on" if old.ack else ""}
    name = f"write:{returned or to}"
    return write_page(visit, (visit.draft(name) or fresh) | {"draft": name, "returned": returned})


def outbox(visit: Visit) -> Response:
    return visit.render("outbox", unsent=thread_view.unsent_letters(visit.site)[::-1])


def withdraw_page(visit: Visit, message_id: str, refusal: Banner | None = None) -> Response:
    own = outgoing.find(visit.session, message_id, "withdraw it")
    copies = [copy for copy in mailbox.find(visit.session, own.id) if copy.sender == visit.site.identity]
    (letter,) = thread_view.letters(visit.site, copies[:1], own.subject)
    return visit.render("withdraw", refusal=refusal, letter=letter)


def break_page(visit: Visit, lease_id: str, reason: str = "", refusal: Banner | None = None) -> Response:
    for lease in leases.live(visit.session.index):
        if lease.id == lease_id:
            draft = f"break:{lease.id}"
            reason = reason or visit.draft(draft).get("reason", "")
            return visit.render("break", refusal=refusal, lease=lease, reason=reason, draft=draft)
    raise Refused("That lease has already ended.", code="not_found")


def person_page(visit: Visit, refusal: Banner | None = None, waiting: str = "", name: str = "") -> Response:
    """`waiting` names a form that is done once the passphrase is given."""
    people, has_key = People(visit.session.index), visit.voice in (Voice.PERSON, Voice.LOCKED)
    return visit.render(
        "person",
        403 if waiting else 200,
        refusal,
        here=visit.site.url("person"),
        action=visit.request.url.path.rpartition("/")[2] if waiting else "unlock",
        waiting=waiting,
        name=name,
        doubt=people.doubt,
        people=people.at().names,
        needs_passphrase=has_key and person_keys.needs_passphrase(visit.session),
    )


def failure(request: Request, error: Exception) -> Response:
    if isinstance(error, ChalkboardError):
        cause, hint = error.cause, request.app.state.site.session.say(error.advice)
        status = 503 if isinstance(error, TryLater) else 404 if error.code == "not_found" else 422
    else:
        assert isinstance(error, HTTPException)
        cause, hint, status = error.detail, "", error.status_code
    return Visit(request).render("failure", status, cause=cause, hint=hint)


_PAGES: dict[str, Callable[[Visit], Response]] = {
    "/": first_screen,
    "/mail": mail,
    "/held": held,
    "/teams": teams,
    "/thread": lambda visit: thread_page(visit, visit.text("key"), visit.text("at"), visit.text("reply")),
    "/file": thread_view.attachment,
    "/search": find,
    "/history": history,
    "/write": write,
    "/outbox": outbox,
    "/withdraw": lambda visit: withdraw_page(visit, visit.text("id")),
    "/break": lambda visit: break_page(visit, visit.text("lease")),
    "/person": person_page,
    "/tasks": fleet_pages.tasks,
    "/task": fleet_pages.task,
    "/changes": fleet_pages.changes,
    "/questions": lambda visit: fleet_pages.questions(visit, visit.text("id")),
    "/pause": lambda visit: fleet_pages.pause(visit, visit.text("address")),
    "/takeover": lambda visit: fleet_pages.takeover(visit, visit.text("address")),
    "/pulse": lambda visit: PlainTextResponse(visit.version),
}
ROUTES = [Route(path, lambda request, page=page: page(Visit(request))) for path, page in _PAGES.items()]
