"""The lines that `aim run` has to type: one notice for each batch of new mail or tasks, and the user's timed prompt."""

import threading
import time

from aim_daemon import nudge
from chalkboard.base import ChalkboardError
from chalkboard.delivery.watcher import Watcher
from chalkboard.mail import announcing
from chalkboard.session import Session, own_pause
from chalkboard.tasks import claiming

_GLANCE_SECONDS = 0.25


class Prompter:
    """Watches in a thread of its own, so that a slow hub never stalls the terminal."""

    def __init__(self, session: Session, prompt: str | None, period: float) -> None:
        self._session, self._prompt, self._period = session, prompt, period
        self._prompted_at = time.monotonic()
        self._address = session.chosen_address
        self._unread: set[str] = set()
        self._tasks: set[str] = set()
        self._is_paused = False
        self._told = {False: set[str](), True: set[str]()}
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._done = threading.Event()
        self.trouble: Exception | None = None

    def __enter__(self) -> "Prompter":
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()

    def next_line(self) -> str | None:
        # Not before the agent has been started: forking is unsafe beside threads.
        if not self._thread.ident:
            self._thread.start()
        for of_task, news in ((False, self._unread), (True, self._tasks)):
            if news - self._told[of_task]:
                self._told[of_task] = news
                return nudge.notice(self._address, self._session.workspace.shell, of_task=of_task)
        if self._prompt and not self._is_paused and time.monotonic() >= self._prompted_at + self._period:
            self._prompted_at = time.monotonic()
            return self._prompt
        return None

    def _watch(self) -> None:
        watcher = Watcher(self._session.hub, announcing.STALE_SECONDS)
        while not self._done.is_set():
            try:
                if watcher.step():
                    self._is_paused = bool(own_pause.current(self._session))
                    self._unread = {copy.key for copy in announcing.worth_announcing(self._session)}
                    self._tasks = set(claiming.worth_announcing(self._session))
                self.trouble = watcher.offline
            except (ChalkboardError, OSError) as error:
                self.trouble, watcher = error, Watcher(self._session.hub, announcing.STALE_SECONDS)
                self._done.wait(announcing.STALE_SECONDS)
            self._done.wait(_GLANCE_SECONDS)
