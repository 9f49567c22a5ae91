import os
import sys
from functools import partial
from pathlib import Path

import click

from aim_cli import parsing
from chalkboard.base import hints
from chalkboard.base.errors import Refused
from chalkboard.git import changed_paths
from chalkboard.git.checkout import find_checkout
from chalkboard.reservations import guard
from chalkboard.reservations.guard import GuardMode, GuardOutcome
from chalkboard.session.workspace import discover


def _updates() -> list[tuple[str, str]]:
    """What is being pushed. The pre-commit framework has already read Git's list, and passes on its first entry."""
    if new := os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH"):
        return [(new, os.environ.get("PRE_COMMIT_FROM_REF", ""))]
    lines = [line.split() for line in sys.stdin.buffer.read().decode(errors="replace").split("\n")]
    return [(words[-3], words[-1]) for words in lines if len(words) >= 4]


@click.command("hook", hidden=True)
@click.argument("hook", type=click.Choice(["pre-commit", "pre-push"]))
@click.option("--program", help="The name to print in hints.")
def command(hook: str, program: str | None) -> None:
    """What the installed Git hooks run. Silent when all is clear."""
    root, git_dir, _ = guard.require_checkout(find_checkout(Path.cwd()))
    git_settings = changed_paths.settings(root)
    try:
        mode = guard.mode_of(git_settings)
    except Refused as error:
        parsing.remark(f"guard: {error}")
        mode = GuardMode.BLOCK
    if mode == GuardMode.OFF:
        parsing.remark("guard: switched off, so nothing was checked.")
        return
    try:
        # Git runs hooks in the root, and says in GIT_PREFIX where it was started.
        workspace = discover(root / os.environ.get("GIT_PREFIX", ""))
    except Refused as error:
        verdict = guard.GuardResult(problem=str(error))
    else:
        hints.set_program(workspace.cli_name or program or hints.program())
        if hook == "pre-commit":
            verdict = guard.check(
                workspace, partial(changed_paths.staged, root, git_dir), git_settings, guard.FRESH_SECONDS
            )
        else:
            verdict = guard.check(workspace, partial(changed_paths.pushed, root, _updates()), git_settings)
    if verdict.outcome != GuardOutcome.CLEAR:
        parsing.remark(f"guard: {verdict.describe()}\n{verdict.consequence(mode)}")
    if verdict.blocks(mode):
        raise click.exceptions.Exit(guard.BLOCKED)
