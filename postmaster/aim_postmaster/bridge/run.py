"""One run of the bridge. Whatever it cannot file stays in the report, with the reason."""

import time

from aim_postmaster.bridge import access, tickets
from aim_postmaster.bridge.tickets import Ticket
from aim_postmaster.report import Bookmark, Report, Ruling
from chalkboard.base import ChalkboardError, TryLater, clock, count, ids
from chalkboard.format import EventKind, subjects
from chalkboard.git.location import canonical
from chalkboard.index import Copy
from chalkboard.moderation.decisions import Decision
from chalkboard.rules import postmaster_policy
from chalkboard.rules.postmaster_policy import Bridge
from chalkboard.session import Session

_OVERLAP = 600  # listings can lag, so each run also asks for a little of what the last one saw
_DAY = 86400


def run(session: Session, report: Report, chosen_url: str | None, *, backlog: bool = False) -> None:
    index, policy = session.index, postmaster_policy.bridge(session.index)
    start, last = postmaster_policy.bridge_start(index), index.last_seq
    progress = Bookmark(session.hub, "bridge", start, policy.repository)
    if backlog:
        progress.notes.pop("since", None)
    after = 0 if backlog else progress.notes.get("seq", start)
    copies = tickets.candidates(session, after, last, progress.notes.get("waiting", []))
    repeats = tickets.looping(session, copies, after)
    if repeats:
        _leave_unfiled(session, repeats, report)
        left_off = {copy.id for copy in repeats}
        copies = [copy for copy in copies if copy.id not in left_off]
    own = "/".join((canonical(session.hub.location.urls[0]) or "").split("/")[-2:])
    items, why = tickets.route(session, policy.repository or own, copies), ""
    if not report.dry_run:
        progress.save(seq=last, waiting=[item.copy.id for item in items])
    try:
        why = _exchange(session, policy, access.api_url(session.environment, chosen_url), items, progress, report)
    except ChalkboardError as error:
        report.fault = error
    waiting = [item for item in items if not tickets.issue_of(index, item.copy.id)]
    for item in waiting:
        if report.dry_run and not report.fault:
            report.verdicts.append(_forecast(item))
        else:
            report.verdicts.append(Ruling("wait", item.copy.id, report.fault.cause if report.fault else why))
    if not report.dry_run and not report.fault:
        session.hub.bridged.touch()


def _forecast(item: Ticket) -> Ruling:
    if not item.follows:
        return Ruling(
            "file", item.copy.id, "it is tagged" if subjects.is_tagged(item.copy.subject) else "it is to human"
        )
    if item.is_repeat:
        return Ruling("skip", item.copy.id, f"it repeats {item.follows}")
    return Ruling("comment", item.copy.id, f"it follows {item.follows}")


def _leave_unfiled(session: Session, repeats: list[Copy], report: Report) -> None:
    events = [
        {"id": ids.derived_id(EventKind.UNFILED, copy.id), "kind": EventKind.UNFILED, "target": copy.id}
        for copy in repeats
    ]
    decision = Decision(f"Escalate: {count(len(repeats), 'repeat')} left off the tracker", events)
    report.act(session, [(decision, [Ruling("skip", copy.id, "it is part of a loop") for copy in repeats])])


def _exchange(
    session: Session, policy: Bridge, url: str, items: list[Ticket], progress: Bookmark, report: Report
) -> str:
    # PyGithub takes longer to import than a sweep takes to run.
    from aim_postmaster.bridge import inbound, outbound, target, tracker

    notes, index, why = progress.notes, session.index, ""
    if (resumes := notes.get("throttled_until", 0)) > time.time():
        cause = f"The tracker has asked for a pause until {clock.stamp(resumes)}."
        raise TryLater(cause, "Filing resumes by itself.", code="throttled")
    since = notes.get("since") or max(0, (index.commit_time(postmaster_policy.bridge_start(index)) or 0) - 2 * _DAY)
    fetched = session.hub.synced_at or 0
    try:
        with target.open_target(session, policy, url) as opened:
            began = opened.tracker.now() - max(0, time.time() - fetched)
            if items:
                report.warnings += [" ".join(spot) for spot in opened.deaf_spots()]
            try:
                if items and not report.dry_run:
                    why = outbound.Filing(opened, since, report).file(items)
            except tracker.Throttled:
                raise
            except tracker.TrackerError as error:
                report.fault = error  # answers from people need not wait for this
            inbound.bring_back(opened, since, report)
    except tracker.Throttled as throttled:
        strikes = notes.get("strikes", 0)
        pause = min(throttled.wait or 60 * 2**strikes, 3600)
        progress.save(throttled_until=time.time() + pause, strikes=min(strikes + 1, 6))
        raise
    # An issue that is not recorded yet must still be in the next listing, with its comments.
    if not report.dry_run and all(tickets.issue_of(index, item.copy.id) for item in items):
        progress.save(since=began - _OVERLAP, strikes=0)
    return why
