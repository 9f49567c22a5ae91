"""A machine is a state folder on a small disk of its own, a clock, and the processes that use them."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

_SOURCE = Path(__file__).parents[2]
_INHERITED = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH")
_DISK_BYTES = 4 << 30
_CHORES = "chalkboard.process"


class Machine:
    def __init__(self, disk, skew, environment):
        self.disk, self.skew = disk, skew
        self.disk.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={_DISK_BYTES}", "tmpfs", self.disk]
        self.mounted = bool(shutil.which("mount")) and subprocess.run(mount, capture_output=True).returncode == 0
        self.environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | environment
        self.environment |= {f"AIM_{kind}_DIR": str(self.disk / kind.lower()) for kind in ("STATE", "CONFIG", "DATA")}
        self.environment |= {"HOME": str(self.disk), "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
        self.environment |= {"SOAK_SKEW": str(skew), "PYTHONPATH": f"{_SOURCE / 'tests/soak/skew'}:{_SOURCE}"}

    def workspace(self, name):
        subprocess.run(["git", "init", "-q", "--template=", self.disk / name], check=True, env=self.environment)
        return self.disk / name

    def _resize(self, size):
        assert self.mounted  # it is only ever our own tmpfs
        return subprocess.run(["mount", "-o", f"remount,size={size}", self.disk], capture_output=True).returncode == 0

    def fill(self, spare):
        """Shrink the disk until only `spare` bytes are free. That fails if someone has written more meanwhile."""
        any(self._resize(shutil.disk_usage(self.disk).used + spare) for _ in range(20))

    def free(self):
        assert self._resize(_DISK_BYTES)

    def background(self):
        """The processes that commands have left running here."""
        for path in Path(self.environment["TMPDIR"]).glob("background-*.err"):
            with suppress(psutil.Error):
                process = psutil.Process(int(path.stem.partition("-")[2]))
                if process.environ().get("HOME") == str(self.disk) and _CHORES in process.cmdline():
                    yield process

    def wipe(self):
        for process in self.background():
            kill(process)
        for path in self.disk.iterdir():
            shutil.rmtree(path, ignore_errors=True)

    def close(self):
        for process in self.background():
            kill(process)
        if self.mounted:
            subprocess.run(["umount", "--lazy", self.disk], check=True)


def _is_command(process):
    words = process.cmdline()
    return words[:1] == [sys.executable] and any(word.startswith("tests.soak.") for word in words)


def kill(process, children=True):
    """SIGKILL. Without `children`, a Git call under way goes on as an orphan, but an agent's `aim` command does not."""
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        below = process.children(recursive=True)
        process.kill()
        for child in below:
            with suppress(psutil.NoSuchProcess):
                if children or _is_command(child):
                    child.kill()


class Client:
    """A process that can be started again. Each life has its own output files, on a disk that never fills."""

    def __init__(self, name, machine, folder, outputs):
        self.environment = {}
        self.name, self.machine, self.folder, self.outputs = name, machine, folder, outputs
        self.lives, self.process, self.words = 0, None, ()

    def start(self, *words):
        """Run `python -m WORDS`, by default those of the last life."""
        self.lives, self.words = self.lives + 1, words or self.words
        stem = self.outputs / f"{self.name}.{self.lives:04}"
        with open(f"{stem}.out", "w+b") as out, open(f"{stem}.err", "wb") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *(word if isinstance(word, str) else json.dumps(word) for word in self.words)],
                cwd=self.folder,
                env=self.machine.environment | self.environment | {"SOAK_LIFE": str(self.lives)},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,  # Linux shares the processors out by session
            )
        return self

    def aim(self, *commands, **facts):
        return self.start("tests.soak.clients.doors", commands, facts)

    def last_result(self):
        lines = (self.outputs / f"{self.name}.{self.lives:04}.out").read_bytes().splitlines()
        return json.loads(lines[-2])

    def is_running(self):
        return bool(self.process) and self.process.poll() is None

    def is_busy(self):
        return self.is_running() and bool(psutil.Process(self.process.pid).children())

    def workers(self):
        """Those of a daemon that are calling Git for a command."""
        for process in psutil.Process(self.process.pid).children(recursive=True) if self.is_running() else ():
            with suppress(psutil.NoSuchProcess):
                is_worker = all("aim_cli.pool" in each.cmdline() for each in (process, process.parent() or process))
                if is_worker and any(child.name() == "git" for child in process.children()):
                    yield process

    def kill(self, children=True):
        if self.is_running():
            kill(psutil.Process(self.process.pid), children)
            self.process.wait()

    def note(self, mishap):
        with open(self.outputs / "mishaps.txt", "a", encoding="utf-8") as file:
            print(f"{self.name}.{self.lives:04} {mishap}", file=file)

    def wait(self, seconds):
        try:
            if status := self.process.wait(seconds):
                self.note(f"exited {status}")
        except subprocess.TimeoutExpired:
            self.kill()
            self.note(f"hung for {seconds} s")
