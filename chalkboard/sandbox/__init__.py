"""`continuity/outbox/`, for agents that can write to their workspace and nothing else.

What is found there may come from a sandbox or with a clone, and is handled by a process with the user's full rights.
"""

import errno
import os

from chalkboard.base import files
from chalkboard.delivery.hub import Hub
from chalkboard.session.workspace import Workspace

PARTS, GUIDE = ("continuity", "outbox"), "README.md"


def is_in_use(workspace: Workspace) -> bool:
    """A quick look, which every command takes."""
    try:
        return bool(set(os.listdir(workspace.root.joinpath(*PARTS))) - {GUIDE})
    except OSError:
        return False


def state_is_read_only(hub: Hub) -> bool:
    """Found by trying: sandboxes forbid what the permission bits allow."""
    try:
        hub.make_folder()
        os.close(files.open_lock(hub.folder / "lock"))
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST)
    return False
