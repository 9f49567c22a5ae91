import click

from aim_cli import context, output, parsing
from chalkboard.git.checkout import find_checkout, require_checkout
from chalkboard.reservations import git_hooks


@click.command("uninstall")
@parsing.json_option
def command() -> None:
    """Take the guard out, leaving the hooks as they were before."""
    here = context.environment()  # no session, so that this works whatever is wrong with the config
    removed = list(map(str, git_hooks.uninstall(require_checkout(find_checkout(here.folder, here)))))
    text = "\n  ".join(["The guard is removed from:", *removed]) if removed else "The guard was not installed here."
    output.emit({"hooks": removed}, text)
