"""The SDK's own client, connected to an agent's server in each of the ways that a host can."""

import json
import os
from contextlib import asynccontextmanager, closing
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from aim_cli import context, output
from aim_daemon.mcp.server import Server
from aim_daemon.mcp.workers import Workers
from tests.support.world import AIM


@asynccontextmanager
async def in_process(agent):
    output.chosen.clear()
    with agent.active(), closing(Workers(context.session, context.prepared)) as workers:
        async with Client(Server(workers)) as client:
            yield client


def over_stdio(agent, *arguments, program=AIM, mode="auto"):
    words = [*program, "mcp", *arguments]
    started = StdioServerParameters(command=words[0], args=words[1:], cwd=agent.folder, env=os.environ | agent.env)
    return Client(started, mode=mode)


def serve_http(agent, *arguments, **options):
    """The server's process, URL and token."""
    process = agent.start("mcp", "--http", 0, "--json", *arguments, **options)
    served = json.loads(process.stdout.readline())
    return process, served["url"], Path(served["token_file"]).read_text()


@asynccontextmanager
async def over_http(url, token, mode="auto"):
    settings = {"headers": {"Authorization": f"Bearer {token}"}, "timeout": 120, "trust_env": False}
    async with (
        httpx2.AsyncClient(**settings) as web,
        Client(streamable_http_client(url, http_client=web), mode=mode) as client,
    ):
        yield client


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result.content
    answer = json.loads(result.content[0].text)
    assert result.structured_content == answer
    return answer["error"] if fails else answer
