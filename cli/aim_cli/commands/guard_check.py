from functools import partial

import click

from aim_cli import context, output, parsing
from chalkboard.base import Ending, Refused
from chalkboard.git import changed_paths
from chalkboard.reservations import guard
from chalkboard.reservations.guard import GuardOutcome


@click.command("check")
@click.option("--range", "commits", metavar="A..B", help="Check these commits instead of what is staged.")
@click.option("--warn-only", is_flag=True, help="Report, and exit 0 whatever the outcome.")
@parsing.common_options
def command(commits: str | None, warn_only: bool) -> None:
    """Check the staged changes against other people's leases, as the pre-commit hook does.

    Exits 0 if they are clear, 1 on a conflict, and 75 if it could not check.
    """
    if commits is not None and (".." not in commits or commits.startswith("-")):
        raise click.BadParameter("write it like origin/main..HEAD.", param_hint="--range")
    try:
        session = context.session()
        checkout = session.workspace.require_checkout()
        # A range is listed at once, so that a wrong one shows even on a day when nobody holds a lease.
        changed = (
            partial(changed_paths.staged, checkout)
            if commits is None
            else changed_paths.in_range(checkout, commits).copy
        )
        verdict = guard.check(session, changed, checkout.settings())
    except Refused as error:
        verdict = guard.GuardResult(problem=str(error.worded(output.say)))
    output.emit(verdict.as_json(), verdict.describe(output.say))
    if verdict.outcome != GuardOutcome.CLEAR and not warn_only:
        raise click.exceptions.Exit(Ending.REFUSED if verdict.conflicts else Ending.TRY_LATER)
