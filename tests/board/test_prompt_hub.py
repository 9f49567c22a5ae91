"""Outages as an MCP client meets them. The board's are among the browser tests."""

import json

import pytest

pytest.importorskip("mcp", reason="the mcp extra is not installed")

from aim_daemon import prompt_hub
from aim_daemon.mcp import answers
from tests.hosts.mcp_client import call, in_process
from tests.support.world import wait_until

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def server(world, monkeypatch):
    monkeypatch.setattr(prompt_hub, "WAIT_SECONDS", 0.5)
    monkeypatch.setattr(answers, "_FRESH_SECONDS", 0)
    monkeypatch.setenv("AIM_TIMEOUT", "600")  # so that only the door can cut a wait short
    return world.serve()


@pytest.mark.parametrize("fault", [{"status": 503}, {"status": 403}, {"hang": True}], ids=str)
async def test_an_outage_is_told_at_once_and_without_gits_text(world, server, fault):
    agent = world.agent("backend", repository=True)
    async with in_process(agent) as client:
        vars(server).update(fault)
        sent, inbox = await call(client, "send", to="human", subject="Later"), await call(client, "inbox")
        refusal = await call(client, "reserve", patterns="a.py", fails=True)
        server.status, server.hang = None, False
        server.closing.set()
    assert (sent["status"], refusal["try_later"]) == ("queued", True)
    assert all("The hub http" in text for text in (sent["reason"], inbox["offline"], refusal["cause"]))
    said = json.dumps([sent, inbox, refusal])
    assert [word for word in ("unable to access", "returned error", " --", "AIM_TIMEOUT") if word in said] == []
    agent.aim("mail", "flush")
    assert len(world.mail("inbox/human/")) == 1


async def test_a_slow_push_goes_on_behind_the_answer_and_its_refusal_is_not_lost(world, server):
    agent = world.agent("backend")
    async with in_process(agent) as client:
        server.push_delay = 1.5
        assert (await call(client, "send", to="human", subject="Slow"))["status"] == "queued"
        wait_until(lambda: world.mail("inbox/human/"))
    world.hook("pre-receive", "echo 'error: GH001: Large files detected'; exit 1")
    async with in_process(agent) as client:
        assert (await call(client, "send", to="human", subject="Large"))["status"] == "queued"
        wait_until(agent.session().hub.outbox.returned)
        said = json.dumps(await call(client, "read"))
    assert "too large" in said and "GH001" not in said
