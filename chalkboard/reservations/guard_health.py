"""Where commits can pass the guard unseen, for `doctor` and `guard install` to say."""

from collections.abc import Iterator
from typing import NamedTuple

from chalkboard.base import Hint, do
from chalkboard.git.checkout import Checkout
from chalkboard.reservations import git_hooks


class GuardGap(NamedTuple):
    detail: str
    cure: Hint


def gaps(checkout: Checkout) -> Iterator[GuardGap]:
    if checkout.uses_jj:
        yield GuardGap(
            "jj runs no Git hooks, so the guard does not stop `jj commit` or `jj git push`.",
            "Run " + do("guard check") + " before each push: under jj it checks all that is not yet pushed.",
        )
    if not git_hooks.was_installed(checkout) or git_hooks.is_installed(checkout):
        return
    if git_hooks.are_switched_off(checkout):
        yield GuardGap(
            "Git runs no hooks here, as core.hooksPath names no folder, so the guard stops nothing.",
            "Run " + do("guard check") + " before each commit, or commit with " + do("push", "MESSAGE") + ".",
        )
    else:
        yield GuardGap(
            "It was installed, but this checkout's hooks no longer reach it.", "Run " + do("guard install") + "."
        )
