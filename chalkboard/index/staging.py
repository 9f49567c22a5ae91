"""Running the index ahead of the hub while a delivery is planned."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, count, islice, pairwise
from pathlib import Path

from chalkboard.base import limits
from chalkboard.format.changes import Change, Commit, Edit, Files, Landed
from chalkboard.git.failures import MirrorDamaged
from chalkboard.git.mirror import Mirror, ReadBlobs, blob_id
from chalkboard.index.absorb import Absorber, blobs_to_read
from chalkboard.index.seen import SeenLine
from chalkboard.index.store import Index

_READ_AHEAD = 48


class Blobs:
    """Reads from the mirror, unless the content is already at hand."""

    def __init__(self, read: ReadBlobs) -> None:
        self._read_mirror = read
        self.at_hand: dict[str, bytes | None] = {}

    def read(self, blobs: Sequence[str], limit: int) -> Iterator[bytes | None]:
        stored = self._read_mirror([blob for blob in blobs if blob not in self.at_hand], limit)
        for blob in blobs:
            yield self.at_hand[blob] if blob in self.at_hand else next(stored)

    def reading_ahead(self, commits: Iterator[Landed]) -> Iterator[Landed]:
        """`commits`. Git is asked for the files of many at once, and reads them while the group before is taken in."""

        def asked() -> Iterator[tuple[list[Landed], Iterable[tuple[str, bytes | None]]]]:
            while group := list(islice(commits, _READ_AHEAD)):
                wanted = [blob for commit in group for blob in blobs_to_read(commit)][:_READ_AHEAD]
                yield group, zip(wanted, self._read_mirror(wanted, limits.FILE_BYTES), strict=True)
            yield [], ()

        for (group, contents), _ in pairwise(asked()):
            self.at_hand = dict(contents)
            yield from group


def as_landed(commit: Commit, algorithm: str, contents: dict[str, bytes | None]) -> Landed:
    edits = []
    for path, content in commit.change.files.items():
        assert not isinstance(content, Path)
        blob = blob_id(content, algorithm) if isinstance(content, bytes) else content
        if blob and isinstance(content, bytes):
            contents[blob] = content
        edits.append(Edit(path, blob))
    return Landed("", [], commit.time or int(time.time()), commit.actor, commit.subject, commit.operation, edits)


class Staging:
    """Puts commits into the index before they exist. The transaction is kept only if their push succeeds."""

    def __init__(self, index: Index, mirror: Mirror, read: ReadBlobs, *, folding: bool) -> None:
        self.index, self.mirror, self._blobs, self._algorithm = index, mirror, Blobs(read), mirror.algorithm
        self._absorber, self._time = Absorber(index, self._blobs.read), int(time.time())
        if folding:
            self._absorber.forget_overflow()

    def add(self, commit: Commit) -> Commit:
        files = self._make_room(commit.change) | commit.change.files
        if large := {path: content for path, content in files.items() if isinstance(content, Path)}:
            files.update(zip(large, self.mirror.store(list(large.values())), strict=True))
        commit = commit._replace(change=commit.change._replace(files=files), time=self._time)
        landed = as_landed(commit, self._algorithm, self._blobs.at_hand)
        # Git tells other machines nothing of a file that is written as it was.
        edits = [edit for edit in landed.edits if not edit.blob or edit.blob != self.index.blob_at(edit.path)]
        self._absorber.commit(landed._replace(edits=edits))
        return commit

    def _make_room(self, change: Change) -> Files:
        """Move aside each file that stands where `change` needs a folder. Git would drop it without a word."""
        written = (path.split("/")[:-1] for path, content in change.files.items() if content is not None)
        aside: Files = {}
        for folder in {folder for parts in written for folder in accumulate(parts, "{}/{}".format)}:
            if blob := self.index.blob_at(folder):
                aside[folder] = None
                with suppress(MirrorDamaged):  # a submodule has no content to keep
                    next(self._blobs.read([blob], 0))
                    names = (f"{folder}.kept-{number}" for number in count(1))
                    aside[next(name for name in names if not self.index.blob_at(name))] = blob
        return aside

    def fold(self, commit: Commit) -> Commit:
        """Folding never refuses and never overwrites."""
        new = {path: blob for path, blob in commit.change.files.items() if not self.index.blob_at(path)}
        return self.add(commit._replace(change=commit.change._replace(files=new)))


def confirm(index: Index, shas: Sequence[str]) -> None:
    """Give the staged commits the ids under which they were pushed."""
    first = index.last_seq - len(shas) + 1
    index.database.executemany("UPDATE commits SET sha = ?2 WHERE seq = ?1", enumerate(shas, first))
    index.set_meta("tip", shas[-1])
    with suppress(OSError):  # the push has landed, and an earlier tip is on the line too
        SeenLine(index).extend(shas[-1])
