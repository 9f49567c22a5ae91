"""What a paused agent's host is told."""

import json
from pathlib import Path

from aim_cli.hosts import quick
from aim_cli.hosts.catalog import HOSTS
from aim_daemon import starter
from chalkboard.base import files
from chalkboard.delivery.doorbell import calls
from chalkboard.tasks.waiting import Vigil
from tests.hosts.session import Session
from tests.support.world import Agent, git


def test_an_agent_that_owes_a_receipt_is_stopped_and_may_stop(backend, frontend):
    session = Session(backend)
    frontend.send("backend", "[URGENT] Review", "--ack")
    backend.check()
    frontend.send("backend", "[URGENT] More")
    frontend.json("task", "add", "Work")
    assert session.hear("edit", tool_name="Write") == ""
    frontend.json("pause", "--reason", "STOP")
    assert session.hear("tool").endswith("\n> STOP") and session.hear("tool") == ""
    for tool in ("Write", "Write", "Read", "Bash"):
        assert "PAUSED" in session.hear("edit", tool_name=tool, agent_id="helper")
    assert session.answer("stop") == {} and starter.work_for(backend.session()) == {}
    assert frontend.json("status")["pauses"][0]["seen"] == ["backend"]
    frontend.json("pause", "--undo")
    assert session.hear("edit", tool_name="Write") == "" and "is lifted" in session.hear("tool")
    assert "owes 1 receipt" in session.hear("stop") and starter.work_for(backend.session())


def test_every_host_is_told_to_deny_every_call(backend, frontend, capsys):
    frontend.json("pause", "backend", "--reason", "Stop")
    for host in [*HOSTS] * 2:
        fields = {"session_id": "one", "cwd": str(backend.folder), "tool_name": "Read"}
        with backend.active():
            quick.answer(quick.HostEvent([host, "PreToolUse"], fields))
        said = json.dumps(json.loads(capsys.readouterr().out))
        assert "PAUSED" in said and (host == "opencode" or '"deny"' in said), host


def test_a_call_is_denied_while_a_parallel_hook_holds_the_session_s_memory(backend, frontend):
    session = Session(backend)
    session.hear("start")
    frontend.json("pause", "backend", "--reason", "Stop")
    with backend.active(), files.locked(Path(session.event("edit").file("lock"))):
        assert "PAUSED" in session.hear("edit", tool_name="Write")


def test_only_writing_reading_and_waiting_get_through(backend, frontend):
    frontend.json("pause", "backend", "--reason", "Stop")
    session = Session(backend)

    def passes(command, tool="Bash"):
        return not session.hear("edit", tool_name=tool, tool_input={"command": command})

    assert passes("aim mail send human 'Why; $me?' \"It's stuck\"") and passes("aim wait --as backend")
    assert passes("aim mail check 2>&1") and passes("", "mcp__chalkboard__send")
    assert not passes("aim wait", "mcp__other__send") and not passes("", "mcp__chalkboard__reserve")
    for command in (
        "aim wait; touch a",
        "aim wait\ntouch a",
        "aim wait && touch a",
        "aim mail check > a",
        'aim mail send human "$(touch a)"',
        "aim mail send human #'\ntouch a\n'",
        "aim mail send frontend Hi --as=docs",
        "AIM_TEAM=docs aim wait",
        "./aim wait",
        "aim reserve a -- touch a",
        "aim wait '",
        "",
    ):
        assert not passes(command), command


def test_a_paused_agent_s_wait_ends_with_the_pause_and_not_for_work(backend, frontend):
    frontend.json("pause", "backend", "--reason", "Stop")
    frontend.send("backend")
    frontend.json("task", "add", "Work")
    assert "PAUSED" in backend.json("wait", "--timeout", "0", status=75)["reason"]
    with backend.active():
        vigil = Vigil(backend.session(), 60)
        assert vigil.look() is None
        frontend.json("pause", "backend", "--undo")
        assert vigil.look().is_unpaused


def test_a_pause_and_its_end_ring_for_all_whom_it_covers_despite_the_budget(world, backend, frontend, monkeypatch):
    rung = []
    monkeypatch.setattr(calls, "ring", lambda server, hub, commits: rung.append(calls.concerned(hub, commits)))
    backend.json("hub", "policy", "push_budget", "0.1")
    (daemons := backend.session().hub.folder / "daemons").mkdir()
    with files.locked(daemons / "backend.lock"):
        assert backend.json("mail", "send", "human", "Slow")["status"] == "queued"
        for words in (["--reason", "Stop"], ["--undo"]):
            backend.json("pause", *words, env={"AIM_DOORBELL": "nats://127.0.0.1:1"})
    assert rung == [{"backend", "frontend", "human"}, {"backend", "frontend"}]


def test_a_pause_on_an_added_hub_binds_only_there(world, backend, frontend):
    git(world.root, "init", "-q", "--bare", "--template=", "-b", "main", other := world.root / "oss.git")
    (folder := world.root / "maintainer").mkdir()
    maintainer, session = Agent(world, "maintainer", "far", folder), Session(backend)
    maintainer.aim("init", "--team", "maintainer", "--hub", other)
    backend.json("hub", "add", "oss", other)
    maintainer.json("pause", "backend", "--reason", "Stop")
    frontend.send("backend", "[URGENT] Work")
    assert backend.json("status")["pauses"][0]["hub"] == "oss"
    assert session.hear("edit", tool_name="Write") == "" and starter.work_for(backend.session())
    assert backend.json("--hub", "oss", "mail", "send", "maintainer", "Hi", status=1)["error"]["code"] == "paused"
    backend.send("frontend", "On it")
