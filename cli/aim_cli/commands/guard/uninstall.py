from pathlib import Path

import click

from aim_cli import parsing
from chalkboard.git.checkout import find_checkout
from chalkboard.reservations import git_hooks, guard


@click.command("uninstall")
@parsing.json_option
def command() -> None:
    """Take the guard out, leaving the hooks as they were before."""
    removed = list(map(str, git_hooks.uninstall(guard.require_checkout(find_checkout(Path.cwd())).root)))
    text = "\n  ".join(["The guard is removed from:", *removed]) if removed else "The guard was not installed here."
    parsing.emit({"hooks": removed}, text)
