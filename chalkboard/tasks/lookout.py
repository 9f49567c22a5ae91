"""Waiting for mail or work on several hubs at once."""

import time
from contextlib import ExitStack
from typing import Self

from chalkboard.base import ChalkboardError, TryLater
from chalkboard.roster import presence
from chalkboard.session import Session, covering
from chalkboard.session.covering import Covered
from chalkboard.tasks.waiting import POLL_SECONDS, TIMED_OUT, Vigil, Woken


class Lookout:
    def __init__(self, session: Session, seconds: float, *, only_news: bool = False) -> None:
        self.covered = covering.sessions(session)
        self._vigils = {each: Vigil(each, seconds) for each in self.covered}
        for vigil in self._vigils.values():
            vigil.only_news = only_news
        self._deadline, self._open = time.monotonic() + seconds, ExitStack()
        covering.sync_all(self.covered)

    def __enter__(self) -> Self:
        for each in self.covered:
            self._open.enter_context(presence.waiting(each))
        self._news = self._open.enter_context(covering.watching(self.covered, POLL_SECONDS))
        return self

    def __exit__(self, *error: object) -> None:
        self._open.close()

    def rest(self) -> None:
        self._news.wait(max(0, min(1, self._deadline - time.monotonic())))

    def look(self) -> list[tuple[Covered, Woken]]:
        """What ends the wait, by hub. Empty while there is reason to go on."""
        is_over, found = time.monotonic() >= self._deadline, []
        if is_over or self._news.is_set():
            self._news.clear()
            for each, vigil in self._vigils.items():
                try:
                    # What a hub that is down holds cannot be marked read, so it would end every wait at once.
                    found += [(each, woken)] if not each.offline and (woken := vigil.look()) else []
                except (ChalkboardError, OSError) as error:
                    each.note(error)
        if found or not is_over:
            return found
        down, readable = covering.unreadable(self.covered), [each for each in self.covered if not each.offline]
        said = " ".join(["Nothing came in time."] * bool(readable) + [str(down)] * bool(down))
        return [((readable or self.covered)[0], Woken([], [], TryLater(said, code=TIMED_OUT if readable else None)))]
