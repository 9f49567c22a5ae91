"""Putting the guard back, unasked, beside a tool that has taken its place. No tracked file is changed for that."""

from contextlib import suppress

from chalkboard.base import Refused
from chalkboard.base.files import write_atomically
from chalkboard.git.checkout import Checkout
from chalkboard.reservations import git_hooks, hook_scripts, husky, worktrees
from chalkboard.reservations.hook_scripts import HOOKS, WATCHER

# What one Git command or one shell has set, which says nothing of the next.
_PASSING = ("GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def restore(checkout: Checkout) -> None:
    """What cannot be mended is left for `doctor` and `reserve` to tell of."""
    variables = {name: value for name, value in checkout.environment.variables.items() if name not in _PASSING}
    checkout = checkout._replace(environment=checkout.environment._replace(variables=variables))
    with suppress(Refused, OSError):
        write_atomically(checkout.hooks_seen_path, checkout.hooks_mark().encode())
        # Husky's setting holds for every worktree, and its folder is only in the one where it was run.
        is_husky = husky.is_generated(git_hooks.run_from(checkout))
        for each in worktrees.checkouts(checkout) if is_husky else [checkout]:
            with suppress(Refused, OSError):
                _restore_in(each)


def _restore_in(checkout: Checkout) -> None:
    folder = git_hooks.run_from(checkout)
    is_huskys = husky.is_generated(folder) and folder.is_relative_to(checkout.root.resolve())
    may_edit = is_huskys or folder.is_relative_to(checkout.common_dir)
    if not (hook_scripts.is_guarded(folder / WATCHER) or (may_edit and not git_hooks.is_configured(checkout))):
        return
    if is_huskys:
        husky.watch(folder)
    else:
        folder.mkdir(exist_ok=True)
        hook_scripts.add(folder / WATCHER)
    for name in HOOKS:
        if not git_hooks.has_block(folder / name):
            git_hooks.attach(checkout, folder / name)
