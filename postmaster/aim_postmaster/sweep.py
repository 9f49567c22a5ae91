"""One round of the postmaster's work."""

import time
from collections.abc import Callable
from typing import NamedTuple

from aim_postmaster import moderator
from aim_postmaster.bridge import tickets
from aim_postmaster.moderator_mail import safe_subject
from aim_postmaster.report import Bookmark, Report, Ruling
from chalkboard.base import ChalkboardError, Refused, addresses, clock, count, files, one_line
from chalkboard.index import sweeps
from chalkboard.operations.postmaster import PostmasterPayload
from chalkboard.reservations import releasing
from chalkboard.rules import checkpoint_rules, escalation, postmaster_policy
from chalkboard.session import Session


class Alert(NamedTuple):
    """A new message that is meant for a person."""

    id: str
    sender: str | None
    urgent: bool
    subject: str
    url: str | None


class Setup(NamedTuple):
    """What comes from the person who runs the postmaster, and never from the hub."""

    api_url: str | None = None
    notify: Callable[[list[Alert]], None] | None = None


def sweep(
    session: Session, setup: Setup, *, moderate: bool = True, dry_run: bool = False, backlog: bool = False
) -> Report:
    """Raises TryLater if the hub cannot be used. A failing tracker is only reported, in `Report.fault`."""
    session, report = session.acting_as(addresses.POSTMASTER), Report(dry_run)
    hub, index = session.hub, session.index
    hub.make_folder()
    with files.locked(hub.folder / "postmaster.lock", 4 * hub.patience):
        delay = hub.sync(fold=not dry_run)
        if delay and hub.outbox.queued(PostmasterPayload):
            raise delay  # deciding again would only queue the same decisions twice
        session.require_history()
        report.warnings += postmaster_policy.slips(index)
        if moderate:
            moderator.moderate(session, report)
            moderator.report_overdue(session, report)
            _clear_leases(session, report)
        if postmaster_policy.bridge(index).enabled:
            from aim_postmaster.bridge import run as bridge

            bridge.run(session, report, setup.api_url, backlog=backlog)
        elif not moderate and not setup.notify:
            cause = " ".join(["This hub has no bridge to an issue tracker.", *report.warnings])
            raise Refused(cause, escalation.set_up_hint(), code="no_bridge")
        elif not setup.notify and any(verdict.action == "tell" for verdict in report.verdicts):
            report.warnings.append(
                session.say("Nobody has been told yet: this hub has no bridge. " + escalation.set_up_hint())
            )
        if setup.notify and not dry_run:
            _notify(session, setup.notify, report)
        if moderate and not dry_run:
            _keep_up(session, report)
    return report


def _keep_up(session: Session, report: Report) -> None:
    if checkpoint_rules.is_due(session.index):
        from chalkboard.checkpoints import upkeep

        try:
            upkeep.run(session.hub)
        except ChalkboardError as error:
            report.warnings.append(f"No checkpoint was written. {error}")


def _clear_leases(session: Session, report: Report) -> None:
    cleared = releasing.clear_dead(session, dry_run=report.dry_run)
    if cleared.delay:
        raise cleared.delay
    for lease in cleared.leases:
        report.verdicts.append(Ruling("clear", lease.id, f"the lease expired at {one_line(lease.expires, 20)}"))


def _notify(session: Session, notify: Callable[[list[Alert]], None], report: Report) -> None:
    """Whether or not the tracker works: when it does not, this is the only way to a phone."""
    index, progress = session.index, Bookmark(session.hub, "notify")
    after, last = progress.notes.get("seq", 0), index.last_seq
    earliest = "" if after else clock.stamp(time.time() - escalation.LATE)
    repeats = {verdict.id for verdict in report.verdicts if verdict.action == "skip"}
    calls = {}
    for copy in sweeps.for_a_person(index, after, last, earliest):
        if copy.id not in repeats:
            issue = tickets.issue_of(index, copy.id)
            calls[copy.id] = Alert(
                copy.id, copy.sender, copy.is_urgent, safe_subject(copy), issue.url if issue else None
            )
    try:
        if calls:
            notify(list(calls.values()))
    except ChalkboardError as error:
        report.warnings.append(f"{error} The next sweep tries again with {count(len(calls), 'message')}.")
    else:
        progress.save(seq=last)
