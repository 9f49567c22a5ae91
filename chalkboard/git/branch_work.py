"""Asking Git which branches there are, what they did to a file, and whether another version has that in it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Environment
from chalkboard.git import runner
from chalkboard.git.checkout import Checkout

RAW = ("--raw", "--no-abbrev", "-z", "--no-renames", "--no-relative", "--no-ext-diff", "--ignore-submodules=none")
ABSENT, SUBMODULE = "000000", "160000"
_COMMITS_READ = 500
_PATIENCE = 5.0


class VersionChange(NamedTuple):
    """A version is a mode and an object's id, as in `100644 4b82...`."""

    path: str
    old: str
    new: str


class BranchTip(NamedTuple):
    name: str  # without its remote
    remote: str  # empty for a local branch
    commit: str
    time: int = 0
    is_trunk: bool = False  # a default branch, where everyone's work ends up

    @property
    def shown(self) -> str:
        return f"{self.remote}/{self.name}" if self.remote else self.name


def file_changes(raw: str) -> list[VersionChange]:
    fields = raw.split("\0")
    found = []
    for header, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, _ = header.removeprefix(":").split()
        found.append(VersionChange(path, f"{old_mode} {old}", f"{new_mode} {new}"))
    return found


def tips(checkout: Checkout, *filters: str) -> list[BranchTip]:
    """Local and remote-tracking branches, the most recently committed first."""
    shape = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref)"
    listed = checkout.inspect("for-each-ref", "--sort=-committerdate", shape, *filters, "refs/heads", "refs/remotes")
    found, trunks = [], {"main", "master"}
    for ref, commit, time, target in (line.split(" ") for line in listed.split("\n") if line):
        _, kind, name = (target or ref).split("/", 2)
        remote, _, name = name.partition("/") if kind == "remotes" else ("", "", name)
        if target:
            trunks.add(name)
        else:
            found.append(BranchTip(name or remote, remote if name else "", commit, int(time or 0)))
    return [tip._replace(is_trunk=tip.name in trunks) for tip in found]


def commit_of(checkout: Checkout, revision: str) -> str:
    """Empty if it is not here."""
    return checkout.inspect("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}").strip()


def uncommitted(environment: Environment, worktree: Path) -> list[str] | None:
    """None if Git cannot say. It may run a filter that the worktree's config names."""
    options = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]
    done = runner.local(environment, ["-C", str(worktree), "-c", "core.fsmonitor=false", *options], user_config=True)
    return None if done.status else [entry[3:] for entry in done.output.decode(errors="replace").split("\0") if entry]


def between(checkout: Checkout, old: str, new: str) -> list[VersionChange]:
    return file_changes(checkout.inspect("diff-tree", "-r", *RAW, old, new))


def history(checkout: Checkout, *revisions: str) -> list[VersionChange]:
    """What each of these commits changed, the newest first. A merge is compared with each of its parents."""
    listed = checkout.inspect("rev-list", f"--max-count={_COMMITS_READ}", "--ignore-missing", *revisions, "--")
    options = ("--stdin", "-r", "-m", "--root", "--no-commit-id")
    return file_changes(checkout.inspect("diff-tree", *options, *RAW, feed=listed)) if listed else []


def content(checkout: Checkout, version: str) -> bytes:
    mode, _, blob = version.partition(" ")
    if mode in (ABSENT, SUBMODULE):
        return b""
    return checkout.inspect("cat-file", "blob", blob).encode("utf-8", "surrogateescape")


def gives(checkout: Checkout, onto: str, change: VersionChange, result: str) -> bool:
    """Whether merging `change` into the version `onto` is clean, and comes to the version `result`."""
    versions = (onto, change.old, change.new)
    if onto in versions[1:]:
        return result == change.new
    if not all(version.startswith("100") for version in (*versions, result)):
        return False
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("onto", "old", "new")]
        for path, version in zip(paths, versions, strict=True):
            path.write_bytes(content(checkout, version))
        merged = runner.local(checkout.environment, ["-C", scratch, "merge-file", "--stdout", *map(str, paths)])
    return merged.status == 0 and merged.output == content(checkout, result)


def ask_remote(checkout: Checkout, arguments: Sequence[str], *, own_config: bool) -> str | None:
    """Git's answer to a question for a remote, or None. It never prompts, and soon gives up on silence."""
    import tempfile

    with tempfile.TemporaryDirectory() as scratch:
        asked = ["-C", str(checkout.root) if own_config else scratch, *arguments]
        done = runner.remote(checkout.environment, asked, Path(scratch, "log"), _PATIENCE, None)
    return done.errors if done.status == 0 else None


def held_by_remote(checkout: Checkout, remote: str, commits: Iterable[str]) -> list[str]:
    """Commits that `remote` says it has: its refs, and where the history of `commits` meets its own."""
    ours = [f"--negotiation-tip={commit}" for commit in commits]
    # Its refs alone are not enough: where they have moved on, they name commits that are not here.
    questions = (["ls-remote", "--heads", "--tags"], ["fetch", "--negotiate-only", *ours])
    said = "\n".join(ask_remote(checkout, [*words, "--", remote], own_config=True) or "" for words in questions)
    return re.findall(r"^[0-9a-f]{40,64}\b", said, re.MULTILINE)
