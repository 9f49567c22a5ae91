"""The hub as the board and the MCP server use it: nobody waits long for it, and nobody is shown Git's own text.

Both stay running, so a call that is slow can carry on behind the answer.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from chalkboard.base import ChalkboardError, Hint, TryLater
from chalkboard.delivery.hub import Hub
from chalkboard.delivery.outbox import Entry, Outbox
from chalkboard.git.failures import TIMEOUT
from chalkboard.operations import Operation, Payload
from chalkboard.session import Session

Result = TypeVar("Result")
Error = TypeVar("Error", bound=ChalkboardError)

WAIT_SECONDS = 4.0
_MOST_LATE = 2  # one that talks to the hub, and one that will take whatever has been queued since


def _plainly(error: Error, hub_name: str) -> Error:
    """The same failure, less what Git said and what only a shell can do about it."""
    with_gits_text = rf"^(The (?:hub|local mirror of) {re.escape(hub_name)} [^(]+) \(.*\)\.$"
    error.cause = re.sub(with_gits_text, r"\1.", error.cause)
    if error.code == TIMEOUT:
        error.advice = Hint("Check the network.")
    elif str(error.advice) == "Run the command again.":
        error.advice = Hint("Try again.")
    return error.worded(str)


@contextmanager
def impatient(session: Session) -> Iterator[Session]:
    """For work that takes the hub's lock itself, and so cannot carry on behind the answer. It gives up instead."""
    with closing(Hub(session.hub.location, session.environment, WAIT_SECONDS, WAIT_SECONDS)) as hub:
        other = Session(session.workspace, session.door, hub)
        yield other.as_person(session.person) if session.person else other


class _PlainOutbox(Outbox):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub.folder)
        self._hub_name = hub.location.name

    def returned(self) -> list[Entry]:
        found = super().returned()
        return [one._replace(refusal=one.refusal and _plainly(one.refusal, self._hub_name)) for one in found]

    def take_refusal(self, entry: Entry) -> ChalkboardError | None:
        refusal = super().take_refusal(entry)
        return refusal and _plainly(refusal, self._hub_name)


class PromptHub(Hub):
    def __init__(self, hub: Hub) -> None:
        super().__init__(hub.location, hub.environment, hub.timeout, hub.patience)
        self.outbox = _PlainOutbox(hub)
        self._usual = 0.0  # how long the last call took, so that a hub which is always slow is still waited for
        self._late: list[Future[Any]] = []
        self._deciding: set[int] = set()

    def close(self) -> None:
        """Gives a call that is under way a last chance. What it does not deliver stays queued."""
        wait(self._late, WAIT_SECONDS)
        super().close()

    def decide(self, operation: Operation[Payload]) -> None:
        """Once the hub is seen to answer this waits in full, since a verdict that nobody waits for is undone."""
        if not self.location.path:
            self.sync(WAIT_SECONDS)
        self._deciding.add(threading.get_ident())
        try:
            super().decide(operation)
        finally:
            self._deciding.discard(threading.get_ident())

    def _turn(self, work: Callable[[Any], Result], unless: Callable[[], bool], *, once: bool = False) -> Result | None:
        def turn() -> Result | None:
            try:
                result = Hub._turn(self, work, unless, once=once)
            except TryLater as error:
                raise _plainly(error, self.location.name) from None
            return _plainly(result, self.location.name) if isinstance(result, TryLater) else result

        # Before the first sync there is nothing to answer from.
        if self.location.path or not self.synced_at or threading.get_ident() in {self._holder, *self._deciding}:
            return turn()
        return None if unless() else self._promptly(turn)

    def _promptly(self, turn: Callable[[], Result]) -> Result:
        call = Future[Result]()

        def run() -> None:
            began = time.monotonic()
            try:
                result = turn()
            except Exception as error:
                call.set_exception(error)
            else:
                self._usual = 0 if isinstance(result, TryLater) else time.monotonic() - began
                call.set_result(result)
            finally:
                self.index.close()

        late = self._late = [earlier for earlier in self._late if not earlier.done()]
        if len(late) < _MOST_LATE:
            threading.Thread(target=run, name="hub-call", daemon=True).start()
            if wait([call], 0 if late else min(max(WAIT_SECONDS, 2 * self._usual), self.timeout)).done:
                return call.result()
            self._late.append(call)
        raise TryLater(f"The hub {self.location.name} has not answered yet.", code=TIMEOUT)
