"""Which agent host this process runs under, and whether a process that was seen earlier has ended."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

_HOSTS = {name: name for name in ("claude", "codex", "gemini", "copilot", "opencode")} | {"agy": "antigravity"}
_SHELL = re.compile(r"-?(?:ba|da|a|z|k|fi|t?c)?sh|pwsh|nu|busybox")
_FIRST_NAMESPACE = "pid:[4026531836]"  # Linux gives the machine's own this number at every boot
_DEEPEST = 40

caller_parent: int | None = None  # set by a process that works for another, whose ancestors then count


class Process(NamedTuple):
    pid: int
    parent: int
    started: str  # tells it from a later process with the same id
    words: list[str]
    is_zombie: bool

    @property
    def mark(self) -> str:
        """What `has_ended` knows it by."""
        return "|".join([*_scope(), str(self.pid), self.started])

    @property
    def host(self) -> str | None:
        """The agent host that this is, by the name of its program or of the script that an interpreter runs."""
        names = [PurePath(word).stem for word in self.words if not word.startswith("-")]
        name = names[1] if names[1:] and re.fullmatch(r"node|bun|python[\d.]*", names[0]) else "".join(names[:1])
        return _HOSTS.get(name)


def _from_proc(pid: int) -> Process:
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    words = os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
    return Process(pid, int(fields[1]), fields[19], words, fields[0] == "Z")


def _from_ps(pid: int) -> Process:
    asked = ["/bin/ps", "-ww", "-o", "ppid=", "-o", "stat=", "-o", "lstart=", "-o", "args=", "-p", str(pid)]
    shown = subprocess.run(asked, env={"LC_ALL": "C", "TZ": "UTC"}, capture_output=True, stdin=subprocess.DEVNULL)
    parent, state, *rest = os.fsdecode(shown.stdout).split()
    return Process(pid, int(parent), " ".join(rest[:5]), rest[5:], state.startswith("Z"))


def find(pid: int) -> Process | None:
    """None if there is no such process, or it cannot be seen from here. On Windows none can."""
    with suppress(OSError, ValueError, IndexError):
        if sys.platform == "linux":
            # A sandbox may show the /proc of another namespace than its own.
            return _from_proc(pid) if os.readlink("/proc/self") == str(os.getpid()) else None
        if sys.platform != "win32":
            return _from_ps(pid)
    return None


def _scope() -> list[str]:
    """Where a process id means what it does here: the machine, its namespace, and this boot of them."""
    namespace = boot = ""
    if sys.platform == "linux":
        with suppress(OSError):
            namespace = os.readlink("/proc/self/ns/pid")
            # The number of a namespace is used again, but not the moment at which its first process started.
            first = find(1)
            boot = f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {first and first.started}"
    if sys.platform == "win32":
        import platform

        return [platform.node(), namespace, boot]
    return [os.uname().nodename, namespace, boot]


def ancestors() -> Iterator[Process]:
    """The nearest first."""
    # On Windows none can be seen, and merely asking for the parent's id takes a snapshot of this process.
    pid = 0 if sys.platform == "win32" else os.getppid() if caller_parent is None else caller_parent
    for _ in range(_DEEPEST):
        if not (pid and (process := find(pid))):
            return
        yield process
        pid = process.parent


def starter() -> Process | None:
    """The host that started this hook or server. Shells and wrappers are passed over, since they end when it does."""
    nearest = None
    for process in ancestors():
        is_wrapper = _SHELL.fullmatch(PurePath("".join(process.words[:1])).name) or "hook" in process.words
        if process.host or (nearest and not is_wrapper):
            return process if process.host else nearest
        nearest = nearest if is_wrapper else process
    return nearest


def has_ended(mark: str) -> bool | None:
    """None where that cannot be told: from another machine, container or sandbox."""
    *scope, pid, started = mark.rsplit("|", 4) if mark.count("|") >= 4 else ("", "")
    here = _scope()
    if not (pid.isdigit() and find(os.getpid())):
        return None
    if scope != here:
        rebooted = scope[:2] == here[:2] and scope[2].split()[:1] != here[2].split()[:1]
        return True if rebooted and here[1] == _FIRST_NAMESPACE and scope[2] and here[2] else None
    if process := find(int(pid)):
        return process.is_zombie or process.started != started
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError) or None
    return None  # it is there, but hidden from us
