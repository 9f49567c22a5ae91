"""The reason for the floor on nats-py. The server is a stand-in that greets as NATS does without TLS."""

import asyncio

import pytest

from chalkboard import TryLater
from chalkboard.delivery.doorbell import configured, wire
from tests.support.world import here


def test_a_tls_password_is_not_sent_to_a_server_without_tls(world):
    heard = []

    async def greet(reader, writer):
        writer.write(b'INFO {"server_id":"a","version":"2.9.10","max_payload":1024,"auth_required":true}\r\n')
        heard.append(b"")
        heard.append(await reader.read(4096))
        writer.close()

    async def connect():
        async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
            url = f"tls://me:hunter2@127.0.0.1:{server.sockets[0].getsockname()[1]}"
            async with wire.connection(configured(here()._replace(variables={"AIM_DOORBELL": url}))):
                pass

    with pytest.raises(TryLater):
        asyncio.run(connect())
    assert heard
    assert b"hunter2" not in b"".join(heard)
