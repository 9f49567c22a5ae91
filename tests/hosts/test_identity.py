import json
import shlex
import time
from unittest import mock

import pytest

from aim_cli.hosts import quick
from chalkboard.roster import session_names
from chalkboard.rules import directory
from chalkboard.session import bindings, discover
from tests.hosts.mcp_client import call, over_stdio
from tests.hosts.session import Session
from tests.support.world import Agent, git, here

CLAUDE, CODEX = "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"


@pytest.fixture
def lead(world):
    agent = world.agent("lead", repository=True)
    git(agent.folder, "commit", "-q", "--allow-empty", "-m", "First")
    return agent


@pytest.fixture
def w1(world, lead):
    agent = Agent(world, "w1", "default", world.root / "w1")
    git(lead.folder, "worktree", "add", "-q", agent.folder)
    agent.aim("init", "--team", "w1", "--hub", world.url)
    return agent


def in_shell(agent, **variables):
    with agent.active(env=variables):
        return discover(here()).address


def told(agent, host, name, options=(), **variables):
    with mock.patch.dict(agent.env, variables):
        return Session(agent, host, name, options).hear("start").partition("address is ")[2].partition(". ")[0]


@pytest.mark.parametrize(("host", "variable"), [("claude", CLAUDE), ("codex", CODEX)])
def test_a_host_s_identity_reaches_its_shell_and_not_a_worktree(lead, w1, host, variable):
    lead.aim("setup", host, "--as", "boss")
    assert "boss" not in "".join(path.read_text() for path in lead.folder.glob(".c*/*.*"))
    assert (told(lead, host, "a"), told(w1, host, "b")) == ("boss", "w1")
    assert (in_shell(lead, **{variable: "a"}), in_shell(w1, **{variable: "b"})) == ("boss", "w1")


def test_an_identity_in_the_main_checkout_s_old_hooks_is_passed_over_and_then_taken_out(lead, w1):
    path, handler = lead.folder / ".claude" / "settings.local.json", {"command": "/old/aim hook claude --as boss"}
    path.parent.mkdir()
    path.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}, "env": {"AIM_TEAM": "boss"}}))
    assert told(w1, "claude", "a", ["--as", "boss"], AIM_TEAM="boss") == "w1"
    assert told(lead, "claude", "b", ["--as", "boss"], AIM_TEAM="boss") == "boss"
    w1.aim("setup", "claude")
    assert "boss" not in path.read_text()
    assert told(lead, "claude", "c") == "boss"


def test_codex_in_a_worktree_gets_hooks_in_the_main_checkout_for_as_long_as_it_needs_them(lead, w1):
    path = lead.folder / ".codex" / "hooks.json"
    w1.aim("setup", "codex", "--no-mcp")
    assert shlex.split(json.loads(path.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"])[-2:] == [
        "hook",
        "codex",
    ]
    for agent in (lead, w1):
        assert git(agent.folder, "status", "--porcelain", "--", ".", ":!core") == ""
    assert "stay until" in lead.aim("setup", "codex", "--remove").err
    moved = path.rename(path.with_suffix(".away"))
    assert "reads hooks only from" in w1.aim("doctor", status=1).out
    moved.rename(path)
    w1.aim("setup", "codex", "--remove")
    assert not path.parent.exists()


def test_a_hook_follows_the_project_and_only_its_own_host_s_word_for_it(backend, frontend):
    backend.env["CLAUDE_PROJECT_DIR"] = str(backend.folder)
    elsewhere = {"cwd": str(frontend.folder)}
    assert "address is backend" in Session(backend).hear("start", **elsewhere)
    assert "address is backend" in Session(backend, "cursor").hear("start", **elsewhere)
    assert "address is frontend" in Session(backend, "codex").hear("start", **elsewhere)


@pytest.mark.parametrize(("outer", "inner"), [(CLAUDE, CODEX), (CODEX, CLAUDE)])
def test_a_child_s_binding_is_its_own(backend, frontend, outer, inner):
    parent, child = {outer: "outer"}, {outer: "outer", inner: "inner"}
    assert "cannot be told" in backend.aim("roster", "bind", "frontend", env=child, status=1).err
    backend.aim("roster", "bind", "frontend", env=parent)
    assert in_shell(backend, **child) == "backend"
    backend.aim("roster", "bind", "backend", env=child)
    assert (in_shell(backend, **parent), in_shell(backend, **child)) == ("frontend", "backend")


def test_a_child_gets_neither_its_parent_s_folder_identity_nor_its_variable(backend, frontend):
    assert told(backend, "claude", "outer", AIM_TEAM="backend") == "backend"
    name = told(backend, "codex", "inner", **{CLAUDE: "outer"})
    assert name.startswith("backend#")
    assert in_shell(backend, **{CLAUDE: "outer", CODEX: "inner"}) == name
    assert told(frontend, "codex", "other", AIM_TEAM="backend", **{CLAUDE: "outer"}) == "frontend"


@pytest.mark.slow
@pytest.mark.anyio
async def test_each_session_has_a_lasting_name_in_its_shell_and_its_tools(backend, frontend):
    backend.aim("setup", "claude", "--per-session")
    one, two = (told(backend, "claude", name) for name in "ab")
    assert len({one, two, "backend"}) == 3
    assert in_shell(backend, **{CLAUDE: "a"}) == one
    message = frontend.send(two)
    assert (Session(backend, name="a").hear("prompt"), message in Session(backend, name="b").hear("prompt")) == (
        "",
        True,
    )
    with mock.patch.dict(backend.env, {CLAUDE: "b"}):
        async with over_stdio(backend, "--host", "claude") as client:
            assert (await call(client, "inbox"))["team"] == two
    backend.aim("setup", "claude", "--no-per-session")
    assert told(backend, "claude", "c") == "backend"
    assert "worktree" in backend.aim("setup", "cursor", "--per-session", status=1).err


@pytest.mark.slow
def test_a_name_is_retired_only_when_it_is_long_gone_and_holds_nothing(lead):
    lead.aim("setup", "claude", "--per-session")
    gone, holding, alive = (told(lead, "claude", name) for name in "abc")
    lead.aim("reserve", "a.py", "--as", holding)
    for name in "ab":
        with lead.active():
            quick.answer(quick.HostEvent(["claude"], {"hook_event_name": "SessionEnd", "session_id": name}))

    def active(seconds):
        with lead.active(), mock.patch.object(session_names, "GONE_SECONDS", seconds):
            session_names.retire_gone(session := lead.session())
            return set(directory.active(session.index)) & {gone, holding, alive}

    assert active(3600) == {gone, holding, alive}
    time.sleep(0.01)
    assert active(0) == {holding, alive}
    with lead.active():
        assert {each.address for each in bindings.every(here(), lead.session().hub.location)} == {holding, alive}
