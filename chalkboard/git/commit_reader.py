"""Reading commits with their edits. Git lists them; where it stalls or lists too much, `TreeDiff` takes over."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from chalkboard.base import limits
from chalkboard.format.changes import TRAILER, Edit, Landed
from chalkboard.git import runner

if TYPE_CHECKING:
    from chalkboard.git.mirror import Mirror

OPERATION = re.compile(rf"^{TRAILER}: (\S+)$", re.MULTILINE)
_LATEST_TIME = 32503680000  # the year 3000; Windows cannot spell a later time
_FORMAT = ("--format=%H %ct %P%n%ad%n%an%n%B", "--date=raw")
_OPTIONS = "--first-parent --raw -z --root --no-abbrev --no-renames --diff-merges=first-parent"
# Git holds a commit's whole list in memory before it prints any. A false alarm costs only time.
_STALL_SECONDS = 0.5
_IDS_AT_ONCE = 400  # each bad commit has the rest of these sent again
_SUSPECTS = 2  # a commit is known to be whole only when the next begins, so the culprit may be either


class _GaveUp(Exception):
    pass


def read(mirror: "Mirror", revisions: Sequence[str]) -> Iterator[Landed]:
    """The first-parent commits in `revisions`, oldest first."""
    done = 0
    try:
        for commit in _listed(mirror, ["--reverse", *revisions]):
            done += 1
            yield commit
        return
    except _GaveUp:
        options, named = _split(revisions)
        shas = mirror.run("rev-list", "--first-parent", "--reverse", *options, "--stdin", "--", stdin=named).split()
    yield from read_each(mirror, shas[done:], _SUSPECTS)


def _split(revisions: Sequence[str]) -> tuple[list[str], bytes]:
    """Options, and the rest as input: a command line holds only so many ids."""
    named = "".join(f"{word}\n" for word in revisions if not word.startswith("--"))
    return [word for word in revisions if word.startswith("--")], named.encode()


def read_each(mirror: "Mirror", shas: Sequence[str], suspects: int = 0) -> Iterator[Landed]:
    """Just those commits. Git is not asked to list the first `suspects`."""
    done = 0
    while done < len(shas):
        if suspects:
            commit, within_limits = _examined(mirror, shas[done])
            done, suspects = done + 1, suspects - 1 if within_limits else _SUSPECTS
            yield commit
            continue
        try:
            for commit in _listed(mirror, ["--no-walk=unsorted", *shas[done : done + _IDS_AT_ONCE]]):
                done += 1
                yield commit
        except _GaveUp:
            suspects = _SUSPECTS


def _heading(text: str) -> Landed:
    summary, written, author, message = text.split("\n", 3)
    sha, seconds, parents = summary.split(" ", 2)  # Git prints no time where it cannot read it
    operation = OPERATION.search(message)
    when = int(min(float(seconds), _LATEST_TIME)) if seconds.isdigit() else 0
    subject = message.partition("\n")[0]
    return Landed(sha, parents.split(), when, author, subject, operation[1] if operation else None, [], _zone(written))


def _zone(date: str) -> int:
    """Git takes any number for a zone."""
    spelled = date.rpartition(" ")[2]
    hours, minutes = divmod(int(spelled[1:]), 100) if spelled[1:].isdigit() else (0, 0)
    return (hours * 60 + minutes) * (-1 if spelled[:1] == "-" else 1) if hours <= 14 else 0


def _listed(mirror: "Mirror", revisions: Sequence[str]) -> Iterator[Landed]:
    waiting_since: float | None = None  # time that our caller takes is not Git's silence

    def fields_of(output: IO[bytes]) -> Iterator[bytes]:
        nonlocal waiting_since
        pieces: list[bytes] = []
        while True:
            waiting_since = time.monotonic()
            chunk, waiting_since = os.read(output.fileno(), 1 << 16), None
            if not chunk:
                return
            pieces.append(chunk)
            if b"\0" in chunk:
                *whole, rest = b"".join(pieces).split(b"\0")
                pieces = [rest]
                yield from whole

    options, named = _split(revisions)
    arguments = [f"--git-dir={mirror.path}", "log", *_OPTIONS.split(), *_FORMAT, *options, "--stdin", "--"]
    watch = (_STALL_SECONDS, lambda: waiting_since or time.monotonic())
    with runner.streaming(mirror.environment, arguments, *watch) as process:
        assert process.stdin and process.stdout
        with suppress(OSError), process.stdin:  # if Git has ended, its status says so
            process.stdin.write(named)
        fields, commit, cost = fields_of(process.stdout), None, 0
        for field in fields:
            if field.startswith((b":", b"\n:")):
                assert commit
                _, mode, _, blob, status = field.decode().split()
                path = next(fields, b"")
                cost += limits.PATH_COST + len(path)
                if cost > limits.REPEATED_PATHS * limits.PATH_COST or path.count(b"/") > limits.FOLDER_DEPTH:
                    raise _GaveUp
                commit.edits.append(Edit(_path_text(path), None if status == "D" else blob, mode.startswith("100")))
                continue
            if commit:
                yield commit
            commit, cost = _heading(field.decode(errors="replace")), 0
        if process.wait():
            raise _GaveUp
        if commit:
            yield commit


def _examined(mirror: "Mirror", sha: str) -> tuple[Landed, bool]:
    """The commit, and whether that is all of it."""
    commit = _heading(mirror.run("log", "-1", "-z", *_FORMAT, sha, "--").removesuffix("\0"))
    edits, left_out = difference(mirror, next(iter(commit.parents), None), sha)
    if left_out is not None:
        mirror.note_left_out(sha, left_out.rstrip(b"/").decode(errors="surrogateescape"))
    return commit._replace(edits=edits), left_out is None


def difference(mirror: "Mirror", old: str | None, new: str) -> tuple[list[Edit], bytes | None]:
    """What makes the commit `old`, or nothing, into `new`; and a folder that was past the limits, if one was."""
    from chalkboard.git.tree_diff import TreeDiff

    trees = (old and f"{old}^{{tree}}", f"{new}^{{tree}}")
    with mirror.reader() as objects:
        diff = TreeDiff(lambda tree: next(objects([tree], limits.TREE_BYTES)), len(new) // 2, *trees)
    return [Edit(_path_text(path), blob, regular) for path, blob, regular in diff.changes()], diff.left_out


def _path_text(path: bytes) -> str:
    """Git paths are bytes. Spelling out the backslash as well as what is not UTF-8 keeps that reversible."""
    return path.replace(b"\\", b"\\x5c").decode(errors="backslashreplace")
