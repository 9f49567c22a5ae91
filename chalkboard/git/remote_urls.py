"""Where a checkout's origin is. Git is asked once, and again only when one of its config files has changed."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from chalkboard.base import Environment, Refused, files, ids
from chalkboard.git import runner
from chalkboard.git.location import redact


def _stamps(paths: Iterable[str]) -> dict[str, str]:
    """Changes whenever one of these files does. One that is missing counts too, since it can appear."""
    stamps = {}
    for path in filter(None, paths):
        try:
            found = os.stat(path)
            stamps[path] = f"{found.st_ino} {found.st_size} {found.st_mtime_ns}"
        except OSError:
            stamps[path] = ""
    return stamps


def _ask(environment: Environment, git_dir: Path, common_dir: Path) -> tuple[str | None, dict[str, str]]:
    def git(*arguments: str) -> str:
        return os.fsdecode(runner.local(environment, [f"--git-dir={git_dir}", *arguments], user_config=True).output)

    home = Path(environment.get("HOME") or Path.home())
    usual = [common_dir / "config", git_dir / "config.worktree", home / ".gitconfig", "/etc/gitconfig"]
    usual += [Path(environment.get("XDG_CONFIG_HOME") or home / ".config", "git", "config")]
    usual += [environment.get("GIT_CONFIG_GLOBAL"), environment.get("GIT_CONFIG_SYSTEM")]
    before = _stamps(map(str, usual))
    listed = git("config", "--list", "--show-origin", "-z").split("\0")
    sources: set[str] = set()
    remotes: dict[str, str] = {}
    rewrites = False
    for source, entry in zip(listed[::2], listed[1::2], strict=False):
        key, _, value = entry.partition("\n")
        if source.startswith("file:"):
            sources.add(file := source.removeprefix("file:"))
            if key.startswith("include") and key.endswith(".path"):
                sources.add(str(home / value[2:] if value.startswith("~/") else Path(file).parent / value))
        if key.startswith("includeif.onbranch:"):
            sources.add(str(git_dir / "HEAD"))
        if key.startswith("remote.") and key.endswith(".url"):
            remotes.setdefault(key[len("remote.") : -len(".url")], value)
        rewrites |= key.endswith(".insteadof")
    url = remotes.get("origin") or next(iter(remotes.values()), None)
    if url and rewrites:
        url = git("ls-remote", "--get-url", "--", url).removesuffix("\n") or url
    return url and redact(url), _stamps(sources) | before


def origin(environment: Environment, git_dir: Path, common_dir: Path) -> str | None:
    """The URL of `origin`, or else of the first remote, with `insteadOf` applied and any password left out."""
    chosen = ("GIT_CONFIG_", "HOME", "XDG_CONFIG_HOME")
    given = sorted(pair for pair in environment.variables.items() if pair[0].startswith(chosen))
    note = environment.state / "origins" / f"{ids.derived_id(ascii([str(git_dir), given]))}.json"
    with suppress(OSError, KeyError, TypeError):
        known = files.read_notes(note)
        if known["stamps"] == _stamps(known["stamps"]):
            return str(known["url"]) if known["url"] else None
    try:
        url, stamps = _ask(environment, git_dir, common_dir)
    except Refused:  # there is no Git, which whatever needs it will say
        return None
    with suppress(OSError):  # a sandbox may forbid it
        environment.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.parent.mkdir(mode=0o700, exist_ok=True)
        files.write_atomically(note, json.dumps({"url": url, "stamps": stamps}).encode())
    return url
