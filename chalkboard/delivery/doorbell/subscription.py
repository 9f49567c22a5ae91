"""Staying connected to the doorbell for one address."""

import asyncio
import random
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from chalkboard.base import TryLater
from chalkboard.delivery.doorbell import Doorbell, PresenceReport, wire
from chalkboard.delivery.hub import Hub

if TYPE_CHECKING:
    from nats.aio.msg import Msg

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0


class Subscription:
    """Calls `on_ring` from a thread of its own: for each ring, and on connecting, since rings are not kept."""

    def __init__(self, server: Doorbell, hub: Hub, address: str, on_ring: Callable[[], object]) -> None:
        wire.require_usable(server)
        self.server, self.hub, self.address, self.on_ring = server, hub, address, on_ring
        self.connected = False
        self.reports: Callable[[], list[PresenceReport]] = list  # what to tell a roll call about this machine's agents
        self.problem: TryLater | None = None
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._stay())
        self._thread = threading.Thread(target=self._run, name="doorbell", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with suppress(RuntimeError):  # the loop has already ended
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join(2)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop), suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)

    async def _stay(self) -> None:
        pause = _FIRST_PAUSE
        while not self._task.cancelling():
            try:
                await self._listen()
                self.problem, pause = wire.unreachable(self.server, "the connection was lost"), _FIRST_PAUSE
            except TryLater as error:
                self.problem, pause = error, min(2 * pause, _LONGEST_PAUSE)
            self.connected = False
            await asyncio.sleep(0 if self._task.cancelling() else pause * random.uniform(0.5, 1))

    async def _listen(self) -> None:
        async def rung(message: "Msg") -> None:
            self.on_ring()

        async def called(message: "Msg") -> None:
            if message.reply:
                await message.respond(wire.token(self.hub, self.address).encode())
                if reports := self.reports():
                    await message.respond(wire.encode_reports(self.hub, reports))

        lost = asyncio.Event()
        async with wire.connection(self.server, lost.set) as client:
            await client.subscribe(wire.ring_subject(self.hub, self.address), cb=rung)
            await client.subscribe(wire.roll_call_subject(self.hub), cb=called)
            await client.flush()
            self.connected, self.problem = True, None
            self.on_ring()
            await lost.wait()
