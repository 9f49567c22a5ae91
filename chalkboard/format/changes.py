"""Commits: as they are planned, and as they are read back."""

import re
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Record, one_line

TRAILER = "Chalkboard-Operation"
# Hosts act on commit messages: they close issues, notify people and skip CI. A word joiner keeps such text inert.
_HOST_COMMAND = (
    r"(?i)#(?=\d)|(?<!\w)@(?=\w)|\bGH-(?=\d)|/(?:issues|pulls?)/(?=\d)|\[(?=skip |no ci|(?:ci|actions) skip)"
)


# New content, a file that holds it, the id of a blob already in the mirror, or None to delete the path.
Files = dict[str, bytes | Path | str | None]


class EventFile(Record):
    """A finished, signed event."""

    id: str
    path: str
    text: str

    @property
    def files(self) -> Files:
        return {self.path: self.text.encode()}


class Change(NamedTuple):
    subject: str
    files: Files


class Commit(NamedTuple):
    operation: str
    actor: str
    change: Change
    time: int | None = None  # what the index was told, which Git must then be given too

    @property
    def subject(self) -> str:
        line = one_line(self.change.subject, 200)
        is_plain = not any(mark in line.lower() for mark in ("#", "@", "gh-", "/", "["))  # which spares the pattern
        return line if is_plain else re.sub(_HOST_COMMAND, "\\g<0>\u2060", line)

    @property
    def author(self) -> str:
        return re.sub(r"[<>\n\0]", "", self.actor)

    @property
    def message(self) -> str:
        return f"{self.subject}\n\n{TRAILER}: {self.operation}\n"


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
    zone: int = 0  # its author's, in minutes east of UTC
