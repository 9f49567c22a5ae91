"""The guard's checks, by hand and from the installed Git hooks. It loads no click: every commit waits for it."""

import os
import sys
from functools import partial

from aim_cli import context, output
from chalkboard.base.errors import Ending, Refused
from chalkboard.git import changed_paths
from chalkboard.git.checkout import find_checkout, require_checkout
from chalkboard.reservations import BLOCKED, guard
from chalkboard.reservations.guard import GuardMode, GuardOutcome


def _updates() -> list[tuple[str, str]]:
    """What is being pushed. The pre-commit framework has already read Git's list, and passes on its first entry."""
    if new := os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH"):
        return [(new, os.environ.get("PRE_COMMIT_FROM_REF", ""))]
    lines = [line.split() for line in sys.stdin.buffer.read().decode(errors="replace").split("\n")]
    return [(words[-3], words[-1]) for words in lines if len(words) >= 4]


def check(commits: str | None = None) -> int:
    """Judge `commits`, or else what is about to be committed."""
    try:
        session = context.session()
        checkout = session.workspace.require_checkout()
        # A range is listed at once, so that a wrong one shows even on a day when nobody holds a lease.
        listed = None if commits is None else changed_paths.in_range(checkout, commits).copy
        end = commits and (commits.rpartition("..")[2] or "HEAD")
        verdict = guard.check(session, listed or partial(guard.pending, checkout), checkout.settings(), end=end)
    except Refused as error:
        verdict = guard.GuardResult(problem=str(error.worded(output.say)))
    output.emit(verdict.as_json(), verdict.describe(output.say))
    if verdict.outcome == GuardOutcome.CLEAR:
        return Ending.DONE
    return Ending.REFUSED if verdict.conflicts or verdict.pause else Ending.TRY_LATER


def run(hook: str, program: str | None) -> int:
    """Silent when all is clear."""
    output.chosen["program"] = program or output.shell().program
    here = context.environment()
    checkout = require_checkout(find_checkout(here.folder, here))
    git_settings = checkout.settings()
    try:
        mode = guard.mode_of(git_settings, here)
    except Refused as error:
        output.remark(f"guard: {error}")
        mode = GuardMode.BLOCK
    if mode == GuardMode.OFF:
        output.remark("guard: switched off, so nothing was checked.")
        return 0
    try:
        # Git runs hooks in the root, and says in GIT_PREFIX where it was started.
        session = context.session(checkout.root / here.get("GIT_PREFIX"))
    except Refused as error:
        verdict = guard.GuardResult(problem=str(error))
    else:
        if hook == "pre-commit":
            verdict = guard.check(session, partial(changed_paths.staged, checkout), git_settings, guard.FRESH_SECONDS)
        else:
            remote = here.get("AIM_PUSH_URL") or here.get("PRE_COMMIT_REMOTE_URL") or checkout.origin or ""
            pushed = partial(changed_paths.pushed, checkout, _updates())
            verdict = guard.check(session, pushed, git_settings, remote=remote)
    if verdict.outcome != GuardOutcome.CLEAR:
        output.remark(f"guard: {verdict.describe(output.say)}\n{verdict.consequence(mode)}")
    return BLOCKED if verdict.blocks(mode) else 0
