"""Looking for what would stop mail, each fault with its cure."""

import os
import re
import time
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from chalkboard.base import (
    ChalkboardError,
    Environment,
    Hint,
    TryLater,
    clock,
    count,
    do,
    first_few,
    ids,
    mention,
    one_line,
)
from chalkboard.delivery import repair
from chalkboard.delivery.hub import Hub
from chalkboard.format import Change, Commit, layout
from chalkboard.git import failures, runner
from chalkboard.index import open_rows
from chalkboard.mail import queue, render
from chalkboard.operations import founding
from chalkboard.reservations import git_hooks, guard_health
from chalkboard.rules import checkpoint_rules, directory, hub_policy, leases
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace, cli_name

_OLD_UNREAD = 86400
_TEAMS_LISTED = 20


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"


class Finding(NamedTuple):
    check: str
    status: Health
    detail: str
    cure: Hint | str | None = None


def fault(check: str, error: ChalkboardError) -> Finding:
    return Finding(check, Health.FAULT, error.cause, error.advice)


def git_version(environment: Environment) -> Finding:
    said = runner.local(environment, ["--version"]).output.decode(errors="replace").strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < (2, 39):
        return Finding("git", Health.FAULT, said, "Install Git 2.39 or newer.")
    return Finding("git", Health.OK, said)


def configuration(workspace: Workspace) -> Finding:
    overrides = [name for name in ("AIM_HUB", "AIM_TEAM") if workspace.environment.get(name)]
    detail = str(workspace.config_path or "no config file") + "".join(f"; {name} is set" for name in overrides)
    if workspace.settings.get("cli_name") and not cli_name(workspace.settings):
        return Finding(
            "config", Health.WARNING, f"{detail}; cli_name is ignored", "Make it one word or path, with no spaces."
        )
    return Finding("config", Health.OK, detail)


def examine(session: Session) -> Iterator[Finding]:
    hub = session.hub
    try:
        delay = hub.sync(fold=True, now=True)
    except ChalkboardError as error:
        delay = None
        yield fault("hub", error)
    else:
        yield _format(hub)
        yield fault("push", delay) if delay else _push_rights(hub)
    for copy in repair.kept_copies(hub):
        cure = f"If that was meant, delete the copy. Otherwise {repair.how_to_mend(copy)}"
        yield Finding("hub", Health.WARNING, f"The hub once lost its whole history, which is kept in {copy}", cure)
    yield _identity(session)
    yield from _queue(session)
    yield from _backlog(hub)
    yield from _left_out(hub)
    yield from _growth(hub)


def _format(hub: Hub) -> Finding:
    index, name = hub.index, hub.location.name
    policy = hub_policy.file_in_force(index)
    if policy and (slip := hub_policy.slip_in(policy)):
        detail = f"{policy.path} {slip}, so its last good version applies"
        return Finding("hub", Health.FAULT, detail, "Correct that file on the hub.")
    if obstacle := hub_policy.why_read_only(index):
        return fault("hub", obstacle)
    if hub_policy.needs_setting_up(index):
        return Finding("hub", Health.WARNING, f"{name} has no inboxes", "Run " + do("init", team="NAME") + ".")
    kind = f"format {layout.FORMAT}"
    if hub_policy.is_first_generation(index):
        kind = f"first generation; on old clients: {first_few(hub_policy.on_old_clients(index), 10) or 'nobody'}"
    return Finding("hub", Health.OK, f"{name} is reachable; {kind}")


def _push_rights(hub: Hub) -> Finding:
    with hub.locked():
        tip = hub.index.tip
        (sha,) = hub.transport.write([Commit(ids.new_id(), "doctor", Change("Probe", {}))], tip)
        try:
            hub.transport.push(sha, hub.mirror.branch, tip, "--dry-run")
        except TryLater as error:
            if error.code != failures.MOVED:
                return fault("push", error)
        if tip and not hub.location.path and (blocked := _blocked_push(hub, tip)):
            return blocked
    if hub.location.path and not os.access(hub.location.path, os.W_OK):
        return Finding("push", Health.FAULT, f"{hub.location.path} is read-only", "Give this user write access to it.")
    return Finding("push", Health.OK, "a dry run was accepted; a branch rule shows only on a real push")


def _blocked_push(hub: Hub, tip: str) -> Finding | None:
    """A dry run sends no update, so a proxy that refuses updates lets it pass.

    This sends one that no repository can take, since a branch cannot lie inside another. Git's own refusal shows that
    it got through, and it carries no objects.
    """
    try:
        hub.transport.push(tip, f"{hub.mirror.branch}/doctor", None)
    except TryLater as error:
        if isinstance(error, failures.HubError) and "[remote rejected]" in error.host_said:
            return None
        if not re.search(r"(?:HTTP|error:) 403", error.cause):
            return fault("push", error)
        return Finding(
            "push",
            Health.FAULT,
            f"{hub.location.name} can be read, but a push is answered with HTTP 403, so mail stays queued here",
            "Allow pushes to that repository in the proxy or sandbox in between, or use a credential that may write.",
        )
    return None


def _identity(session: Session) -> Finding:
    try:
        address = session.address
        directory.require_distinct(session.index, address)
    except ChalkboardError as error:
        return fault("identity", error)
    if session.hub.synced_at and not directory.exists(session.index, address):
        return Finding("identity", Health.FAULT, f"{address} has no inbox", "Run " + do("init", team=address) + ".")
    return Finding("identity", Health.OK, address)


def _queue(session: Session) -> Iterator[Finding]:
    hub, items = session.hub, queue.items(session, everyone=True)
    if queued := [item for item in items if item.status == "queued"]:
        age = clock.span(time.time() - clock.seconds(queued[0].accepted))
        cure = "Cure any fault above, then run " + do("mail flush") + ". Do not send again."
        yield Finding("queue", Health.FAULT, f"{count(len(queued), 'operation')} queued, the oldest for {age}", cure)
    if came_back := len(items) - len(queued):
        yield Finding("queue", Health.WARNING, f"{came_back} came back", "See " + do("mail outbox", all=True) + ".")
    for path in hub.outbox.unreadable():
        yield Finding(
            "queue",
            Health.FAULT,
            f"{path} is damaged, unreadable or from a later version",
            "Upgrade Chalkboard, or delete it.",
        )
    if waiting := len(hub.index.overflow_commits()):
        yield Finding("queue", Health.WARNING, f"{waiting} in overflow refs", "Run " + do("mail flush") + ".")
    elsewhere = queue.elsewhere(session)
    yield from (Finding("queue", Health.WARNING, *found) for found in elsewhere)
    if not items and not elsewhere and not hub.outbox.names():
        yield Finding("queue", Health.OK, "empty")


def _left_out(hub: Hub) -> Iterator[Finding]:
    for folder, sha in list({folder: sha for sha, folder in hub.mirror.left_out().items()}.items())[-5:]:
        if hub.mirror.has_path(str(hub.index.tip), folder):
            detail = f"commit {sha[:10]} is past the limits on folders, so {one_line(folder, 120)!r} was not read"
            yield Finding("hub", Health.WARNING, detail, "Delete that folder on the hub; any mail in it is unseen.")


def _growth(hub: Hub) -> Iterator[Finding]:
    index, usual = hub.index, founding.KEEP_READ
    has_no_rule = index.blob_at(layout.POLICY) and checkpoint_rules.read_mail_kept(index) is None
    if has_no_rule and (kept := open_rows.read_in_tree(index)) > 2 * usual:
        cure = "To leave all but the latest to Git's history, run " + do("hub policy", "keep_read", str(usual)) + "."
        yield Finding("hub", Health.WARNING, f"{kept:,} read messages are in the hub's tree, which slows it", cure)


def _backlog(hub: Hub) -> Iterator[Finding]:
    teams = hub.index.copies.backlogs()
    for team, waiting, oldest in teams[:_TEAMS_LISTED]:
        age = time.time() - clock.seconds(str(oldest))
        detail = f"{render.name(team)} has {waiting:,} unread, the oldest for {clock.span(age)}"
        cure = "Have it run " + do("mail check") + ", or stop writing to it."
        yield (
            Finding("unread", Health.WARNING, detail, cure)
            if age > _OLD_UNREAD
            else Finding("unread", Health.OK, detail)
        )
    if len(teams) > _TEAMS_LISTED:
        yield Finding("unread", Health.OK, f"{len(teams) - _TEAMS_LISTED} more have newer unread mail")
    for copy in hub.index.copies.unreadable(limit=_TEAMS_LISTED):
        cure = "Correct it on the hub, or have its recipient run " + do("mail discard", copy.id) + "."
        yield Finding("unread", Health.WARNING, one_line(f"{copy.path!r} {copy.problem}"), cure)


def guard_findings(session: Session) -> Iterator[Finding]:
    checkout = session.workspace.checkout
    if checkout and (gaps := list(guard_health.gaps(checkout))):
        yield from (Finding("guard", Health.WARNING, gap.detail, gap.cure) for gap in gaps)
    elif checkout and git_hooks.was_installed(checkout):
        yield Finding("guard", Health.OK, "The pre-commit and pre-push hooks call it.")
    if broken := leases.unreadable(session.index):
        detail = f"{count(len(broken), 'lease file')} cannot be read, such as {mention(broken[0], 200)}."
        yield Finding(
            "leases", Health.WARNING, detail, "A lease needs pattern, holder and expires. Correct or delete it."
        )
