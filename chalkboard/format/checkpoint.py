"""A checkpoint's signed heading. It names a commit on the line, and the file that lists what was still open there."""

from typing import NamedTuple

from chalkboard.format import documents
from chalkboard.format.documents import Unreadable

FOLDER = "checkpoint/"
ROWS = f"{FOLDER}open.jsonl"
KEPT = f"{FOLDER}kept/"  # files that the rows name and that have left the tree, so that a shallow clone has them
ROWS_BYTES = 32 << 20
VERSION = "1"
_KIND = "checkpoint"


class Cut(NamedTuple):
    """How much of the past a checkpoint holds besides what is open."""

    seq: int  # of the commit that it names
    date: str  # when it was made
    whole_from: int  # it holds every commit from this one on, with all that they did
    known_since: str  # it can tell a repeat of any message dated so or later


class Heading(NamedTuple):
    commit: str
    cut: Cut
    rows_sha256: str

    def text(self) -> str:
        named = {"kind": _KIND, "version": VERSION, "commit": self.commit, "rows_sha256": self.rows_sha256}
        return documents.dump(named | self.cut._asdict())


def parse(text: str) -> Heading:
    """Raises Unreadable."""
    fields = documents.load_own(text) or {}
    if fields.get("kind") == _KIND and fields.get("version") != VERSION:
        raise Unreadable("was written by another version")
    commit, rows, seq, date, whole_from, known_since = (
        str(fields.get(name)) for name in ("commit", "rows_sha256", *Cut._fields)
    )
    is_commit = len(commit) in (40, 64) and not commit.strip("0123456789abcdef")
    if (
        fields.get("kind") != _KIND
        or not is_commit
        or not all(n.isdecimal() and len(n) < 16 for n in (seq, whole_from))
    ):
        raise Unreadable("is damaged")
    return Heading(commit, Cut(int(seq), date, int(whole_from), known_since), rows)


def kept_path(blob: str, path: str) -> str:
    """It ends as the file's own name does, so that a purge by name takes it too."""
    return f"{KEPT}{blob[:2]}/{blob[2:10]}-{path.rpartition('/')[2][-200:]}"
