"""Where a lease's holder works. The hub is told a digest of the machine and folder, never a path."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from chalkboard.base import ids, inert
from chalkboard.git.branch_work import BranchTip
from chalkboard.git.checkout import Checkout, find_checkout
from chalkboard.rules.leases import Lease
from chalkboard.session.workspace import Workspace


def _host_name() -> str:
    if sys.platform == "win32":
        import socket

        return socket.gethostname()
    else:  # noqa: RET505 (mypy skips only whole branches)
        return os.uname().nodename  # the same, and importing `socket` takes 2 ms


def mark_of(folder: Path) -> str:
    return ids.derived_id(_host_name(), ascii(os.path.normcase(os.path.realpath(folder))))


def placed(workspace: Workspace, held: Iterable[Lease]) -> list[Lease]:
    """`held`, saying that it is worked on in the checkout of `workspace`."""
    if not (checkout := workspace.checkout):
        return list(held)
    worktree, branch = mark_of(checkout.root), inert(checkout.branch or "") if workspace.shares_repository else ""
    return [lease._replace(worktree=worktree, branch=branch) for lease in held]


def _listed(checkout: Checkout) -> list[dict[str, str]]:
    entries = checkout.inspect("worktree", "list", "--porcelain", "-z").split("\0\0")
    return [dict(line.partition(" ")[::2] for line in entry.split("\0")) for entry in entries if entry]


def checkouts(checkout: Checkout) -> list[Checkout]:
    """`checkout`, and the other worktrees of its clone that are still there."""
    found = (find_checkout(Path(said["worktree"]), checkout.environment) for said in _listed(checkout))
    others = (each for each in found if each and each.common_dir == checkout.common_dir)
    return list({each.root.resolve(): each for each in (checkout, *others)}.values())


def heads(checkout: Checkout) -> dict[str, BranchTip]:
    """What each worktree of this clone has checked out, by its mark. A detached one has no name."""
    found = {}
    for said in _listed(checkout):
        if said.get("HEAD", "").strip("0"):
            name = said.get("branch", "").removeprefix("refs/heads/")
            found[mark_of(Path(said["worktree"]))] = BranchTip(name, "", said["HEAD"])
    return found
