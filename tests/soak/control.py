"""The folder through which the supervisor and the clients pace each other. The checker never sees it."""

import fcntl
import json
import os
from contextlib import contextmanager
from pathlib import Path


class Control:
    def __init__(self, folder):
        self.folder, self._supervisor = Path(folder), os.getppid()

    def stop(self):
        (self.folder / "stop").touch()

    def is_orphaned(self):
        return os.getppid() != self._supervisor

    def is_stopped(self):
        return (self.folder / "stop").exists() or self.is_orphaned()

    def tally(self, kind, number=1):
        with open(self.folder / f"tally-{kind}", "ab") as file:
            file.write(b"." * number)

    def count(self, kind):
        path = self.folder / f"tally-{kind}"
        return path.stat().st_size if path.exists() else 0

    def keep(self, name, value):
        """For a later life, or another client. None forgets it."""
        draft = self.folder / f"{name}.new"
        draft.write_text(json.dumps(value), encoding="utf-8")
        draft.replace(self.folder / f"{name}.json")

    def kept(self, name):
        path = self.folder / f"{name}.json"
        return json.loads(path.read_bytes()) if path.exists() else None

    def seat(self, name, *, shared=False):
        """An open file that holds the seat until it is closed or its process dies; None if the seat is taken."""
        file = open(self.folder / f"seat-{name}", "ab")  # noqa: SIM115
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        return file

    def is_free(self, name):
        if file := self.seat(name):
            file.close()
        return bool(file)

    @contextmanager
    def lull(self, name):
        """Meanwhile the agents start nothing."""
        (path := self.folder / f"lull-{name}").touch()
        try:
            yield
        finally:
            path.unlink()

    def is_lull(self):
        return any(self.folder.glob("lull-*"))
