"""The guard's commands that need no session, and what its hooks run."""

import click

from aim_cli import context, guard_hook, output, parsing
from chalkboard.git.checkout import find_checkout, require_checkout
from chalkboard.reservations import git_hooks, guard_repair

command = parsing.Commands(["guard"])


@command.command("check")
@click.option("--range", "commits", metavar="A..B", help="Check these commits instead of what is staged.")
@click.option("--warn-only", is_flag=True, help="Report, and exit 0 whatever the outcome.")
@parsing.common_options
def check(commits: str | None, warn_only: bool) -> int:
    """Check the staged changes against other people's leases, as the pre-commit hook does.

    Under jj, which runs no hooks, it checks all that is not yet pushed; with hooks switched off, every edit.
    Exits 0 if they are clear, 1 on a conflict, and 75 if it could not check.
    """
    if commits is not None and (".." not in commits or commits.startswith("-")):
        raise click.BadParameter("write it like origin/main..HEAD.", param_hint="--range")
    status = guard_hook.check(commits)
    return 0 if warn_only else status


@command.command("uninstall")
@parsing.json_option
def uninstall() -> None:
    """Take the guard out, leaving the hooks as they were before."""
    here = context.environment()  # no session, so that this works whatever is wrong with the config
    removed = list(map(str, git_hooks.uninstall(require_checkout(find_checkout(here.folder, here)))))
    text = "\n  ".join(["The guard is removed from:", *removed]) if removed else "The guard was not installed here."
    output.emit({"hooks": removed}, text)


@command.command("hook", hidden=True)
@click.argument("hook", type=click.Choice([*git_hooks.HOOKS, git_hooks.WATCHER]))
@click.option("--program", help="The name to print in hints.")
def run_hook(hook: str, program: str | None) -> int:
    if hook != git_hooks.WATCHER:
        return guard_hook.run(hook, program)
    here = context.environment()
    guard_repair.restore(require_checkout(find_checkout(here.folder, here)))
    return 0
