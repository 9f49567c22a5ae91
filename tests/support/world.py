"""Real hubs, workspaces and state folders in a temporary folder."""

import compileall
import io
import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from aim_cli import boundary
from chalkboard import process
from chalkboard.session import Session, throwaway
from chalkboard.session.workspace import discover
from tests.support import schemas

AIM = [sys.executable, "-m", "aim_cli"]
_FOREIGN = ("AIM_", "GIT_", "XDG_", "GH_", "GITHUB_", "TMUX", "SSH_", "CLAUDE", "CODEX", "GEMINI", "CURSOR", "NATS")
_PERSON = ["-c", "user.name=tester", "-c", "user.email=tester@example.invalid"]


def compile_source():
    """An installed package has its bytecode. Under PYTHONDONTWRITEBYTECODE, a checkout would compile at every start."""
    for package in ("chalkboard", "cli", "daemon", "postmaster"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=2)


def git(folder, *arguments, check=True, input=None):
    command = ["git", *_PERSON, "-c", "safe.bareRepository=all", "-C", str(folder), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, input=input)
    assert not check or done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="replace")


def shell_line(*words):
    """A line for this platform's shell, as --notify and --start take one."""
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(list(map(str, words)))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Agent:
    """One workspace. Agents on one `machine` share a state folder and keys."""

    def __init__(self, world, team, machine, folder):
        self.world, self.team, self.folder = world, team, folder
        self.env = world.machine(machine)
        self.state = Path(self.env["AIM_STATE_DIR"])
        self.unread_file = folder / "continuity" / "UNREAD_MAIL.md"

    @contextmanager
    def active(self, cwd=None, env=None):
        """Run library calls as this agent's process would."""
        with mock.patch.dict(os.environ, self.env | (env or {})), chdir(cwd or self.folder):
            yield

    def session(self):
        with self.active():
            return Session(discover(process.environment()))

    def aim(self, *arguments, status=0, stdin=b"", cwd=None, env=None):
        """Run the command in this process. `status=None` accepts any exit code but a crash."""
        out, err = (io.TextIOWrapper(io.BytesIO(), newline="") for _ in range(2))
        given = io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin))
        with self.active(cwd, env), redirect_stdout(out), redirect_stderr(err), mock.patch("sys.stdin", given):
            with mock.patch.object(boundary, "_report_bug", side_effect=_reraise):
                code = boundary.run(list(map(str, arguments)))
            out.flush()
            err.flush()
        result = Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert status is None or code == status, result
        return result

    def json(self, *arguments, **options):
        """Run the command with --json, and check the output against its schema."""
        words = list(map(str, arguments))
        end = words.index("--") if "--" in words else len(words)
        result = self.aim(*words[:end], "--json", *words[end:], **options).json
        schemas.validate_result(words, result)
        return result

    def start(self, *arguments, env=None, cwd=None, program=AIM, **options):
        """Start the command as a real process, which is killed at the end of the test."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*program, *map(str, arguments)],
            cwd=cwd or self.folder,
            env=os.environ | self.env | (env or {}),
            **streams | options,
        )
        self.world.cleanup.enter_context(process)
        self.world.cleanup.callback(process.kill)
        return process

    def run(self, *arguments, status=0, stdin=b"", **options):
        """Run the command as a real process."""
        process = self.start(*arguments, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(stdin, timeout=120)
        result = Result(process.returncode, out.decode(), err.decode())
        assert status is None or result.status == status, result
        return result

    def daemon(self, *arguments, **options):
        """Start a daemon as a real process, and wait until it has synced and, where it can, serves commands."""
        self.unread_file.unlink(missing_ok=True)
        process = self.start("mail", "daemon", *arguments, **{"stderr": subprocess.DEVNULL} | options)
        wait_until(lambda: self.unread_file.exists() and (self.daemon_status()["serving"] or sys.platform == "win32"))
        return process

    def daemon_status(self):
        return self.aim("mail", "daemon", "status", "--json", status=None).json

    def send(self, to, subject="Hello", *arguments, **options):
        sent = self.json("mail", "send", to, subject, *arguments, **options)
        assert sent["status"] == "sent", sent
        return sent["id"]

    def check(self, *arguments, **options):
        return self.json("mail", "check", *arguments, **options)["messages"]

    def cool(self):
        """Make its machine's last sync a minute old, as it usually is when an agent sends."""
        for stamp in self.state.glob("hubs/*/synced"):
            os.utime(stamp, (time.time() - 60,) * 2)

    def unread(self):
        return self.json("mail", "list", "--limit", 100_000)["messages"]


def _reraise(error):
    raise error


class World:
    def __init__(self, root):
        self.root = root.resolve()
        self.hub = self.root / "hub.git"
        self.url = str(self.hub)
        self.cleanup = ExitStack()
        self._clone = self.root / "plain-clone"

    def __enter__(self):
        home = self.root / "home"
        home.mkdir()
        foreign = (*_FOREIGN, *throwaway._JOB_VARIABLES)  # a test passes or fails alike in a CI job
        kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        own = {"HOME": str(home), "USERPROFILE": str(home), "GIT_CONFIG_NOSYSTEM": "1", "AIM_NO_BACKGROUND": "1"}
        own |= {"NO_PROXY": "127.0.0.1,localhost", "no_proxy": "127.0.0.1,localhost"}
        self.cleanup.enter_context(mock.patch.dict(os.environ, kept | own | self.machine("default"), clear=True))
        git(self.root, "init", "-q", "--bare", "--template=", "-b", "main", self.hub)
        git(self.hub, "config", "receive.autogc", "false")
        return self

    def __exit__(self, *error):
        self.cleanup.close()

    def machine(self, name):
        return {
            f"AIM_{kind.upper()}_DIR": str(self.root / "machines" / name / kind) for kind in ("state", "config", "data")
        }

    def agent(self, team, machine="default", *, init=True, repository=False):
        """A workspace for `team`. Without `init`, its config is written by hand and the hub is not touched."""
        folder = self.root / "work" / f"{team}-{machine}"
        folder.mkdir(parents=True)
        if repository:
            git(folder, "init", "-q", "-b", "main")
        agent = Agent(self, team, machine, folder)
        if init:
            agent.aim("init", "--team", team, "--hub", self.url)
        else:
            (folder / "core").mkdir()
            settings = {"swarm_settings": {"hub_repo": self.url, "team_id": team}}
            (folder / "core" / "CONFIG.json").write_text(json.dumps(settings))
        return agent

    def files(self, prefix=""):
        return [
            path
            for path in git(self.hub, "ls-tree", "-rz", "--name-only", "HEAD").split("\0")
            if path and path.startswith(prefix)
        ]

    def mail(self, prefix="inbox/"):
        return [path for path in self.files(prefix) if path.lower().endswith(".md")]

    def read(self, path):
        return git(self.hub, "show", f"HEAD:{path}")

    def log(self):
        """Commit subjects, oldest first."""
        return git(self.hub, "log", "--reverse", "--format=%s").splitlines()

    def tip(self):
        return git(self.hub, "rev-parse", "HEAD").strip()

    def clone(self):
        """A plain clone, level with the hub."""
        if not self._clone.exists():
            git(self.root, "-c", "init.defaultBranch=main", "clone", "-q", self.hub, self._clone)
        elif git(self.hub, "branch"):
            git(self._clone, "fetch", "-q")
            git(self._clone, "reset", "-q", "--hard", "FETCH_HEAD")
        return self._clone

    def commit(self, files, message="By hand", zone="+0000"):
        """Change the hub with plain Git. `files` maps paths to text, bytes, or None to delete."""
        clone = self.clone()
        for name, content in files.items():
            path = clone / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        git(clone, "add", "-A")
        git(clone, "commit", "-q", "-m", message, f"--date={int(time.time())} {zone}")
        git(clone, "push", "-q", "origin", "HEAD")

    def hook(self, name, script):
        """Give the hub a shell hook, such as pre-receive."""
        path = self.hub / "hooks" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n", newline="\n")
        path.chmod(0o755)
        return path

    @contextmanager
    def offline(self):
        away = self.hub.rename(self.root / "away.git")
        try:
            yield
        finally:
            away.rename(self.hub)

    def serve(self):
        """Serve the hub over loopback HTTP. Agents made from now on use that URL."""
        from tests.support.http_git import GitServer

        server = self.cleanup.enter_context(GitServer(self.root))
        self.url = f"{server.url}/hub.git"
        return server


def here():
    """The environment as a test has set it."""
    return process.environment()
