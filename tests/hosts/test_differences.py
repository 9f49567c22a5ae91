"""What each host needs that the others do not. Those that can be installed are also run: tests/real_hosts."""

import json
import tomllib
from pathlib import Path
from unittest import mock

import pytest

from aim_cli.hosts import quick
from aim_cli.hosts.catalog import HOSTS
from aim_cli.hosts.news import News
from chalkboard.mail import briefing
from tests.hosts.mcp_client import in_process
from tests.hosts.session import EVENTS, Session
from tests.support.world import wait_until

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("host", EVENTS)
def test_an_agent_about_to_stop_hears_once_of_unread_urgent_mail(backend, frontend, host):
    session = Session(backend, host)
    ordinary, first = frontend.send("backend"), frontend.send("backend", "[URGENT] One")
    assert first in session.hear("tool")
    reminder = session.hear("stop")
    assert first in reminder and ordinary not in reminder
    second = frontend.send("backend", "[URGENT] Two")
    assert f"1 urgent message: {second}" in session.hear("stop", stop_hook_active=True)
    assert session.hear("stop") == session.hear("tool") == ""


@pytest.mark.parametrize("variable", ["COPILOT_CLI", "CLAUDE_PROJECT_DIR"])
def test_a_host_that_borrows_claude_s_hooks_is_not_kept_waiting(backend, variable):
    backend.env[variable] = str(backend.folder)
    assert Session(backend, options=["--wait"]).answer("stop") == {}


def test_cursor_always_gets_json_that_leaves_approval_to_it(backend):
    assert Session(backend, "cursor").run("edit", tool_name="Write").out == "{}\n"
    assert backend.run("hook", "cursor", stdin=b"junk").out == "{}\n"


def test_antigravity_is_answered_in_its_own_shape_and_with_silence_otherwise(backend, frontend, capsys):
    def answer(event, **more):
        fields = {"conversationId": "one", "workspacePaths": [str(backend.folder)], **more}
        with backend.active(cwd=frontend.folder):
            quick.answer(quick.HostEvent(["antigravity", event], fields))
        return json.loads(capsys.readouterr().out or "null")

    assert "address is backend" in answer("PreInvocation", invocationNum=0)["injectSteps"][0]["ephemeralMessage"]
    assert answer("PreInvocation", invocationNum=0) is None
    write = {"name": "write_to_file", "args": {"TargetFile": str(backend.folder / "a.py")}}
    assert answer("PreToolUse", toolCall=write) is None
    event = quick.HostEvent(["antigravity", "PreToolUse"], {"toolCall": write})
    assert (event.moment, event.fields["tool_input"]["file_path"]) == ("edit", write["args"]["TargetFile"])
    frontend.send("backend", "[URGENT] Now")
    assert answer("Stop") == {"decision": "continue", "reason": mock.ANY}


@pytest.mark.parametrize("host", EVENTS)
def test_any_tool_can_be_denied(backend, host):
    assert all(hook.matcher == "" for hook in HOSTS[host].hooks if quick.MOMENTS[hook.event] == "call")
    with mock.patch.object(News, "tell", return_value="Not now"):
        answer = Session(backend, host).answer("edit", tool_name="Bash")
    assert '"deny"' in json.dumps(answer) and "Not now" in json.dumps(answer)


def test_the_briefing_does_not_switch_the_project_s_own_rules_off(backend, frontend):
    backend.aim("setup", "claude", "--briefing")
    assert "\n@AGENTS.md\n" in (backend.folder / "CLAUDE.md").read_text()
    (backend.folder / "AGENTS.md").write_text("Rules\n")
    backend.aim("setup", "claude")
    assert not (backend.folder / "CLAUDE.md").exists()
    assert briefing.BRIEFING in (backend.folder / ".claude" / "rules" / "chalkboard.md").read_text()
    (frontend.folder / "CLAUDE.md").write_text("Rules\n")
    frontend.aim("setup", "opencode", "--briefing")
    assert not (frontend.folder / "AGENTS.md").exists()


@pytest.mark.anyio
async def test_codex_can_use_the_tools_with_nobody_at_it(backend):
    backend.aim("setup", "codex", "--unattended")
    server = tomllib.loads((backend.folder / ".codex" / "config.toml").read_text())["mcp_servers"]["chalkboard"]
    assert (server["required"], server["default_tools_approval_mode"]) == (True, "approve")
    async with in_process(backend) as client:
        assert [tool.name for tool in (await client.list_tools()).tools if not tool.annotations] == ["withdraw"]


def test_gemini_is_steered_off_its_shell_and_a_hook_delivers_what_was_queued_there(world, backend, frontend):
    assert "runs no Git hooks" in backend.aim("setup", "gemini").err
    session = Session(backend, "gemini")
    assert "MCP tools" in session.hear("start")
    with world.offline():
        assert backend.json("mail", "send", "frontend", "Hello", status=None)["status"] == "queued"
    backend.env["AIM_NO_BACKGROUND"] = ""
    session.hear("tool")
    wait_until(lambda: world.mail("inbox/frontend"))


def test_the_plugin_carries_today_s_skill_and_hooks():
    assert (ROOT / "skills" / "chalkboard" / "SKILL.md").read_text("utf-8") == briefing.as_skill("aim")
    events = json.loads((ROOT / ".claude-plugin" / "plugin.json").read_bytes())["hooks"]
    assert sorted(event for event in events for _ in events[event]) == sorted(h.event for h in HOSTS["claude"].hooks)
