"""Running the library's blocking calls for an asynchronous server."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from chalkboard.session import Session
from chalkboard.session.workspace import Workspace

Result = TypeVar("Result")

# A busy thread has about ten descriptors open, so this keeps the server within 64.
_WORKERS = 4
_REPLY_SECONDS = 0.05
_BURST_SECONDS = 0.5


class _Unseen(Exception):
    """The caller gave up before it had the mail."""


class Workers:
    """Each burst of calls looks for the workspace afresh: `init` or a binding may come after the server's start."""

    def __init__(self, find_workspace: Callable[[], Workspace], open_session: Callable[[], Session]) -> None:
        self._find_workspace = find_workspace
        self._open_session = open_session
        self._session: Session | None = None
        self._found_at = 0.0
        self._opening = threading.Lock()
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._reader = ThreadPoolExecutor(1)
        self._reading: Future[None] | None = None

    def _opened(self) -> Session:
        with self._opening:
            if not self._session or time.monotonic() >= self._found_at + _BURST_SECONDS:
                if not self._session or self._session.workspace != self._find_workspace():
                    self._session = self._open_session()
                self._found_at = time.monotonic()
            return self._session

    async def do(self, work: Callable[[Session], Result]) -> Result:
        """Run `work`, after the mail that has been shown is marked read."""
        if self._reading and not self._reading.done():
            await asyncio.shield(asyncio.wrap_future(self._reading))
        return await asyncio.wrap_future(self._workers.submit(lambda: work(self._opened())))

    async def show(self, work: Callable[[Session, Callable[[Result], None]], object]) -> Result:
        """Return what `work` shows. It goes on to mark that read only once the reply is on its way."""
        shown: Future[Result] = Future()
        taken: Future[bool] = Future()
        shown.set_running_or_notify_cancel()

        def hand_over(result: Result) -> None:
            shown.set_result(result)
            if not taken.result():
                raise _Unseen
            time.sleep(_REPLY_SECONDS)

        def run() -> None:
            try:
                work(self._opened(), hand_over)
            except Exception as error:
                # After the reply there is nobody to tell, and unmarked mail is simply shown again.
                if not shown.done():
                    shown.set_exception(error)

        self._reading = self._reader.submit(run)
        try:
            result = await asyncio.wrap_future(shown)
        except BaseException:
            taken.set_result(False)
            raise
        taken.set_result(True)
        return result

    def close(self) -> None:
        self._reader.shutdown()
        self._workers.shutdown()
