"""The hooks and MCP entries that a release installed run today's code, as they stand."""

import json
import os
import shlex
import subprocess
import tomllib

import pytest

from tests.hosts.mcp_client import call, over_stdio
from tests.support.release import join
from tests.support.world import git

HOOK_FILES = {
    "claude": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}
MCP_FILES = [".mcp.json", ".codex/config.toml", ".gemini/settings.json", ".cursor/mcp.json"]
BEFORE_EDITS = ("PreToolUse", "BeforeTool", "preToolUse")
STOPS = ("Stop", "AfterAgent", "stop")
# At these the host would not pass an answer on.
SILENT = ("PreCompress", "preCompact", "beforeSubmitPrompt")


@pytest.fixture
def backend(world, release):
    """With a file that someone else has reserved."""
    release(join(world, release, "frontend", "other", repository=True)).aim("reserve", "theirs.py")
    return join(world, release, "backend", repository=True)


def installed_hooks(agent, host):
    for event, groups in json.loads((agent.folder / HOOK_FILES[host]).read_text())["hooks"].items():
        for hook in (hook for group in groups for hook in group.get("hooks", [group])):
            yield event, shlex.split(hook["command"].removeprefix("& "))


def event_for(agent, host, event, session):
    folder, file = str(agent.folder), str(agent.folder / "theirs.py")
    fields = {"session_id": session, "cwd": folder}
    if host == "cursor":
        fields = {"conversation_id": session, "workspace_roots": [folder], "cursor_version": "2.4"}
    edit = {"tool_name": "write_file" if host == "gemini" else "Write", "tool_input": {"file_path": file}}
    if host == "codex":
        patch = "*** Begin Patch\n*** Add File: theirs.py\n+x\n*** End Patch\n"
        edit = {"tool_name": "apply_patch", "tool_input": {"command": patch}}
    return json.dumps(fields | {"hook_event_name": event} | (edit if event in BEFORE_EDITS else {})).encode()


@pytest.mark.parametrize("host", HOOK_FILES)
def test_host_hooks_announce_mail_and_warn_of_leases(release, backend, host):
    release(backend).aim("setup", host, "--as", "backend", "--briefing")
    owed = release(backend).send("backend", "Question", "--as", "frontend")
    release(backend).aim("mail", "read", owed)
    sent = release(backend).send("backend", "News", "--as", "frontend", "--importance", "urgent")
    hooks = list(installed_hooks(backend, host))
    assert len(hooks) >= 5
    for number, (event, words) in enumerate(hooks):
        waits, given = "--wait" in words, event_for(backend, host, event, f"session-{number}")
        result = backend.run(program=words, stdin=given, status=2 if waits else 0)
        if waits:
            assert sent in result.err
        elif event in BEFORE_EDITS:
            assert '"deny"' in result.out and "frontend" in result.out
        elif event in STOPS:
            assert owed in result.out
        else:
            assert (sent in result.out, result.err) == (event not in SILENT, ""), (event, result)

    backend.aim("setup", host, "--remove")
    assert {path.name for path in backend.folder.iterdir()} <= {".git", "core", "continuity"}


@pytest.mark.anyio
async def test_mcp_entries_start_a_server(world, release):
    backend, lines = join(world, release, "backend", repository=True), set()
    for host in HOOK_FILES:
        release(backend).aim("setup", host)
    for name in MCP_FILES:
        settings = (tomllib if name.endswith(".toml") else json).loads((backend.folder / name).read_text())
        (entry,) = (settings.get("mcpServers") or settings["mcp_servers"]).values()
        words = [entry["command"], *entry["args"]]
        lines.add(tuple(word.replace("${workspaceFolder}", str(backend.folder)) for word in words))
    sent = release(backend).send("backend")
    for words in lines:
        at = words.index("mcp")
        async with over_stdio(backend, *words[at + 1 :], program=words[:at]) as client:
            assert [mail["id"] for mail in (await call(client, "inbox"))["messages"]] == [sent]


def test_git_hooks_stop_only_reserved_files(world, release, backend):
    def passes(*arguments):
        command = ["git", "-c", "user.name=tester", "-c", "user.email=tester@example.invalid", *arguments]
        done = subprocess.run(command, cwd=backend.folder, env=os.environ | backend.env, capture_output=True, text=True)
        # A strict guard also blocks when it cannot run, but then it names no holder.
        assert done.returncode == 0 or "frontend" in done.stderr, done.stderr
        return done.returncode == 0

    def stage(name):
        (backend.folder / name).write_text("Text")
        git(backend.folder, "add", name)

    git(world.root, "init", "-q", "--bare", "--template=", "shop.git")
    git(backend.folder, "remote", "add", "origin", world.root / "shop.git")
    release(backend).aim("guard", "install", "--strict")
    stage("mine.py")
    assert passes("commit", "-m", "Mine") and passes("push", "origin", "main")
    stage("theirs.py")
    assert not passes("commit", "-m", "Theirs")
    assert passes("commit", "--no-verify", "-m", "Theirs") and not passes("push", "origin", "main")
    backend.aim("guard", "uninstall")
    assert passes("push", "origin", "main")
