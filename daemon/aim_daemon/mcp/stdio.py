"""Serving over stdio, also to a host that has tired of waiting for us to start.

A host first asks which protocols we speak, and takes silence for the older one. The SDK would by then have settled on
the newer, from that question, and would refuse the handshake. So the question has a connection of its own.
"""

from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCRequest

Received = SessionMessage | Exception


def _is_probe(item: Received) -> bool:
    message = item.message if isinstance(item, SessionMessage) else None
    return isinstance(message, JSONRPCRequest) and message.method == "server/discover"


async def serve(server: Server[None]) -> None:
    async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as tasks:

        def connect(answers: Any) -> MemoryObjectSendStream[Received]:
            send, receive = anyio.create_memory_object_stream[Received]()
            tasks.start_soon(server.run, receive, answers, server.create_initialization_options())
            return send

        async with incoming, connect(outgoing) as lasting:
            is_opening = True
            async for item in incoming:
                if is_opening := is_opening and _is_probe(item):
                    answers, answered = anyio.create_memory_object_stream[SessionMessage]()
                    async with answered, connect(answers) as passing:
                        await passing.send(item)
                        await outgoing.send(await answered.receive())
                else:
                    await lasting.send(item)
