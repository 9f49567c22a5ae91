"""Urgent mail that has gone unread for too long is reported, once."""

import time

from aim_postmaster import moderator_mail
from aim_postmaster.report import Report, Ruling
from chalkboard.base import addresses, clock, ids
from chalkboard.base.text import count
from chalkboard.format.layout import EventKind
from chalkboard.index import sweeps
from chalkboard.moderation.decisions import Decision
from chalkboard.rules import mail_state, postmaster_policy
from chalkboard.session import Session

_MOST_AT_ONCE = 500


def report_overdue(session: Session, report: Report) -> None:
    if not (limit := postmaster_policy.moderator(session.index).urgent_unread):
        return
    unread = sweeps.unreported_urgent(session.index, clock.stamp(max(0, time.time() - limit)))
    copies = list(
        {(copy.id, copy.recipient): copy for copy in unread if mail_state.is_current(session.index, copy)}.values()
    )
    if not (copies := copies[:_MOST_AT_ONCE]):
        return
    events = [
        {"id": ids.derived_id(EventKind.OVERDUE, copy.id, copy.recipient), "kind": EventKind.OVERDUE, "target": copy.id}
        | {"recipient": copy.recipient}
        for copy in copies
    ]
    found = f"{count(len(copies), 'urgent message')} unread for over {clock.span(limit)}"
    told = Ruling("tell", events[0]["id"], found, "urgent_unread", addresses.HUMAN)
    report.act(session, [(Decision(f"Overdue: {found}", events, moderator_mail.overdue(copies, limit)), [told])])
