"""Whether loops are being held, and whether mail for a person would reach one."""

import time
from collections.abc import Iterator

from aim_postmaster.bridge import access
from chalkboard.base import ChalkboardError, addresses, clock, count, do
from chalkboard.diagnostics.doctor import Finding, Health
from chalkboard.moderation import quarantine
from chalkboard.rules import escalation, postmaster_policy
from chalkboard.session import Session


def findings(session: Session) -> Iterator[Finding]:
    index, held = session.index, do("postmaster held")
    for slip in postmaster_policy.slips(index):
        yield Finding("postmaster", Health.WARNING, slip, "Correct it with " + do("hub policy", "KEY", "VALUE") + ".")
    if number := sum(len(group.copies) for group in quarantine.held(index)):
        yield Finding("postmaster", Health.WARNING, f"{count(number, 'message')} held", "See " + held + ".")
    if not postmaster_policy.bridge(index).enabled:
        if unread := index.copies.backlog(addresses.HUMAN).unread:
            detail = f"human has {count(unread, 'unread message')}, and there is no bridge to tell anyone"
            yield Finding("bridge", Health.WARNING, detail, escalation.set_up_hint())
        return
    if late := [copy for copy in escalation.waiting(index) if copy.date < clock.stamp(time.time() - escalation.LATE)]:
        detail = f"nobody has been told about {count(len(late), 'message')}, waiting since {late[0].date}"
        cure = "Run " + do("postmaster escalate") + ", and keep a postmaster's daemon or workflow running."
        yield Finding("bridge", Health.FAULT, detail, cure)
    yield from _tracker(session)


def _tracker(session: Session) -> Iterator[Finding]:
    from aim_postmaster.bridge.target import open_target

    policy = postmaster_policy.bridge(session.index)
    try:
        with open_target(session, policy, access.api_url(session.environment, None)) as target:
            spots = [Finding("bridge", Health.WARNING, cause, cure) for cause, cure in target.deaf_spots()]
            working = f"files in {target.tracker.repository} for {', '.join(policy.assignees)}"
    except ChalkboardError as error:
        # Most machines only send mail, and need no way into the tracker.
        if error.code in ("no_token", "no_tracker") and not (session.hub.folder / "postmaster.lock").exists():
            yield Finding("bridge", Health.OK, "switched on; not checked, as this machine is not set up to run it")
        else:
            yield Finding("bridge", Health.WARNING, error.cause, error.advice)
    else:
        yield from spots or [Finding("bridge", Health.OK, working)]
