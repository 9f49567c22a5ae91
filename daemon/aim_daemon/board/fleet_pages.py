"""The pages about tasks, agents and their questions."""

from collections.abc import Mapping

from markupsafe import Markup
from starlette.responses import Response

from aim_daemon.board import fleet_view, task_graph
from aim_daemon.board.site import Banner, Visit
from chalkboard.format import markup
from chalkboard.index import work
from chalkboard.rules import directory, task_state
from chalkboard.rules.task_state import TaskState, TaskSurvey
from chalkboard.tasks import reassigning, task_brief

_ROWS, _DRAWN_ROWS, _QUESTIONS = 50, 8, 20


def tasks(visit: Visit) -> Response:
    hub, start = fleet_view.fleet(visit.session), visit.number("start")
    state = visit.text("state") if visit.text("state") in list(TaskState)[:4] else ""
    listed = [each for each in hub.tasks if state in ("", each.task.state)]
    return visit.render(
        "tasks",
        hub=hub,
        state=state,
        drawing=task_graph.draw([each.task for each in hub.tasks], _DRAWN_ROWS),
        listed=listed[start : start + _ROWS],
        start=start,
        next=len(listed) > start + _ROWS and start + _ROWS,
    )


def task(visit: Visit) -> Response:
    index = visit.session.index
    row, survey = task_state.require(index, visit.text("key")), TaskSurvey(index)
    brief = task_brief.brief(visit.session, row)
    earlier = [survey.task(other)._replace(after=[]) for other in work.tasks(index, row.after).values()]
    later = [survey.task(other)._replace(after=[row.name]) for other in survey.open if row.key in other.after]
    return visit.render(
        "task",
        brief=brief,
        body=Markup(markup.to_html(brief.task.body or "")),
        drawing=task_graph.draw([*earlier, brief.task, *later], _DRAWN_ROWS),
        has_thread=bool(index.copies.in_thread(row.key, 1)),
    )


def changes(visit: Visit) -> Response:
    return visit.render("changes", hub=fleet_view.fleet(visit.session, visit.site.last_visit.since))


def questions(visit: Visit, chosen: str, note: str = "", refusal: Banner | None = None) -> Response:
    """All that are waiting, or the `chosen` one with room for a note."""
    every, start = fleet_view.questions(visit.session), visit.number("start")
    draft = f"answer:{chosen}"
    return visit.render(
        "questions",
        refusal=refusal,
        here=visit.site.url("questions", id=chosen, start=start),
        total=len(every),
        chosen=next((shown for shown in every if shown.question.id == chosen), None),
        questions=every[start : start + _QUESTIONS],
        start=start,
        next=len(every) > start + _QUESTIONS and start + _QUESTIONS,
        draft=draft,
        note=note or visit.draft(draft).get("reason", ""),
    )


def pause(visit: Visit, address: str, reason: str = "", refusal: Banner | None = None) -> Response:
    draft = f"pause:{address}"
    reason = reason or visit.draft(draft).get("reason", "")
    return visit.render("pause", refusal=refusal, address=address, draft=draft, reason=reason)


def takeover(visit: Visit, address: str, typed: Mapping[str, str] = {}, refusal: Banner | None = None) -> Response:
    held = reassigning.in_hand(visit.session, address)
    heirs, draft = [name for name in directory.active(visit.session.index) if name != held.address], f"take:{address}"
    return visit.render(
        "takeover", refusal=refusal, held=held, heirs=heirs, draft=draft, typed=typed or visit.draft(draft)
    )
