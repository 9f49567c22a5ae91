"""Deciding when the daemon nudges: once for each message or task, and never in a flood."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from aim_daemon import nudge
from chalkboard.base import ChalkboardError, TryLater, files
from chalkboard.mail import announcing
from chalkboard.session import Session
from chalkboard.tasks import claiming

BETWEEN_NUDGES = 10.0  # what comes sooner is gathered into the next, unless it is urgent
BUSY_PANE_SECONDS = 60.0

log = logging.getLogger(__package__)


class Announcer:
    def __init__(self, session: Session, memory: Path, pane: str | None, command: str | None) -> None:
        self.session, self.memory, self.pane, self.command = session, memory, pane, command
        self._notice = ""
        self._told: set[str] = set()
        with suppress(OSError):
            self._told = set(memory.read_text(encoding="utf-8", errors="replace").split())
        self._untyped: set[str] = set()
        self._nudge_at = self._type_at = float("-inf")

    def announce(self) -> bool:
        """Nudge for what is new. True if something is held back, so that this must be called again."""
        session = self.session
        mail = {
            copy.key: nudge.Arrival(copy.id, copy.sender, copy.is_urgent)
            for copy in announcing.worth_announcing(session)
        }
        tasks = {key: nudge.Arrival(row.name, row.requester) for key, row in claiming.worth_announcing(session).items()}
        self._notice = nudge.notice(session.address, session.workspace.shell, of_task=not mail)
        unread = mail | tasks
        new = [key for key in unread if key not in self._told]
        arrivals = [unread[key] for key in new]
        if new and time.monotonic() < self._nudge_at and not any(arrival.urgent for arrival in arrivals):
            return True
        self._untyped &= unread.keys()
        if new:
            self._nudge_at = time.monotonic() + BETWEEN_NUDGES
            self._untyped |= set(new if self.pane else ())
            self._run(arrivals)
        if self._untyped and time.monotonic() >= self._type_at:
            self._type()
        if self._told != unread.keys():
            self._told = set(unread)
            files.write_atomically(self.memory, "\n".join(self._told).encode())
        return bool(self._untyped)

    def _run(self, arrivals: list[nudge.Arrival]) -> None:
        try:
            if self.command:
                nudge.run_command(self.command, self.session.address, arrivals, more={"AIM_MAIL_NOTICE": self._notice})
        except ChalkboardError as error:
            log.warning("%s", error)

    def _type(self) -> None:
        assert self.pane
        try:
            nudge.type_into_pane(self.pane, self._notice)
        except ChalkboardError as error:
            log.warning("%s", error)
            if isinstance(error, TryLater):
                self._type_at = time.monotonic() + BUSY_PANE_SECONDS
                return
        self._untyped.clear()
