"""Urgent mail that has gone unread for too long is reported, once."""

import time

from aim_postmaster import moderator_mail
from aim_postmaster.report import Report, Ruling
from chalkboard.base import addresses, clock, ids
from chalkboard.base.text import count
from chalkboard.format import message
from chalkboard.index.tables import Copy
from chalkboard.mail import present
from chalkboard.moderation.decisions import Decision
from chalkboard.rules import postmaster_policy
from chalkboard.session import Session

OVERDUE = "overdue"
_MOST_AT_ONCE = 500
_UNREPORTED = f"""state = 'unread' AND importance = {message.URGENT} AND date < ?1 AND problem IS NULL AND seq
    AND NOT auto AND +recipient != '{addresses.HUMAN}' AND NOT EXISTS (
        SELECT 1 FROM events WHERE target = copies.id
        AND (+kind = '{OVERDUE}' AND +recipient = copies.recipient OR +kind = 'importance' AND +date >= ?1))"""


def _still_matters(session: Session, copy: Copy) -> bool:
    mail = present.summary(session, copy)
    return not mail.expired and not mail.superseded_by


def report_overdue(session: Session, report: Report) -> None:
    if not (limit := postmaster_policy.moderator(session.index).urgent_unread):
        return
    unread = session.index.copies(_UNREPORTED, (clock.stamp(max(0, time.time() - limit)),), "date")
    copies = list({(copy.id, copy.recipient): copy for copy in unread if _still_matters(session, copy)}.values())
    if not (copies := copies[:_MOST_AT_ONCE]):
        return
    events = [
        {"id": ids.derived_id(OVERDUE, copy.id, copy.recipient), "kind": OVERDUE, "target": copy.id}
        | {"recipient": copy.recipient}
        for copy in copies
    ]
    found = f"{count(len(copies), 'urgent message')} unread for over {clock.span(limit)}"
    told = Ruling("tell", events[0]["id"], found, "urgent_unread", addresses.HUMAN)
    report.act(session, [(Decision(f"Overdue: {found}", events, moderator_mail.overdue(copies, limit)), [told])])
