"""A daemon's promise to deliver the read marks and receipts that wait for a push to share, even if it is killed."""

import os
import subprocess
import sys
from contextlib import suppress

from chalkboard.base import files
from chalkboard.delivery import chores
from chalkboard.delivery.hub import FRESH_SECONDS, Hub
from chalkboard.git import runner

# Its stdin closes when the daemon ends, however that happens.
_HEIR = """import os, sys
sys.stdin.read()
if os.path.isdir(sys.argv[1]) and any(".read." in name or ".receipt." in name for name in os.listdir(sys.argv[1])):
    import subprocess
    subprocess.Popen(sys.argv[2:])"""


class Pledge:
    def __init__(self, hub: Hub, name: str) -> None:
        self._hub, self._path = hub, hub.pledges / name
        self._held: int | None = None
        self._heir: subprocess.Popen[bytes] | None = None

    def _stands(self) -> bool:
        with suppress(OSError):  # the state folder may have been wiped
            return self._held is not None and os.path.samestat(os.fstat(self._held), self._path.stat())
        return False

    def give(self) -> None:
        if not self._heir or self._heir.poll() is not None:
            self._dismiss_heir()
            self._heir = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _HEIR, str(self._hub.outbox.queue), *chores.COMMAND],
                env=chores.variables(self._hub, fetch=True),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=self._hub.folder.anchor,
                **runner.detached(),
            )
        if not self._stands():
            self.withdraw()
            self._path.parent.mkdir(exist_ok=True)
            if files.try_lock(descriptor := files.open_lock(self._path)):
                self._held = descriptor
            else:
                os.close(descriptor)

    def withdraw(self) -> None:
        if self._held is not None:
            os.close(self._held)
            self._held = None

    def redeem(self) -> None:
        """As the daemon stops. The heir would do it too, but a container or a service takes it along."""
        stood = self._stands()
        try:
            self.withdraw()
            if stood and any(entry.operation.payload.may_linger() for entry in self._hub.outbox.entries()):
                self._hub.try_sync(FRESH_SECONDS)
        finally:
            self._dismiss_heir()

    def _dismiss_heir(self) -> None:
        if self._heir:
            self._heir.communicate()
            self._heir = None
