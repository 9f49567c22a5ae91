"""One daemon for each identity in a workspace: its lock, status and log, and starting and stopping it."""

import json
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from chalkboard.base import Refused, TryLater, addresses, do, files, ids, one_line
from chalkboard.git import runner
from chalkboard.session import Session

_PATIENCE = 60.0


class DaemonControl:
    """The daemon's files in the state folder. It runs exactly as long as someone holds `lock`."""

    BACKGROUND = "AIM_DAEMON_DETACHED"  # set in the environment of a daemon that `start` made

    def __init__(self, session: Session) -> None:
        self.session = session
        workspace = ids.derived_id(ascii(os.path.normcase(session.workspace.root)))
        self.name = f"{addresses.folder_of(session.chosen_address)}-{workspace}"
        self.folder = session.hub.folder / "daemons"
        self.lock, self.log, self._status, self._stop, self.told = (
            self.folder / f"{self.name}.{suffix}" for suffix in ("lock", "log", "json", "stop", "told")
        )
        self._held: int | None = None
        self._published: dict[str, Any] | None = None

    def _make_folder(self) -> None:
        self.session.hub.make_folder()
        self.folder.mkdir(exist_ok=True)

    def take(self) -> None:
        """Become the daemon, or raise Refused."""
        self._make_folder()
        descriptor = files.open_lock(self.lock)
        deadline = time.monotonic() + 0.5  # whoever asks for the status holds it for an instant
        while not files.try_lock(descriptor):
            if time.monotonic() > deadline:
                os.close(descriptor)
                raise Refused(
                    f"A daemon is already running for {self.session.chosen_address} in this workspace.",
                    "See " + do("mail daemon", "status") + ", or " + do("mail daemon", "stop") + ".",
                    code="already_running",
                )
            time.sleep(0.02)
        if self._held is not None:
            os.close(self._held)
        self._held, self._published = descriptor, None
        self._status.unlink(missing_ok=True)
        self._stop.unlink(missing_ok=True)

    def is_held(self) -> bool:
        """False once the state folder has been wiped."""
        with suppress(OSError):
            return self._held is not None and os.path.samestat(os.fstat(self._held), self.lock.stat())
        return False

    def leave(self) -> None:
        if self.is_held():
            self._status.unlink(missing_ok=True)
            self._stop.unlink(missing_ok=True)
        if self._held is not None:
            os.close(self._held)
            self._held = None

    def publish(self, facts: dict[str, Any]) -> None:
        if facts != self._published:
            files.write_atomically(self._status, json.dumps(facts).encode())
            self._published = facts

    def is_asked_to_stop(self) -> bool:
        return os.path.exists(self._stop)

    def is_running(self) -> bool:
        if not self.lock.exists():
            return False
        try:
            with files.locked(self.lock, 0.05):
                return False
        except TryLater:
            return True

    def status(self) -> dict[str, Any]:
        session, running = self.session, self.is_running()
        found = {"running": running, "team": session.chosen_address, "hub": session.hub.location.name}
        with suppress(OSError, ValueError):
            found |= json.loads(self._status.read_bytes()) if running else {}
        age = session.hub.sync_age
        return found | {"sync_age_seconds": age, "queued": len(session.hub.outbox.names()), "log": str(self.log)}

    def start(self, command: Sequence[str], environment: Mapping[str, str]) -> bool:
        """Run `command` in the background, and wait until it serves. False if a daemon was running already."""
        import tempfile

        if self.is_running():
            return False
        self._make_folder()
        with tempfile.TemporaryFile(dir=self.folder) as errors:
            environment = {**environment, self.BACKGROUND: "1"}
            null, root = subprocess.DEVNULL, self.session.workspace.root
            child = subprocess.Popen(
                command, cwd=root, env=environment, stdin=null, stdout=null, stderr=errors, **runner.detached()
            )
            deadline = time.monotonic() + _PATIENCE
            while time.monotonic() < deadline:
                ended, status = child.poll() is not None, self.status()
                if "pid" in status:
                    # On Windows the interpreter is a child of the launcher that we started.
                    return status["pid"] == child.pid or (os.name == "nt" and not ended)
                if ended and not status["running"]:
                    errors.seek(0)
                    said = one_line(errors.read(2000).decode(errors="replace").strip().removeprefix("error: "))
                    raise Refused(f"The daemon did not start. {said}", f"Its log is {self.log}.")
                time.sleep(0.03)
        raise TryLater(f"The daemon has not started within {_PATIENCE:g} s.", f"See {self.log}.")

    def stop(self) -> bool:
        """False if none was running. It is asked through a file, since a process id may by now be another's."""
        if not self.is_running():
            return False
        self._stop.touch()
        deadline = time.monotonic() + _PATIENCE
        while self.is_running():
            if time.monotonic() > deadline:
                pid = self.status().get("pid", "unknown")
                raise TryLater(f"The daemon has not stopped within {_PATIENCE:g} s.", f"End process {pid}.")
            time.sleep(0.03)
        return True
