import click

from aim_cli import opening, parsing
from chalkboard.git import changed_paths
from chalkboard.reservations import git_hooks, guard
from chalkboard.reservations.guard import GuardMode


@click.command("install")
@click.option("--strict", "mode", flag_value=GuardMode.STRICT, help="Also block when the leases cannot be checked.")
@click.option("--warn-only", "mode", flag_value=GuardMode.WARN, help="Report conflicts, and block nothing.")
@click.option("--block", "mode", flag_value=GuardMode.BLOCK, help="Block conflicts only. This is the default.")
@parsing.common_options
def command(mode: str | None) -> None:
    """Add the guard to this repository's pre-commit and pre-push hooks, beside what is there."""
    workspace = opening.workspace()
    root, location = guard.require_checkout(workspace.checkout).root, workspace.require_hub()
    # A hook sees neither our flags nor a config below the root, so it needs to be told the hub.
    installed = git_hooks.install(root, mode, location.name)
    mode = changed_paths.settings(root).get("aim.guard", GuardMode.BLOCK)
    lines = [f"The guard is installed, in {mode} mode:", *(f"  {hook}" for hook in installed.hooks)]
    if installed.in_work_tree:
        lines.append("Commit the changes in that folder, so that worktrees have them. They do nothing in other clones.")
    parsing.emit({"hooks": list(map(str, installed.hooks)), "mode": mode}, "\n".join(lines))
