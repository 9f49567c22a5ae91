"""What the forms do. One that is refused comes back with the reason, and with everything that was typed."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from aim_daemon.board import envelope, fleet_forms, pages, person_forms, submission
from aim_daemon.board.person_forms import Act
from aim_daemon.board.site import Banner, Visit
from aim_daemon.board.submission import Form
from chalkboard.actions.mail.ack import AckMail
from chalkboard.actions.mail.outbox import ShowOutbox
from chalkboard.actions.mail.reply import ReplyToMail
from chalkboard.actions.mail.send import SendMail
from chalkboard.actions.mail.withdraw import WithdrawMail
from chalkboard.actions.postmaster import ReleaseHeld
from chalkboard.actions.release import Release
from chalkboard.base import ChalkboardError, Refused, addresses, count, first_few
from chalkboard.mail import unsent
from chalkboard.mail.sending import Sent
from chalkboard.reservations.releasing import NOT_HELD

_WITHDRAWALS = {
    "withdrawn": "Taken from {}, who may still have seen it.",
    "already_withdrawn": "Already withdrawn from {}.",
    "too_late": "Already read by {}.",
    "queued": "Still with {}, until the hub answers.",
}
_LOCK_SECONDS = 3


def _route(path: str, act: Act) -> Route:
    async def endpoint(request: Request) -> Response:
        form = await submission.read(request)
        return await run_in_threadpool(lambda: act(Visit(request), form))

    return Route(path, endpoint, methods=["POST"])


def _once(act: Act) -> Act:
    """A form that comes twice is done once, and gets the same answer both times."""

    def once(visit: Visit, form: Form) -> Response:
        site, key = visit.site, form.once
        with site.acting:
            if key in site.done:
                return RedirectResponse(site.done[key], 303)
            answer = act(visit, form)
            if key and isinstance(answer, RedirectResponse):
                site.done[key] = answer.headers["location"]
                site.drafts.finish(visit.session, form)
            return answer

    return once


def _refusal(error: ChalkboardError, form: Form) -> Banner:
    return Banner("refused", error.cause, error.hint + " Choose the attachments again." * bool(form.files))


def _after_sending(visit: Visit, sent: Sent, parent: str | None) -> Response:
    if sent.status == "sent":
        notice = Banner("warning" if sent.warnings else "done", "Sent.", " ".join(sent.warnings))
        return visit.redirect(notice, "thread", at=sent.id)
    notice, answered = Banner.queued(sent.reason, *sent.warnings), visit.session.index.copies.first(parent)
    return visit.redirect(notice, "thread", key=answered.thread) if answered else visit.redirect(notice, "outbox")


def write(visit: Visit, form: Form) -> Response:
    action = SendMail(to=form["to"], subject=form["subject"], body=form["body"], cc=[form["cc"]], ack=bool(form["ack"]))
    action, files = action.replace(importance=form["importance"] or "normal", idempotency_key=form.once), form.files
    if form["returned"] and (came_back := unsent.returned(visit.session, form["returned"])).draft:
        unseen = ("bcc", "thread", "in_reply_to", "supersedes", "seal")
        action = action.replace(**{name: getattr(came_back.draft, name) for name in unseen})
        files = [*(file for at, file in enumerate(came_back.attachments) if str(at) in form["keep"].split(",")), *files]
    try:
        with submission.on_disk(files) as paths:
            sent = action.replace(attachments=paths).perform(visit.session).value
    except ChalkboardError as error:
        return pages.write_page(visit, form, _refusal(error, form))
    if form["returned"]:
        unsent.dismiss(visit.session, form["returned"])
    return _after_sending(visit, sent, action.in_reply_to)


def reply(visit: Visit, form: Form) -> Response:
    action = ReplyToMail(message_id=form["id"], body=form["body"], everyone=bool(form["everyone"]))
    action = action.replace(to=addresses.split(form["to"]), idempotency_key=form.once)
    try:
        with submission.on_disk(form.files) as paths:
            sent = action.replace(attachments=paths).perform(visit.session).value
    except ChalkboardError as error:
        return pages.thread_page(visit, "", form["id"], form["id"], form, _refusal(error, form))
    return _after_sending(visit, sent, form["id"])


def save_draft(visit: Visit, form: Form) -> Response:
    """Answers with whom the form would now write to."""
    visit.site.drafts.save(visit.session, form)
    return PlainTextResponse(envelope.describe(visit, form))


def acknowledge(visit: Visit, form: Form) -> Response:
    reason = AckMail(message_ids=[form["id"]]).perform(visit.session).json.get("reason")
    return visit.redirect(Banner.queued(reason) if reason else Banner("done", "Acknowledged."), "thread", at=form["id"])


def withdraw(visit: Visit, form: Form) -> Response:
    try:
        if not (chosen := addresses.split(form["to"])):
            raise Refused("Nobody is ticked, so nothing was withdrawn.")
        results = WithdrawMail(message_id=form["id"], to=chosen).perform(visit.session).value
    except ChalkboardError as error:
        return pages.withdraw_page(visit, form["id"], Banner.of(error))
    by_result = {result: [name for name in results if results[name] == result] for result in _WITHDRAWALS}
    detail = " ".join(_WITHDRAWALS[result].format(first_few(names, 8)) for result, names in by_result.items() if names)
    if by_result["queued"]:
        notice = Banner.queued("", detail)
    elif by_result["too_late"]:
        notice = Banner("warning", "Partly withdrawn." if by_result["withdrawn"] else "Too late.", detail)
    else:
        notice = Banner("done", "Withdrawn.", detail)
    return visit.redirect(notice, "thread", at=form["id"])


def resend(visit: Visit, form: Form) -> Response:
    # Resending takes the lock, which a call to a hub that hangs would keep for long.
    with visit.session.hub.locked(patience=_LOCK_SECONDS):
        pass
    item = ShowOutbox(item_id=form["id"], resend=True).perform(visit.session).value
    is_sent = item and item.status == "sent"
    return visit.redirect(Banner("done", "Sent again.") if is_sent else Banner.queued(""), "outbox")


def dismiss(visit: Visit, form: Form) -> Response:
    unsent.dismiss(visit.session, form["id"])
    return visit.redirect(Banner("done", "Dismissed.", "It will not be sent."), "outbox")


def release(visit: Visit, form: Form) -> Response:
    try:
        released = len(ReleaseHeld(wanted=[form["id"]]).perform(visit.session).value)
    except ChalkboardError as error:
        gone = error.code in ("not_found", "not_held")
        return visit.redirect(Banner("done", "That is no longer held.") if gone else Banner.of(error), "held")
    return visit.redirect(Banner("done", "Released.", f"{count(released, 'message')} went back to the inbox."), "held")


def break_lease(visit: Visit, form: Form) -> Response:
    try:
        released = Release(lease_id=form["lease"], reason=form["reason"]).perform(visit.session).value
    except ChalkboardError as error:
        if error.code == NOT_HELD:
            return visit.redirect(Banner("done", error.cause))
        return pages.break_page(visit, form["lease"], form["reason"], Banner.of(error))
    if released.delay:
        return visit.redirect(Banner.queued(released.delay))
    mailed = f"{', '.join(released.mailed)} has been mailed your reason." if released.mailed else ""
    return visit.redirect(Banner("done", "The lease is broken.", mailed))


_ACTS = {
    "/write": write,
    "/reply": reply,
    "/acknowledge": acknowledge,
    "/withdraw": withdraw,
    "/resend": resend,
    "/dismiss": dismiss,
    "/release": release,
    "/break": break_lease,
    "/answer": fleet_forms.answer,
    "/pause": fleet_forms.pause,
    "/lift": fleet_forms.lift,
    "/takeover": fleet_forms.take_over,
    "/unlock": person_forms.unlock,
}
ROUTES = [
    _route("/draft", save_draft),
    _route("/enrol", person_forms.enrol),
    _route("/lock", person_forms.lock),
    *(_route(path, person_forms.signed(_once(act))) for path, act in _ACTS.items()),
]
