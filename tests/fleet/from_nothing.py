"""The README's first three lines, with real installers. It downloads packages, so only `make test-install` runs it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.installers import install
from tests.support.world import Agent, git

USERS_OWN = dict(os.environ)
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.mark.parametrize("installer", ["uv", "pipx"])
def test_one_install_line_and_two_commands_give_five_agents_with_mcp(world, installer):
    if not shutil.which(installer):
        pytest.skip(f"{installer} is not installed")
    aim = [install(installer, world.root / "installed", USERS_OWN)]
    git(world.root, "init", "-q", "shop")
    git(world.root / "shop", "commit", "-q", "--allow-empty", "-m", "Start")
    lead = Agent(world, "lead", "default", world.root / "shop")
    lead.run("init", "--team", "lead", program=aim)
    added = lead.run("fleet", "add", "w1", "w2", "w3", "w4", "--host", "claude", "--json", program=aim).json
    assert [each["address"] for each in added["agents"]] == ["w1", "w2", "w3", "w4"]

    folder = Path(added["agents"][2]["folder"])
    entry = json.loads((folder / ".mcp.json").read_text())["mcpServers"]["chalkboard"]
    assert Path(entry["command"]).is_relative_to(world.root / "installed")
    server = lead.start(*entry["args"], program=[entry["command"]], cwd=folder, stdin=subprocess.PIPE)

    def tell(method, **fields):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")
        server.stdin.flush()
        return "id" in fields and json.loads(server.stdout.readline())["result"]

    tell("initialize", id=1, params=HELLO)
    tell("notifications/initialized")
    sent = tell("tools/call", id=2, params={"name": "send", "arguments": {"to": ["lead"], "subject": "Installed"}})
    assert not sent.get("isError"), sent
    assert [mail["from"] for mail in lead.run("mail", "check", "--json", program=aim).json["messages"]] == ["w3"]
    assert lead.run("doctor", "--json", program=aim, cwd=folder).json["ok"]
