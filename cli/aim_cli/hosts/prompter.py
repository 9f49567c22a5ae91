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


class _Watch(threading.Thread):
    """Each hub has a thread, so that a slow one stalls neither the terminal nor another hub."""

    def __init__(self, session: Session, done: threading.Event) -> None:
        super().__init__(daemon=True)
        self.session, self._done = session, done
        self.mail: set[str] = set()
        self.tasks: set[str] = set()
        self.is_paused = False
        self.trouble: Exception | None = None

    def run(self) -> None:
        session = self.session
        watcher = Watcher(session.hub, announcing.STALE_SECONDS)
        while not self._done.is_set():
            try:
                if watcher.step():
                    self.is_paused = bool(own_pause.current(session))
                    self.mail = {copy.key for copy in announcing.worth_announcing(session)}
                    self.tasks = set(claiming.worth_announcing(session))
                self.trouble = watcher.offline
            except (ChalkboardError, OSError) as error:
                self.trouble, watcher = error, Watcher(session.hub, announcing.STALE_SECONDS)
                self._done.wait(announcing.STALE_SECONDS)
            self._done.wait(_GLANCE_SECONDS)


class Prompter:
    def __init__(self, every: list[Session], prompt: str | None, period: float) -> None:
        """`every` has a session for each hub, the workspace's own first."""
        self._prompt, self._period = prompt, period
        self._prompted_at = time.monotonic()
        self._address, self._shell = every[0].chosen_address, every[0].workspace.shell
        self._told = {False: set[tuple[_Watch, str]](), True: set[tuple[_Watch, str]]()}
        self._done = threading.Event()
        self._watches = [_Watch(session, self._done) for session in every]

    def __enter__(self) -> "Prompter":
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()

    @property
    def trouble(self) -> Exception | None:
        return next((watch.trouble for watch in self._watches if watch.trouble), None)

    def next_line(self) -> str | None:
        # Not before the agent has been started: forking is unsafe beside threads.
        for watch in self._watches:
            if not watch.ident:
                watch.start()
        is_paused = self._watches[0].is_paused
        watches = self._watches[:1] if is_paused else self._watches
        for of_task in (False, True):
            news = {(watch, key) for watch in watches for key in (watch.tasks if of_task else watch.mail)}
            if news - self._told[of_task]:
                self._told[of_task] = news
                return nudge.notice(self._address, self._shell, of_task=of_task)
        if self._prompt and not is_paused and time.monotonic() >= self._prompted_at + self._period:
            self._prompted_at = time.monotonic()
            return self._prompt
        return None
