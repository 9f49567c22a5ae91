"""`continuity/outbox/`, for agents that can write to their workspace and nothing else.

What is found there may come from a sandbox or with a clone, and is handled by a process with the user's full rights.
"""

import errno
import os
from pathlib import Path

from chalkboard.base import files
from chalkboard.delivery.hub import Hub
from chalkboard.session.workspace import Workspace

PARTS, GUIDE = ("continuity", "outbox"), "README.md"
REQUESTS, PRESENT = ".requests", "daemon"  # each identity has a folder in the first, where a daemon leaves the second


def is_in_use(workspace: Workspace) -> bool:
    """Whether it holds more than a daemon puts there. A quick look, which every command takes."""
    top = workspace.root.joinpath(*PARTS)
    if (names := _names(top) - {GUIDE}) != {REQUESTS}:
        return bool(names)
    return any(_names(top / REQUESTS / identity) - {PRESENT} for identity in _names(top / REQUESTS))


def _names(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def state_is_read_only(hub: Hub) -> bool:
    """Found by trying: sandboxes forbid what the permission bits allow."""
    try:
        hub.make_folder()
        os.close(files.open_lock(hub.folder / "lock"))
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST)
    return False
