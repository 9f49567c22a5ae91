"""What the forms do. One that is refused comes back with the reason, and with everything that was typed."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from aim_daemon.board import pages, protection
from aim_daemon.board.site import Banner, Visit
from chalkboard.actions.mail.ack import AckMail
from chalkboard.actions.mail.reply import ReplyToMail
from chalkboard.actions.mail.send import SendMail
from chalkboard.actions.postmaster import ReleaseHeld
from chalkboard.actions.release import Release
from chalkboard.base import ChalkboardError, addresses, count
from chalkboard.mail.sending import Sent

Form = Mapping[str, str]

_QUEUED = "It goes out by itself, so do not do it again."


def _route(path: str, act: Callable[[Visit, Form], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        async with request.form(max_files=0, max_fields=20, max_part_size=protection.LARGEST_FORM) as sent:
            # A browser sends every line break as CRLF, whatever was typed.
            form = defaultdict(str, {name: str(value).replace("\r\n", "\n") for name, value in sent.items()})
        if not protection.same_secret(form["form_token"], request.app.state.site.form_token):
            raise HTTPException(403, "That form was not sent from this run of the board.")
        return await run_in_threadpool(lambda: act(Visit(request), form))

    return Route(path, endpoint, methods=["POST"])


def _once(form: Form) -> str | None:
    """Each form that is shown has its own key, so a double click or a resubmission sends one message."""
    return f"board:{form['key']}" if form["key"] else None


def _after_sending(visit: Visit, sent: Sent) -> Response:
    if sent.status != "sent":
        return visit.redirect(Banner("warning", "Queued.", " ".join([_QUEUED, sent.reason or "", *sent.warnings])))
    notice = Banner("warning" if sent.warnings else "done", "Sent.", " ".join(sent.warnings))
    return visit.redirect(notice, "thread", at=sent.id)


def write(visit: Visit, form: Form) -> Response:
    action = SendMail(to=form["to"], subject=form["subject"], body=form["body"], cc=[form["cc"]], ack=bool(form["ack"]))
    action = action.replace(importance=form["importance"] or "normal", idempotency_key=_once(form))
    try:
        return _after_sending(visit, action.perform(visit.session).value)
    except ChalkboardError as error:
        return pages.write_page(visit, form, Banner.of(error))


def reply(visit: Visit, form: Form) -> Response:
    action = ReplyToMail(message_id=form["id"], body=form["body"], everyone=bool(form["everyone"]))
    try:
        sent = action.replace(to=addresses.split(form["to"]), idempotency_key=_once(form)).perform(visit.session).value
    except ChalkboardError as error:
        return pages.thread_page(visit, "", form["id"], form["id"], form, Banner.of(error))
    return _after_sending(visit, sent)


def acknowledge(visit: Visit, form: Form) -> Response:
    reason = AckMail(message_ids=[form["id"]]).perform(visit.session).json.get("reason")
    notice = Banner("warning", "Queued.", f"{_QUEUED} {reason}") if reason else Banner("done", "Acknowledged.")
    return visit.redirect(notice, "thread", at=form["id"])


def release(visit: Visit, form: Form) -> Response:
    released = len(ReleaseHeld(wanted=[form["id"]]).perform(visit.session).value)
    return visit.redirect(Banner("done", "Released.", f"{count(released, 'message')} went back to the inbox."), "held")


def break_lease(visit: Visit, form: Form) -> Response:
    try:
        released = Release(lease_id=form["lease"], reason=form["reason"]).perform(visit.session).value
    except ChalkboardError as error:
        return pages.break_page(visit, form["lease"], form["reason"], Banner.of(error))
    if released.delay:
        return visit.redirect(Banner("warning", "Queued.", f"{_QUEUED} {released.delay}"))
    mailed = f"{', '.join(released.mailed)} has been mailed your reason." if released.mailed else ""
    return visit.redirect(Banner("done", "The lease is broken.", mailed))


ROUTES = [
    _route("/write", write),
    _route("/reply", reply),
    _route("/acknowledge", acknowledge),
    _route("/release", release),
    _route("/break", break_lease),
]
