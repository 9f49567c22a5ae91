import json
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from aim_cli.hosts.catalog import HOSTS
from chalkboard.mail.briefing import BRIEFING

THEIRS = {"type": "command", "command": "./lint.sh --fix"}
NESTED = {"hooks": {"SessionStart": [{"matcher": "startup", "hooks": [THEIRS]}], "Stop": []}, "env": {}, "note": "é"}
SERVERS = {"mcpServers": {"docs": {"command": "docs-server"}}}
EXISTING = {
    "claude": {".claude/settings.local.json": json.dumps(NESTED, indent="\t"), ".mcp.json": json.dumps(SERVERS)},
    "codex": {
        ".codex/hooks.json": json.dumps(NESTED, indent=4).replace("\n", "\r\n"),
        ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.docs]\ncommand = "d" # why\n\n[tui]\nx = 1\n',
    },
    "gemini": {".gemini/settings.json": "\ufeff// mine\n" + json.dumps(NESTED | SERVERS, indent=2) + "\n"},
    "cursor": {
        ".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"stop": [{"command": "./a.sh"}]}}, indent=2),
        ".cursor/mcp.json": "{}\n",
    },
}
every_host = pytest.mark.parametrize("host", HOSTS)
with_hook_lists = pytest.mark.parametrize("host", EXISTING)


@pytest.fixture
def agent(world):
    return world.agent("backend", init=False)


def plant(agent, files):
    for name, text in files.items():
        (agent.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (agent.folder / name).write_bytes(text.encode())


def tree(agent):
    return {path: path.is_file() and path.read_bytes() for path in agent.folder.rglob("*")}


def read(agent, name):
    text = (agent.folder / name).read_text("utf-8-sig").removeprefix("// mine")
    return tomllib.loads(text) if name.endswith(".toml") else json.loads(text)


def handlers(agent, host):
    events = read(agent, HOSTS[host].hooks_file)["hooks"]
    return [
        (event, handler)
        for event, groups in events.items()
        for group in groups
        for handler in group.get("hooks", [group])
    ]


@with_hook_lists
def test_setting_up_twice_adds_one_entry_and_removing_restores_every_byte(agent, host):
    plant(agent, EXISTING[host] | {HOSTS[host].instructions_file: "# Rules\r\nno last line break"})
    original, theirs = tree(agent), handlers(agent, host)
    agent.json("setup", host, "--briefing", "--as", "backend#one")
    once = tree(agent)
    assert agent.json("setup", host)["files"] == []
    assert tree(agent) == once
    ours = [each for each in handlers(agent, host) if each not in theirs]
    assert sorted(event for event, _ in ours) == sorted(hook.event for hook in HOSTS[host].hooks)
    assert len(handlers(agent, host)) == len(ours) + len(theirs)
    agent.json("setup", host, "--remove")
    assert tree(agent) == original


@every_host
def test_removing_from_a_fresh_project_leaves_nothing_behind(agent, host):
    original = tree(agent)
    assert {file["action"] for file in agent.json("setup", host, "--briefing")["files"]} == {"created"}
    assert agent.json("setup", host)["files"] == []
    assert BRIEFING in (agent.folder / HOSTS[host].instructions_file).read_text()
    agent.aim("setup", host, "--remove")
    assert tree(agent) == original
    assert "was not set up" in agent.aim("setup", host, "--remove").out


@with_hook_lists
def test_hooks_and_server_use_an_absolute_path_and_the_host_s_units(agent, host):
    agent.aim("setup", host)
    _, handler = handlers(agent, host)[0]
    assert Path(shlex.split(handler["command"].removeprefix("& "))[0]).is_absolute()
    assert handler["timeout"] == (10_000 if host == "gemini" else 10)
    server = read(agent, HOSTS[host].mcp_file)["mcp_servers" if host == "codex" else "mcpServers"]["chalkboard"]
    assert Path(server["command"]).is_file()
    assert "mcp" in server["args"]
    assert [handler for _, handler in handlers(agent, host) if handler.get("asyncRewake")] or host != "claude"


def test_a_dry_run_shows_the_change_and_touches_neither_project_nor_hub(world, backend):
    plant(backend, {".claude/settings.local.json": '{\n  "env": {\n    "KEY": "private"\n  },\n  "a": 1\n}'})
    original, tip = tree(backend), world.tip()
    shown = backend.aim("setup", "claude", "--dry-run", "--hub", world.url).out
    assert "hook claude" in shown
    assert "private" not in shown.replace(str(world.root), "")
    assert "--briefing" in backend.aim("setup", "claude", "--dry-run", "--as", "backend#new").err
    assert (tree(backend), world.tip()) == (original, tip)


def test_a_host_s_own_identity_gets_an_inbox_and_can_be_changed(backend, frontend):
    backend.aim("setup", "claude", "--as", "backend#old")
    backend.aim("setup", "claude", "--as", "Backend#Claude")
    backend.aim("setup", "codex", "--as", "reviewer")
    frontend.send("backend#claude,reviewer")
    assert backend.json("setup", "codex")["address"] == "reviewer"
    assert backend.json("setup", "claude")["address"] == "backend#claude"


def test_what_people_add_later_survives_setup_and_removal(agent):
    agent.aim("setup", "claude", "--briefing")
    settings = read(agent, ".claude/settings.local.json")
    group = settings["hooks"]["SessionStart"][0]["hooks"]
    chained = {"type": "command", "command": group[0]["command"] + " && echo done"}
    group[0] |= {"timeout": 30, "command": "/moved/aim hook claude"}
    group.append(chained)
    briefed = (agent.folder / "CLAUDE.md").read_text()
    plant(agent, {".claude/settings.local.json": json.dumps(settings), "CLAUDE.md": f"Above\n{briefed}Below\n"})
    agent.aim("setup", "claude")
    renewed = handlers(agent, "claude")[0][1]
    assert (renewed["timeout"], renewed["command"] + " && echo done") == (30, chained["command"])
    agent.aim("setup", "claude", "--remove")
    assert handlers(agent, "claude") == [("SessionStart", chained)]
    assert (agent.folder / "CLAUDE.md").read_text() == "Above\nBelow\n"


def test_a_file_that_was_there_empty_is_not_deleted(agent):
    plant(agent, {"AGENTS.md": "", ".codex/config.toml": ""})
    original = tree(agent)
    agent.aim("setup", "codex", "--briefing")
    agent.aim("setup", "codex", "--remove")
    assert tree(agent) == original


def test_a_briefing_that_two_hosts_read_stays_until_both_are_removed(agent):
    agent.aim("setup", "codex", "--briefing")
    agent.aim("setup", "cursor", "--briefing")
    agent.aim("setup", "codex", "--remove")
    assert (agent.folder / "AGENTS.md").read_text().count(BRIEFING) == 1
    agent.aim("setup", "cursor", "--remove")
    assert not (agent.folder / "AGENTS.md").exists()


@pytest.mark.parametrize(
    ("host", "name", "text", "cause"),
    [
        ("claude", ".mcp.json", '{\n"a": 1\n"b": 2}', "line 3"),
        ("claude", ".mcp.json", '{"mcpServers": {"chalkboard": {"command": "x"}}}', "another MCP server"),
        ("claude", ".claude/settings.local.json", '{"env": {"AIM_TEAM": "other"}}', "sets AIM_TEAM to other"),
        ("gemini", ".gemini/settings.json", "[]", "not an object"),
        ("gemini", ".gemini/settings.json", '{"hooks": ["a"]}', '"hooks" is not an object'),
        ("cursor", ".cursor/hooks.json", '{"hooks": {"stop": "a"}}', '"hooks.stop" is not a list'),
        ("cursor", ".cursor/hooks.json", " " * 2**20 + "{}", "1 MiB"),
        ("opencode", ".opencode/plugins/chalkboard.js", "export {}", "not the plugin"),
        ("antigravity", ".agents/hooks.json", '{"chalkboard": []}', "not an object"),
        ("codex", ".codex/config.toml", "model = ", "line 1"),
        ("codex", ".codex/config.toml", "mcp_servers = 1", "not a table"),
    ],
    ids=range(11),
)
def test_settings_that_cannot_be_merged_are_named_and_nothing_is_written(agent, host, name, text, cause):
    plant(agent, {name: text})
    original = tree(agent)
    refusal = agent.aim("setup", host, "--as", "backend", status=1).err
    assert cause in refusal
    assert Path(name).name in refusal
    assert tree(agent) == original


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes differ on Windows")
def test_a_linked_private_settings_file_stays_linked_and_private(agent, tmp_path):
    real = tmp_path / "dotfile.json"
    real.write_text('{"a": 1}')
    real.chmod(0o600)
    (agent.folder / ".mcp.json").symlink_to(real)
    agent.aim("setup", "claude")
    assert "chalkboard" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o600


def test_setup_outside_a_workspace_says_to_join_first(agent, tmp_path):
    assert "init --team" in agent.aim("setup", "claude", cwd=tmp_path, status=1).err
