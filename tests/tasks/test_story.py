"""A lead and three workers in worktrees take a five-task plan to a clean merge, though one is killed midway."""

import asyncio
import shutil
import subprocess
import sys
from contextlib import AsyncExitStack
from copy import copy
from pathlib import Path

import pytest

from aim_cli import demo_story
from tests.hosts.mcp_client import call, over_stdio
from tests.support.world import git

pytestmark = pytest.mark.slow
needs_terminal = pytest.mark.skipif(sys.platform == "win32", reason="`aim run` needs a pseudo-terminal")


def assert_merged(shop):
    assert git(shop, "status", "--porcelain") == ""
    assert all((shop / name).read_text() == text for name, text, _ in demo_story.WORK.values())
    subprocess.run([sys.executable, "check.py"], cwd=shop, check=True)


@needs_terminal
def test_the_demo_plays_it_leaves_a_working_hub_and_touches_nothing_else(world, backend):
    tip, folder = world.tip(), backend.folder / "demo"
    demo = backend.json("demo", folder)
    assert_merged(folder / "shop")
    assert [line for line in demo["log"] if line.startswith(("Gone", "Takeover"))] == [
        "Gone: w3",
        "Takeover: w1 from w3",
    ]
    printed = "\n".join(step["output"] for step in demo["steps"])
    for words in (
        "cart blocked w2",
        "w3 has gone, leaving stock",
        "Not committed there > shop/stock.py",
        "Tasks: 5 done",
    ):
        assert words in printed
    own = {f"AIM_{kind.upper()}_DIR": str(folder / kind) for kind in ("state", "config", "data")}
    assert backend.check(cwd=folder / "shop", env=own)[-1]["subject"] == "docs is done: Explain buying"
    assert (world.tip(), backend.json("mail", "list")["hub"]) == (tip, world.url)
    backend.aim("demo", folder, status=1)


@needs_terminal
def test_agents_with_only_mcp_do_the_whole_job(world):
    lead = world.agent("lead", repository=True)
    for name, text in demo_story.START.items():
        (lead.folder / name).parent.mkdir(exist_ok=True)
        (lead.folder / name).write_text(text)
    git(lead.folder, "add", "-A")
    git(lead.folder, "commit", "-qm", "Start")
    agents = {"lead": lead}
    for berth in lead.json("fleet", "add", "w1", "w2", "w3")["agents"]:
        agents[berth["address"]] = worker = copy(lead)
        worker.folder = Path(berth["folder"])

    async def play():
        async with AsyncExitStack() as stack:
            clients = {name: await stack.enter_async_context(over_stdio(agent)) for name, agent in agents.items()}

            async def tool(name, which, **arguments):
                return await call(clients[name], which, **arguments)

            async def finish(name, key):
                path, text, note = demo_story.WORK[key]
                (agents[name].folder / path).write_text(text)
                with agents[name].active():
                    git(agents[name].folder, "add", "-A")
                    git(agents[name].folder, "commit", "-qm", key)
                await tool(name, "task", action="done", key=key, text=note)

            def merge(name, branch):
                with agents[name].active():
                    git(agents[name].folder, "merge", "--no-edit", branch)

            sleeper = asyncio.create_task(tool("w1", "wait"))
            await tool("lead", "task", action="plan", text=demo_story.START["plan.md"])
            await tool("lead", "decide", text="Money is in whole cents")
            assert (await sleeper)["tasks"][0]["key"] == "prices"
            assert [(await tool(name, "task", action="claim"))["key"] for name in ("w1", "w2", "w3")] == [
                "prices",
                "cart",
                "stock",
            ]
            wanting = asyncio.create_task(tool("w2", "reserve", patterns="shop/prices.py", wait=50))
            while not (await tool("lead", "status"))["waits"]:
                assert not wanting.done()
                await asyncio.sleep(0.1)
            await finish("w1", "prices")
            assert "w1" in (await wanting)["warnings"][0]  # whose branch has the file
            await tool("w2", "release")

            path, text, _ = demo_story.WORK["stock"]
            agents["w3"].run("run", "--", sys.executable, "-c", demo_story.DOOMED, path, text, status=None)
            assert (await tool("lead", "wait", reply_to="stock"))["ended"] == "gone"
            taken = await tool("w1", "task", action="takeover", key="w3", text="It was killed")
            assert taken["changed"] == [path]
            shutil.copy(Path(taken["worktree"], path), agents["w1"].folder / path)
            await finish("w1", "stock")
            await finish("w2", "cart")
            for branch in ("w1", "w2"):
                merge("lead", branch)
            for name, key in (("w2", "checkout"), ("w1", "docs")):
                merge(name, "main")
                brief = await tool(name, "task", action="claim")
                assert (brief["key"], bool(brief["results"]), len(brief["decisions"])) == (key, True, 1)
                await finish(name, key)
                merge("lead", name)
            assert (await tool("lead", "status"))["counts"]["done"] == 5

    asyncio.run(play())
    assert_merged(lead.folder)
