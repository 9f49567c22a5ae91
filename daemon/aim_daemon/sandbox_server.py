"""Serving sandboxed commands. It has its own thread, so that they are answered while a fetch hangs."""

import logging
import threading
import time

from chalkboard.base import Refused, one_line
from chalkboard.sandbox import requests
from chalkboard.session import Session

RETRY_SECONDS = 30.0
_AT_ONCE = 16

log = logging.getLogger(__package__)


class SandboxServer:
    def __init__(self, session: Session, execute: requests.Execute) -> None:
        self.session, self.execute = session, execute
        self._serving: dict[str, threading.Thread] = {}
        self._retry_at = float("-inf")

    def serve(self) -> None:
        self._serving = {name: thread for name, thread in self._serving.items() if thread.is_alive()}
        pending = [request for request in requests.pending(self.session) if request.name not in self._serving]
        # What was queued goes first even if it has just failed, or a late release could undo a newer reservation.
        if time.monotonic() >= self._retry_at or not all(request.claimed for request in pending):
            for request in pending:
                if not request.attended:
                    self._serve(request)
                    self._retry_at = time.monotonic() + RETRY_SECONDS
        for request in [request for request in pending if request.attended][: _AT_ONCE - len(self._serving)]:
            # Side by side, since one may wait for minutes.
            self._serving[request.name] = threading.Thread(target=self._serve, args=(request,), daemon=True)
            self._serving[request.name].start()

    def _serve(self, request: requests.Pending) -> None:
        try:
            verdict = requests.serve(self.session, request, self.execute)
        except (Refused, OSError) as error:
            log.warning("The request %s was not served. %s", request.name, error)
            return
        if verdict and verdict.status and not request.attended:
            log.warning("The queued request %s failed. %s", request.name, one_line(verdict.err))

    def finish(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        for thread in list(self._serving.values()):
            thread.join(max(0, deadline - time.monotonic()))
