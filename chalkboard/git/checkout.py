"""The user's own Git checkout, found without starting Git: every command needs it, and start-up time counts."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Environment, Refused, one_line
from chalkboard.git import runner

REFTABLE_HEAD = "refs/heads/.invalid"  # all that the HEAD file says where refs are kept in a reftable
GUARD_RUNNER = "aim-guard"  # in the Git folder of a clone that has the guard


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape")
    except OSError:
        return ""


class Checkout(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path
    environment: Environment

    def git(self, *arguments: str, feed: str = "", accept: tuple[int, ...] = (0,)) -> str:
        """Unlike calls to the hub, this keeps the environment: `git commit -a` and `git commit FILE` stage into a
        temporary index that only GIT_INDEX_FILE names. Importing GitPython would double the guard's time.
        """
        command, variables = [self.environment.executable("git"), *arguments], self.environment.variables
        done = subprocess.run(command, cwd=self.root, env=variables, input=feed.encode(), capture_output=True)
        if done.returncode not in accept:
            said = one_line(done.stderr.decode(errors="replace").strip(), 300)
            raise Refused(f"git {arguments[0]} failed: {said}", code="git_failed")
        return done.stdout.decode("utf-8", "surrogateescape")

    def inspect(self, *arguments: str, feed: str = "") -> str:
        """A plumbing command's answer, or nothing. Like `tracks`, it runs nothing that the config names."""
        where = ["-C", str(self.root), f"--git-dir={self.git_dir}", f"--work-tree={self.root}"]
        variables = {name: value for name, value in self.environment.variables.items() if not name.startswith("GIT_")}
        variables |= {"GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}  # a partial clone would fetch
        here = self._replace(environment=self.environment._replace(variables=variables))
        return here.git(*where, "-c", "core.fsmonitor=false", *arguments, feed=feed, accept=(0, 1, 128, 129))

    def settings(self) -> dict[str, str]:
        """The Git settings that bear on reservations."""
        found = self.git("config", "-z", "--get-regexp", r"^(core\.ignorecase|aim\..*)$", accept=(0, 1))
        return dict(entry.partition("\n")[::2] for entry in found.split("\0") if entry)

    def would_commit(self, path: Path) -> bool:
        """Whether `git add --all` would stage `path`: it is tracked, or it is not ignored."""
        for root in (self.root, self.primary_root):
            if path.is_relative_to(root):
                return not self.git("-C", str(root), "check-ignore", str(path), accept=(0, 1, 128))
        return False

    def tracks(self, file: Path) -> bool:
        """It runs nothing that the checkout's config names, since a sandbox may have written that."""
        where = ["-C", str(self.root), f"--git-dir={self.git_dir}", f"--work-tree={self.root}"]
        pattern = f":(icase,literal){file.relative_to(self.root).as_posix()}"
        asked = [*where, "-c", "core.fsmonitor=false", "ls-files", "--", pattern]
        return bool(runner.local(self.environment, asked).output)

    @property
    def primary_root(self) -> Path:
        """The main work tree, which differs from `root` in a linked worktree."""
        return self.common_dir.parent if self.common_dir.name == ".git" else self.root

    @property
    def uses_jj(self) -> bool:
        """Jujutsu works on this checkout. It stages nothing, and runs no Git hooks."""
        return (self.root / ".jj").is_dir()

    @property
    def branch(self) -> str | None:
        head = _text(self.git_dir / "HEAD").removeprefix("ref: ").strip()
        if head == REFTABLE_HEAD:
            asked = [f"--git-dir={self.git_dir}", "symbolic-ref", "--quiet", "HEAD"]
            head = runner.local(self.environment, asked).output.decode(errors="surrogateescape").strip()
        return head.removeprefix("refs/heads/") if head.startswith("refs/heads/") else None

    @property
    def origin(self) -> str | None:
        """The URL of `origin`, or else of the first remote, as Git would use it."""
        from chalkboard.git import remote_urls

        return remote_urls.origin(self.environment, self.git_dir, self.common_dir)

    @property
    def origin_as_written(self) -> str | None:
        """How release 8ac8fef reads it, and so files its leases: with no `insteadOf` and no included file."""
        section = r'^\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?(.+?)"?\s*$'
        remotes: dict[str, str] = dict(re.findall(section, _text(self.common_dir / "config"), re.MULTILINE))
        return remotes.get("origin") or next(iter(remotes.values()), None)

    @property
    def hook_files(self) -> list[Path]:
        """Where the guard is installed, a tool that takes its place changes one of these."""
        if not (self.common_dir / GUARD_RUNNER).exists():
            return []
        return [self.common_dir / name for name in ("config", "hooks/pre-commit", "hooks/pre-push")]

    @property
    def hooks_seen_path(self) -> Path:
        return self.git_dir / f"{GUARD_RUNNER}.seen"

    def hooks_mark(self) -> str:
        found = (path.stat() for path in self.hook_files if path.exists())
        return " ".join(f"{each.st_mtime_ns}-{each.st_size}-{each.st_ino}" for each in found)

    def may_have_lost_guard(self) -> bool:
        """Since that was last looked into, and where something could be done about it."""
        with suppress(OSError):
            mark = self.hooks_mark()
            return bool(mark) and mark != _text(self.hooks_seen_path) and os.access(self.git_dir, os.W_OK)
        return False

    def exclude(self, patterns: list[str]) -> None:
        """Keep files out of commits without changing anything tracked. A sandbox may forbid it, which stops no mail."""
        path = self.common_dir / "info" / "exclude"
        present = _text(path)
        if missing := [pattern for pattern in patterns if pattern not in present.splitlines()]:
            with suppress(OSError):
                path.parent.mkdir(exist_ok=True)
                with path.open("a", encoding="utf-8", newline="\n") as file:
                    file.write(("" if present[-1:] in "\n" else "\n") + "\n".join(missing) + "\n")


def find_checkout(folder: Path, environment: Environment) -> Checkout | None:
    for root in (folder, *folder.parents):
        git_dir = root / ".git"
        if link := re.match(r"gitdir: (.+)", _text(git_dir)):
            git_dir = (root / link[1].strip()).resolve()
        if _text(git_dir / "HEAD"):
            return Checkout(root, git_dir, (git_dir / _text(git_dir / "commondir").strip()).resolve(), environment)
    return None


def require_checkout(checkout: Checkout | None) -> Checkout:
    if not checkout:
        raise Refused("This folder is not in a Git repository.", "Run this inside the project.", code="no_project")
    return checkout
