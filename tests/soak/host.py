"""Gitea as the swarm's hub, with whoever runs it."""

import threading
import time
from contextlib import suppress

from tests.support.gitea import Gitea

_STALE_SECONDS = 8


class Host(Gitea):
    def __init__(self):
        super().__init__()
        self.repository = self.folder / f"data/gitea-repositories/{self.admin}/hub.git"
        self.stale_locks, self._closing = 0, threading.Event()
        threading.Thread(target=self._clear_locks, daemon=True).start()

    def close(self):
        self._closing.set()
        super().close()

    def _invocation(self, *arguments):
        """Linux shares the processors out by session, and in ours the hub would get a fortieth."""
        return super()._invocation(*arguments) | {"start_new_session": True}

    def lighten(self):
        """Each hook starts Gitea's whole program, to protect branches or feed web pages. Neither is used here."""
        for hook in ("pre-receive", "update", "post-receive"):
            (self.repository / "hooks" / hook).unlink()

    def keep_packing(self):
        """Git before 2.41 stops its own upkeep for a day once lost races have left many unreachable objects."""
        with open(self.repository / "config", "a", encoding="utf-8") as config:
            config.write("[gc]\n\tcruftPacks = true\n")

    def _clear_locks(self):
        """When a connection is cut, Gitea kills its Git, which may hold a ref's lock. No client can remove that."""
        while not self._closing.wait(1):
            with suppress(FileNotFoundError):
                for lock in (*self.repository.glob("*.lock"), *self.repository.glob("refs/**/*.lock")):
                    if time.time() - lock.stat().st_mtime > _STALE_SECONDS:
                        lock.unlink()
                        self.stale_locks += 1
