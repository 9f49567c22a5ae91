"""What the forms about the fleet do."""

from starlette.responses import Response

from aim_daemon import prompt_hub
from aim_daemon.board import fleet_pages, fleet_view
from aim_daemon.board.site import Banner, Visit
from aim_daemon.board.submission import Form
from chalkboard.actions.approve import Approve
from chalkboard.actions.pause import PauseAgents
from chalkboard.actions.task.takeover import TakeOver
from chalkboard.base import ChalkboardError, Refused, TryLater
from chalkboard.moderation import approving
from chalkboard.rules.approvals import NO, YES
from chalkboard.tasks import reassigning


def answer(visit: Visit, form: Form) -> Response:
    waiting, outbox = approving.waiting(visit.session.index), visit.session.hub.outbox
    queued = set(outbox.names())
    try:
        if form["answer"] not in (YES, NO):
            raise Refused("Nothing was signed.", "Press Approve or Deny.")
        if not (shown := next((one for one in waiting if fleet_view.digest(one) == form["shown"]), None)):
            raise Refused("Nothing was signed: that question is no longer waiting, or is not the one that was shown.")
        if not visit.session.person:
            raise Refused("Only a person answers that, and this board is signed by none.")
        action = Approve(message_id=shown.id, no=form["answer"] == NO, note=form["reason"] or None, shown=shown)
        approval = action.perform(visit.session).value
    except ChalkboardError as error:
        if isinstance(error, TryLater) and not queued.issuperset(outbox.names()):
            return visit.redirect(Banner.queued(error))
        return fleet_pages.questions(visit, form["id"], form["reason"], Banner.of(error))
    return visit.redirect(Banner("done", "Approved." if approval else "Denied.", f"Signed by {approval.person}."))


def pause(visit: Visit, form: Form) -> Response:
    try:
        if not form["reason"].strip():
            raise Refused("A pause needs a reason, which the agents are told.")
        with prompt_hub.impatient(visit.session) as session:
            done = PauseAgents(target=form["address"] or None, reason=form["reason"]).perform(session).value
    except ChalkboardError as error:
        return fleet_pages.pause(visit, form["address"], form["reason"], Banner.of(error))
    if done.delay:
        return visit.redirect(Banner.queued("", "Until then, only agents on this machine are stopped."))
    return visit.redirect(Banner("done", "Paused.", "Each agent stops at its next step."))


def lift(visit: Visit, form: Form) -> Response:
    try:
        done = PauseAgents(target=form["id"], undo=True).perform(visit.session).value
    except ChalkboardError as error:
        return visit.redirect(Banner.of(error))
    return visit.redirect(Banner.queued(done.delay) if done.delay else Banner("done", "The pause is lifted."))


def take_over(visit: Visit, form: Form) -> Response:
    session, former, heir, reason = visit.session, form["address"], form["to"], form["reason"]
    try:
        if not heir:
            freed = reassigning.to_pool(session, former, reason)
            notice = Banner("done", "Back in the pool.", f"{freed.address} no longer holds {freed.names}.")
        elif heir == session.address:
            TakeOver(former=former, reason=reason, list_changes=False).perform(session)
            notice = Banner("done", "Taken over.", f"{heir} now holds the work of {former}.")
        elif (sent := reassigning.to_agent(session, former, heir, reason, form.once)).status == "sent":
            notice = Banner("done", "Asked.", f"{former} keeps the work until {heir} has taken it.")
        else:
            notice = Banner.queued(sent.reason)
    except ChalkboardError as error:
        return fleet_pages.takeover(visit, former, form, Banner.of(error))
    return visit.redirect(notice)
