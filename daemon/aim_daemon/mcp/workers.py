"""Running the library's blocking calls for an asynchronous server."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from aim_daemon.mcp.tool_door import ToolDoor
from aim_daemon.prompt_hub import PromptHub
from chalkboard.actions import Action, Answer
from chalkboard.base import ChalkboardError
from chalkboard.base.hints import Hint, Shell
from chalkboard.delivery.hub import Hub
from chalkboard.git.location import Location
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace

Result = TypeVar("Result")

# A busy thread has about ten descriptors open, so this keeps the server within 64.
_WORKERS = 4
_REPLY_SECONDS = 0.05
_BURST_SECONDS = 0.5


class ToolSession(Session):
    """Keeps each of its hubs between calls, and waits long for none."""

    def __init__(self, found: Session) -> None:
        super().__init__(found.workspace, ToolDoor(), PromptHub(found.hub))
        others = [each.location for each in found.workspace.named_hubs]
        self.hubs: dict[Location, Hub] = {each: PromptHub(Hub(each, found.environment)) for each in others}
        self.hubs[found.hub.location] = self.hub

    def hub_for(self, workspace: Workspace) -> Hub | None:
        return self.hubs.get(workspace.require_hub())


class Workers:
    """Each burst of calls looks for the workspace afresh: `init` or a binding may come after the server's start."""

    def __init__(self, find: Callable[[], Session], prepare: Callable[[Session], object] = bool) -> None:
        self._find, self._prepare = find, prepare
        self._session: ToolSession | None = None
        self._found_at = 0.0
        self._opening, self._showing = threading.Lock(), asyncio.Lock()
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._marking: Future[None] | None = None

    def _in_session(self, work: Callable[[Session], Result]) -> Result:
        with self._opening:
            if not self._session or time.monotonic() >= self._found_at + _BURST_SECONDS:
                try:
                    found = self._find()
                    found.workspace.require_hub()
                except ChalkboardError as error:
                    raise error.worded(lambda hint: (Hint() + hint).worded(Shell().word_without_flags)) from None
                if not self._session or self._session.workspace != found.workspace:
                    self._prepare(found)
                    self._session = ToolSession(found)
                self._found_at = time.monotonic()
            session = self._session
        try:
            return work(session)
        except ChalkboardError as error:
            raise error.worded(session.say) from None

    async def do(self, work: Callable[[Session], Result]) -> Result:
        """Run `work`, after the mail that has been shown is marked read."""
        if self._marking and not self._marking.done():
            await asyncio.wait([asyncio.wrap_future(self._marking)])
        return await asyncio.wrap_future(self._workers.submit(self._in_session, work))

    async def perform(self, action: Action[Any], hub: str = "") -> Mapping[str, object]:
        """`hub` is only ever a name: a model cannot have credentials sent to an address of its choice."""

        def work(session: Session) -> Answer[Any]:
            there = session.workspace.at(hub) if hub else None
            return action.perform(Session(there, session.door, session.hub_for(there)) if there else session)

        return (await self.do(work)).json

    async def show(self, look: Callable[[Session], Answer[Any]]) -> Mapping[str, object]:
        """Its mail is marked read only once the reply is on its way. A caller who gives up first never gets there."""
        async with self._showing:
            done = await self.do(look)
            if done.mark:
                self._marking = self._workers.submit(self._mark, done.mark)
        return done.json

    def _mark(self, mark: Action[Any]) -> None:
        time.sleep(_REPLY_SECONDS)
        # There is nobody to tell, and unmarked mail is simply shown again.
        with suppress(ChalkboardError, OSError):
            self._in_session(mark.perform)

    def close(self) -> None:
        self._workers.shutdown()
        if self._session:
            for hub in self._session.hubs.values():
                hub.close()
