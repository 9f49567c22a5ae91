"""What travels from a command to the hub: an operation waits in the outbox, and becomes one commit."""

import re
from typing import Any, NamedTuple

from chalkboard.base.text import one_line

TRAILER = "Chalkboard-Operation"
# Hosts act on commit messages: they close issues, notify people and skip CI. A word joiner keeps such text inert.
_HOST_COMMAND = re.compile(
    r"#(?=\d)|(?<!\w)@(?=\w)|\bGH-(?=\d)|/(?:issues|pulls?)/(?=\d)|\[(?=skip |no ci|(?:ci|actions) skip)", re.IGNORECASE
)


class Operation(NamedTuple):
    """`kind` names the module of `chalkboard.operations` that applies it. `data` is JSON."""

    id: str
    kind: str
    actor: str
    data: dict[str, Any]
    overflow: bool = False  # only adds mail, so it may bypass a contended branch
    attended: bool = False  # counts only while its command is waiting for the verdict


class Change(NamedTuple):
    """Each of `files` is new content, the id of a blob already on the hub, or None to delete the path."""

    subject: str
    files: dict[str, bytes | str | None]


class Commit(NamedTuple):
    operation: str
    actor: str
    change: Change

    @property
    def subject(self) -> str:
        return _HOST_COMMAND.sub("\\g<0>\u2060", one_line(self.change.subject, 200))


class Edit(NamedTuple):
    path: str
    blob: str | None  # None when deleted
    regular: bool = True  # not a symbolic link or a submodule


class Landed(NamedTuple):
    """A commit as the index takes it in."""

    sha: str
    parents: list[str]
    time: int
    author: str
    subject: str
    operation: str | None
    edits: list[Edit]
