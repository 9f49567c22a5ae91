"""The MCP server as a real process, through the SDK's own client."""

import asyncio
import statistics
import time
from typing import Any

from benchmarks.harness import AIM, Bench
from tests.hosts.mcp_client import call, over_http, over_stdio, serve_http
from tests.support.world import Agent, World

_CLIENTS, _SENDS = 16, 10


async def _milliseconds(client: Any, tool: str, **arguments: object) -> float:
    samples = []
    for _ in range(200):
        started = time.perf_counter()
        await client.call_tool(tool, arguments)
        samples.append(time.perf_counter() - started)
    return 1000 * statistics.median(samples)


async def _calls(bench: Bench, agent: Agent, messages: int) -> None:
    async with over_stdio(agent, program=AIM) as client:
        listed = await client.list_tools()
        size = len(listed.model_dump_json(by_alias=True, exclude_none=True).encode())
        bench.figure("MCP `tools/list`", size, "bytes", at_most=7000)
        floor = await _milliseconds(client, "nothing")
        bench.figure("MCP call of a tool that does not exist: the SDK's own stdio round trip", floor, "ms")
        for number in range(10):
            await call(client, "send", to=agent.team, subject=f"Waiting {number}")
        for work, tool, arguments in (
            ("inbox with 10 unread", "inbox", {}),
            ("search for one task", "search", {"text": "ABC-777"}),
            ("search for a word in most messages", "search", {"text": "schema"}),
            ("search for that word, with excerpts", "search", {"text": "schema", "excerpts": True}),
        ):
            assert (await call(client, tool, **arguments))["messages"]
            taken = await _milliseconds(client, tool, **arguments)
            target = None if "excerpts" in arguments else 5
            bench.figure(f"MCP {work}, {messages:,} messages, stdio round trip", taken, "ms", at_most=target)


async def _crowd(bench: Bench, world: World) -> None:
    world.agent("frontend")
    _, url, token = serve_http(world.agent("backend"), program=AIM)

    async def sender(number: int) -> list[dict[str, Any]]:
        async with over_http(url, token) as client:
            return [await call(client, "send", to="frontend", subject=f"{number} {each}") for each in range(_SENDS)]

    started = time.perf_counter()
    results = [sent for batch in await asyncio.gather(*map(sender, range(_CLIENTS))) for sent in batch]
    detail, paths = f"in {time.perf_counter() - started:.1f} s", world.mail()
    once = sum(sent["status"] == "sent" and sum(sent["id"] in path for path in paths) == 1 for sent in results)
    assert len(paths) <= len(results)
    work = f"MCP over HTTP, {_CLIENTS} clients × {_SENDS} sends: on the hub exactly once"
    bench.figure(work, once, "messages", at_least=_CLIENTS * _SENDS, detail=detail)


def run(bench: Bench) -> None:
    messages = 1_000 if bench.quick else 10_000
    with bench.world(messages) as world:
        asyncio.run(_calls(bench, world.agent("team00"), messages))
    with bench.world() as world:
        asyncio.run(_crowd(bench, world))
