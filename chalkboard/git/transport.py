"""The calls that cross from the mirror to the hub."""

import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import tee
from pathlib import Path

from chalkboard.base import TryLater, files
from chalkboard.format.changes import Commit
from chalkboard.format.layout import OVERFLOW_REFS
from chalkboard.git import failures, project_settings, runner
from chalkboard.git.committer import Committer
from chalkboard.git.location import Location
from chalkboard.git.mirror import Mirror, remove_tree
from chalkboard.git.throttle import Throttle, asked_pause

_HUB_HEAD = "refs/chalkboard/HEAD"
# HEAD is given as a pattern, which may match nothing: an empty hub has no HEAD.
_REFSPECS = ("+refs/heads/*:refs/heads/*", f"+{OVERFLOW_REFS}*:{OVERFLOW_REFS}*", f"+HEAD*:{_HUB_HEAD}*")
ALL_HISTORY = 0x7FFFFFFF  # the depth that Git takes for "no limit"
_REMOTE = "chalkboard-hub"
_BULKY_PATIENCE = 4  # a host says nothing while it stores and scans large files, or cuts a history short
_HISTORY_PATIENCE = 20  # Git says nothing while it checks that a long history is whole
_ABANDONED_LOCK_SECONDS = 5  # Git holds a ref's lock for milliseconds


class Transport:
    def __init__(
        self,
        location: Location,
        mirror: Mirror,
        timeout: float,
        log: str = "git.log",
        started: runner.Started | None = None,
    ) -> None:
        self.location = location
        self.mirror = mirror
        self.timeout = timeout
        self._folder = mirror.path.parent
        self._log, self._started = self._folder / log, started
        self._throttle = Throttle(self._folder, location.name)
        self._committer = Committer(
            self._folder, lambda words, given: self._run([f"--git-dir={mirror.path}", *words], given)
        )

    def write(self, commits: Iterable[Commit], parent: str | None) -> list[str]:
        """Store `commits` in the mirror as this host wants them, and give their ids."""
        stored, again = tee(commits)
        return self._committer.recommit(self.mirror.write(stored, parent), list(again), parent)

    def fetch(self, depth: int | None = None) -> dict[str, str]:
        """Gives the mirror's refs. With `depth`, the mirror then reaches that many commits back."""
        reach = [f"--depth={depth}"] if depth else []
        with self._patient(_HISTORY_PATIENCE if depth == ALL_HISTORY else _BULKY_PATIENCE if depth else 1):
            if not self.mirror.exists():
                self._clone(reach)
                return self.mirror.refs()
            options = ("--prune", "--progress", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
            self._call(lambda url: [*self._configured(url), "fetch", *options, *reach, _REMOTE], repeatable=True)
        self._follow_default_branch(refs := self.mirror.refs())
        return refs

    def _clone(self, reach: list[str]) -> None:
        draft = self._folder / "joining.git"

        def clone(url: str) -> list[str]:
            remove_tree(draft)
            options = ("--bare", "--no-local", "--progress", "--no-tags", "--template=", "--origin=origin")
            overflow = f"--config=remote.origin.fetch={_REFSPECS[1]}"
            branches = [overflow, *reach, "--no-single-branch"]
            return ["-c", "init.defaultBranch=main", "clone", *options, *branches, "--", url, str(draft)]

        self._call(clone)
        # The URL may hold a credential, and it is given anew with each call.
        config = draft / "config"
        config.write_bytes(re.sub(rb'\[remote "origin"\]\r?\n(?:\t.*\n)*', b"", config.read_bytes()))
        files.rename(draft, self.mirror.path)

    def _follow_default_branch(self, refs: dict[str, str]) -> None:
        """An owner may choose another default branch and keep the old one, where no newcomer would look for mail."""
        candidates = [ref for ref, sha in refs.items() if ref.startswith("refs/heads/") and sha == refs.get(_HUB_HEAD)]
        if candidates and candidates != [self.mirror.branch]:
            said = self._call(lambda url: [*self._configured(url), "ls-remote", "--symref", _REMOTE, "HEAD"])
            if (named := re.search(r"^ref: (\S+)\tHEAD$", said, re.MULTILINE)) and named[1] in refs:
                self.mirror.run("symbolic-ref", "HEAD", named[1])

    def push(
        self, sha: str, ref: str, expected: str | None, *options: str, bulky: bool = False, tracked: bool = True
    ) -> None:
        """Move `ref` only if it is still at `expected`. A plain push could put back what an owner has just purged.

        The mirror's ref moves too, if `tracked`.
        """
        try:
            lease = f"--force-with-lease={ref}:{expected or ''}"
            self._push(*options, lease, _REMOTE, f"{sha}:{ref}", bulky=bulky, tracked=tracked)
        except failures.HubError as error:
            if self._committer.obey(error.code):
                raise failures.write_again(error) from None
            if error.code == failures.REJECTED:
                pushed = self.mirror.log(sha, *([f"^{expected}"] if expected else []))
                names = (name for commit in pushed for name in (commit.subject, *(edit.path for edit in commit.edits)))
                error.names_content = any(name and name in error.host_said for name in names)
            raise

    def delete(self, refs: Sequence[str]) -> None:
        self._push(_REMOTE, *(f":{ref}" for ref in refs))

    def _push(self, *arguments: str, bulky: bool = False, tracked: bool = True) -> None:
        options = ["--porcelain", "--progress", "--no-verify", "--no-signed", "--no-follow-tags"]
        packing = []
        if hub := self._local_git_dir():
            packing += ["-c", "pack.window=0"]  # there is no link for new deltas to spare
            # A hub on this machine runs under the user's own config, whose global hooks are not the hub's.
            # On macOS, Git's usual way to sync leaves the push in the drive's cache.
            settings = ["-c", "receive.denyCurrentBranch=updateInstead", "-c", "core.fsyncMethod=fsync"]
            if b"hookspath" not in (hub / "config").read_bytes().lower():
                settings += ["-c", f"core.hooksPath={(hub / 'hooks').as_posix()}"]
            # Asking whether it needs packing is a tenth of a push, so only one push in 16 does.
            if os.urandom(1)[0] >= 16:
                settings += ["-c", "receive.autogc=false"]
            if sys.platform != "win32":  # or it starts another Git, only to list its own refs again
                settings += ["-c", "core.alternateRefsCommand=true"]
            if bulky:  # unpacked, large files would be compressed anew and searched for deltas for every reader
                settings += ["-c", "receive.unpackLimit=1"]
            options.append("--receive-pack=" + shlex.join(["git", *settings, "receive-pack"]))
        try:
            with self._patient(_BULKY_PATIENCE if bulky else 1):
                self._call(
                    lambda url: [*self._configured(url, tracked=tracked), *packing, "push", *options, *arguments]
                )
        except failures.HubError:
            self._clear_abandoned_hub_locks()
            raise

    @contextmanager
    def _patient(self, times: int) -> Iterator[None]:
        usual, self.timeout = self.timeout, self.timeout * times
        try:
            yield
        finally:
            self.timeout = usual

    def _configured(self, url: str, *, tracked: bool = True) -> list[str]:
        settings = [f"remote.{_REMOTE}.url={url}"]
        settings += [f"remote.{_REMOTE}.fetch={spec}" for spec in _REFSPECS if tracked]
        settings += ["push.negotiate=false", "push.recurseSubmodules=no", "fetch.writeCommitGraph=false"]
        settings += ["core.packedGitWindowSize=16m", "core.packedGitLimit=128m"]  # or a push maps all that it sends
        return [f"--git-dir={self.mirror.path}", *(word for setting in settings for word in ("-c", setting))]

    def _call(self, arguments: Callable[[str], list[str]], *, repeatable: bool = False) -> str:
        try:
            return self._reach(arguments)
        except failures.HubError as error:
            if error.code != failures.OTHER_HASH:
                raise
            self.mirror.change_algorithm()
            if repeatable:
                return self._reach(arguments)
            raise failures.write_again(error) from None

    def _reach(self, arguments: Callable[[str], list[str]]) -> str:
        """Try each way to reach the hub, starting with the one that last worked. Gives what Git printed."""
        self._throttle.require_open()
        urls, remembered = self.location.urls, self._folder / "prefers-ssh"
        if len(urls) > 1 and remembered.exists():
            urls = urls[::-1]
        errors: list[TryLater] = []
        for url in urls:
            finished = self._run(arguments(url))
            locked = finished.status and re.search(r"\.lock|cannot lock references", finished.errors)
            if locked and self.mirror.clear_stale_locks():
                finished = self._run(arguments(url))
            if finished.status and (point := failures.breaking_point(finished.errors)):
                finished = self._run(arguments(url))
                if finished.status and point == failures.breaking_point(finished.errors):
                    cause = f"The hub {self.location.name} keeps breaking off ({point})."
                    raise failures.MirrorDamaged(cause, "Run the command again.")
            if finished.status == 0:
                self._throttle.clear()
                if errors and url == self.location.urls[0]:
                    remembered.unlink(missing_ok=True)
                elif errors:
                    remembered.touch()
                return finished.errors
            if finished.status is None:
                raise failures.silent(self.location, self.timeout)
            error = failures.explain(finished.errors, self.location)
            if (asked := asked_pause(finished.http_trace)) is not None or error.code == failures.THROTTLED:
                raise self._throttle.pause(asked)
            if error.code not in (failures.CREDENTIALS, failures.MISSING, failures.UNREACHABLE):
                raise error
            errors.append(error)
        raise errors[0]

    def _run(self, arguments: list[str], variables: dict[str, str] | None = None) -> runner.Finished:
        environment = self.mirror.environment
        arguments = [*project_settings.options(self.location, environment), *arguments]
        return runner.remote(
            environment, arguments, self._log, self.timeout, self.mirror.inherit, self._started, variables
        )

    def _local_git_dir(self) -> Path | None:
        path = self.location.path
        return next((folder for folder in (path / ".git", path) if (folder / "HEAD").is_file()), None) if path else None

    def has_moved(self, tip: str | None) -> bool | None:
        """Whether the hub has left `tip`; None if only a fetch can tell. It spares starting Git for a local hub."""
        hub = self._local_git_dir()
        if not hub or not self.mirror.exists():
            return None
        try:
            packed = hub / "packed-refs"
            overflow = any((hub / OVERFLOW_REFS).glob("*")) or (
                packed.exists() and OVERFLOW_REFS.encode() in packed.read_bytes()
            )
            branch = self.mirror.branch
            head, sha = ((hub / name).read_text(encoding="utf-8").strip() for name in ("HEAD", branch))
            return None if overflow or head != f"ref: {branch}" else sha != tip
        except OSError:
            return None

    def _clear_abandoned_hub_locks(self) -> None:
        """A hub on this machine has no server to tidy up after a push that was killed while it moved a ref."""
        if hub := self._local_git_dir():
            for name in ("HEAD", "packed-refs", "reftable/tables.list", self.mirror.branch):
                path = hub / f"{name}.lock"
                with suppress(OSError):
                    if time.time() - path.stat().st_mtime > _ABANDONED_LOCK_SECONDS:
                        path.unlink()
