"""The private bare copy of a hub. It has no work tree, index file or merge that could be left half done."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import Popen

from chalkboard.base import Environment, Refused, TryLater, files, ids, limits, one_line
from chalkboard.base.hints import tip
from chalkboard.format.changes import Commit, Landed
from chalkboard.git import runner, streams
from chalkboard.git.checkout import REFTABLE_HEAD
from chalkboard.git.failures import MirrorDamaged

ReadBlobs = Callable[[Sequence[str], int], Iterator[bytes | None]]

_INIT = ("init", "--quiet", "--bare", "--template=")
_MANY_PACKS = 32  # Git opens each of them at every start


def remove_tree(folder: Path) -> None:
    import shutil

    # Git makes objects read-only, and Windows will not delete those.
    for parent, _, names in os.walk(folder) if os.name == "nt" else ():
        for name in names:
            os.chmod(os.path.join(parent, name), 0o600)
    shutil.rmtree(folder, ignore_errors=True)


def blob_id(content: bytes, algorithm: str) -> str:
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()


class Mirror:
    def __init__(self, path: Path, environment: Environment) -> None:
        self.path, self.environment = path, environment
        self.inherit: int | None = None  # the lock that children keep while its holder works

    def exists(self) -> bool:
        return self.path.is_dir()

    def discard(self) -> None:
        doomed = self.path.with_name("discarded.git")
        remove_tree(doomed)
        if self.exists():
            files.rename(self.path, doomed)
            remove_tree(doomed)

    def _failure(self, said: str) -> TryLater:
        if re.search("no space left|quota exceeded|file too large", said, re.IGNORECASE):
            return TryLater(f"The disk that holds {self.path} is full.", "Free some space.", code="disk_full")
        return MirrorDamaged(f"Git could not use {self.path} ({one_line(said, 200)}).", "Run the command again.")

    def run(self, *arguments: str, stdin: bytes | Iterable[bytes] = b"") -> str:
        finished = runner.local(self.environment, [f"--git-dir={self.path}", *arguments], stdin, self.inherit)
        if finished.status:
            raise self._failure(finished.errors)
        return finished.output.decode(errors="replace")

    def clear_stale_locks(self) -> bool:
        """Only for the holder of the hub's lock, which is the only one who may have Git write here."""
        stale = [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock"), *self.path.glob("objects/*.lock")]
        stale += self.path.glob("reftable/*.lock")
        for path in stale:
            path.unlink(missing_ok=True)
        return bool(stale)

    def _text(self, name: str) -> str:
        try:
            return (self.path / name).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError as error:
            raise self._failure(f"{name} is missing") from error

    @property
    def branch(self) -> str:
        head = self._text("HEAD").removeprefix("ref: ").strip()
        return self.run("symbolic-ref", "HEAD").strip() if head == REFTABLE_HEAD else head

    def refs(self) -> dict[str, str]:
        """Every ref with its commit. If HEAD names a branch that does not exist, it is pointed at one that does."""
        listing = self.run("for-each-ref", "--format=%(refname) %(objectname)")
        refs = {name: sha for name, _, sha in (line.partition(" ") for line in listing.splitlines())}
        heads = [name for name in refs if name.startswith("refs/heads/")]
        if heads and self.branch not in heads:
            usual = [name for name in ("refs/heads/main", "refs/heads/master") if name in heads]
            self.run("symbolic-ref", "HEAD", (usual or heads)[0])
        return refs

    @property
    def algorithm(self) -> str:
        """Never cached, since another process may have replaced the mirror."""
        return "sha256" if self.exists() and "objectformat = sha256" in self._text("config").lower() else "sha1"

    def change_algorithm(self) -> None:
        """Git before 2.41 cannot learn an empty hub's hash algorithm, so its clone may have the wrong one."""
        if self.refs():
            raise self._failure("the hub now has another hash algorithm")
        draft, other = self.path.with_name("joining.git"), "sha1" if self.algorithm == "sha256" else "sha256"
        remove_tree(draft)
        options = [f"--object-format={other}", f"--initial-branch={self.branch.removeprefix('refs/heads/')}"]
        if (finished := runner.local(self.environment, [*_INIT, *options, str(draft)])).status:
            raise self._failure(finished.errors)
        remove_tree(self.path)
        files.rename(draft, self.path)

    def blob_id(self, content: bytes) -> str:
        return blob_id(content, self.algorithm)

    def store(self, paths: Sequence[Path]) -> list[str]:
        """Make a blob of each file, holding one at a time, and give their ids.

        They share a pack, so that a push neither compresses them again nor searches them for deltas.
        """

        def stream() -> Iterator[bytes]:
            for number, path in enumerate(paths, 1):
                content = path.read_bytes()
                yield from (b"blob\nmark :%d\ndata %d\n" % (number, len(content)), content)
            yield b"".join(b"get-mark :%d\n" % number for number in range(1, len(paths) + 1)) + b"done\n"

        options = ("--quiet", "--done", "--depth=0")
        return self.run("-c", "fastimport.unpackLimit=0", "fast-import", *options, stdin=stream()).split()

    def write(self, commits: Iterable[Commit], parent: str | None) -> list[str]:
        """Store `commits` in a line after `parent`, moving no ref, and give their ids. Git works as they come."""
        # Unpacking takes another process, so it is done only where nothing has been rolling the packs together.
        unpacked_below = 0 if self._packs() < 2 * _MANY_PACKS else 100
        settings = ("-c", f"fastimport.unpackLimit={unpacked_below}", "-c", "core.fsync=none")  # the outbox is durable
        options = (*settings, "fast-import", "--quiet", "--done")
        return self.run(*options, stdin=streams.for_fast_import(commits, parent)).split()

    def log(self, *revisions: str) -> Iterator[Landed]:
        """The first-parent commits in `revisions`, oldest first."""
        from chalkboard.git import commit_reader

        return commit_reader.read(self, revisions)

    def left_out(self) -> dict[str, str]:
        """The commits that `log` gave only in part, each with a folder that was past the limits."""
        return files.read_notes(self.path.with_name("left-out.json"))

    def note_left_out(self, sha: str, folder: str) -> None:
        folder = folder if len(folder) <= 200 else folder[:200].rpartition("/")[0]
        files.write_atomically(
            self.path.with_name("left-out.json"), json.dumps(self.left_out() | {sha: folder}).encode()
        )

    def has_path(self, tip: str, path: str) -> bool:
        return runner.local(self.environment, [f"--git-dir={self.path}", "cat-file", "-e", f"{tip}:{path}"]).status == 0

    def file_at(self, commit: str, path: str, limit: int) -> bytes | None:
        """None if there is no such file, or it is over `limit` bytes."""
        found = re.fullmatch(r"100\d+ blob (\w+)\t.*\n", self.run("ls-tree", commit, "--", path))
        with self.reader() as read:
            return next(read([found[1]], limit)) if found else None

    def is_cut_short(self, *revisions: str) -> bool:
        """Whether a shallow clone has left out the parents of any commit in `revisions`."""
        if not (self.path / "shallow").exists():
            return False
        asked = "".join(f"{revision}\n" for revision in revisions).encode()
        roots = self.run("rev-list", "--ignore-missing", "--max-parents=0", "--stdin", stdin=asked).split()
        with self.reader() as read:
            return any(not text or re.match(rb"tree \w+\nparent ", text) for text in read(roots, limits.FILE_BYTES))

    def operations_in(self, *revisions: str) -> list[str]:
        from chalkboard.git import commit_reader

        return commit_reader.OPERATION.findall(self.run("log", "--format=%B", *revisions, "--"))

    def blobs_ever_at(self, tip: str, path: str) -> list[str]:
        changes = self.run("log", "--format=", "--raw", "--no-abbrev", "--no-renames", tip, "--", path)
        return re.findall(r"^:\d+ 100\d+ \w+ (\w+)", changes, re.MULTILINE)

    def alterations(self, tip: str, paths: Sequence[str]) -> Iterator[tuple[str, str, bool]]:
        """For each edit or deletion under `paths`: the commit, the file, and whether it was deleted."""
        options = ["--first-parent", "--diff-merges=first-parent", "--no-renames", "--name-status", "--diff-filter=DMT"]
        revisions, listed = [tip], b""
        if left_out := self.left_out():
            # Git must not list those commits. Nobody can say what they did, so each counts as an edit.
            line = self.run("rev-list", "--first-parent", tip, "--").split()
            yield from ((sha, left_out[sha], False) for sha in line if sha in left_out)
            revisions = ["--no-walk=unsorted", "--stdin"]
            listed = "".join(f"{sha}\n" for sha in line if sha not in left_out).encode()
            if not listed:
                return
        for block in self.run("log", *options, "--format=%x00%H", *revisions, "--", *paths, stdin=listed).split("\0")[
            1:
        ]:
            sha, *lines = block.split("\n")
            yield from ((sha, line[2:], line[0] == "D") for line in lines if line)

    def _packs(self) -> int:
        """Those that a repack would roll together."""
        try:
            names = os.listdir(self.path / "objects/pack")
        except OSError:
            return 0
        return sum(name.endswith(".pack") - name.endswith(".keep") for name in names)

    def wants_repack(self) -> bool:
        """Past twice as many, repacking is switched off or failing, and is not worth a try at every push."""
        return _MANY_PACKS <= self._packs() < 2 * _MANY_PACKS

    def repack(self) -> None:
        """Roll loose objects and small packs together. It takes no ref lock, so it can run beside a delivery."""
        self.run("-c", "pack.threads=1", "repack", "-d", "-q", "--geometric=2", "--no-write-bitmap-index")

    def forget_unreachable(self) -> None:
        self.clear_stale_locks()
        for left_by_a_kill in self.path.glob("objects/pack/*.keep"):
            files.remove(left_by_a_kill)
        self.run("gc", "--quiet", "--prune=now")

    def has_ancestor(self, tip: str, ancestor: str) -> bool:
        asked = [f"--git-dir={self.path}", "merge-base", "--is-ancestor", ancestor, tip]
        return runner.local(self.environment, asked).status == 0

    @contextmanager
    def reader(self) -> Iterator[ReadBlobs]:
        """A function from blob ids and a size limit to their contents, with None for each that is too large."""
        command = [f"--git-dir={self.path}", "cat-file", "--batch"]
        with ExitStack() as stack:

            def start() -> "Popen[bytes]":
                process = stack.enter_context(runner.streaming(self.environment, command))
                stack.callback(process.communicate)  # let it end: on Windows, stopping it takes another process
                return process

            yield streams.BlobReader(start, self._failure).read


def create_hub(path: Path, environment: Environment) -> None:
    """An empty bare repository at `path`, which appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{ids.new_id()}.tmp")
    # The sender's outbox entry is deleted once the push returns, so the hub must have it on disk by then.
    for arguments in (
        [*_INIT, "--initial-branch=main", "--object-format=sha1", str(draft)],  # every host takes SHA-1
        [f"--git-dir={draft}", "config", "core.fsync", "committed"],
    ):
        if (finished := runner.local(environment, arguments)).status:
            hint = "Choose another place" + tip("hub", " with {}") + "."
            raise Refused(f"Git could not create {path}: {finished.errors.strip()}", hint)
    if path.exists():
        path.rmdir()
    files.rename(draft, path)
