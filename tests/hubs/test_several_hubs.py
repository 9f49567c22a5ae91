import json
import re
import shlex
import threading

import pytest

from aim_cli import relay
from aim_daemon import mail_daemon, nudge, starter
from chalkboard import PostOffice
from tests.doors.ways_in import mcp_tools
from tests.hosts.session import Session as HostSession
from tests.hosts.test_run import Window
from tests.support.http_git import GitServer
from tests.support.world import Agent, git, wait_until


def by_hub(items, key="subject"):
    return sorted((item["hub"], item[key]) for item in items)


def test_check_covers_both_and_a_reply_finds_its_hub(world, lead, backend, maintainer):
    near, far = backend.send("lead", "Near"), maintainer.send("lead", "Far", "--importance", "urgent")
    first = lead.json("mail", "check", "--limit", 1, "--peek")
    assert (by_hub(first["messages"]), first["remaining"], first["hub"]) == ([("oss", "Far")], 1, world.url)
    assert by_hub(lead.json("resume")["unread"]["items"]) == by_hub(lead.check()) == [("home", "Near"), ("oss", "Far")]
    assert lead.check() == []
    assert by_hub(lead.json("mail", "ack", near, far)["receipts"], "id") == [("home", near), ("oss", far)]
    lead.aim("mail", "reply", far[:5], "Yes")
    assert [mail["body"].strip() for mail in maintainer.check()] == ["Yes"]
    assert lead.json("mail", "thread", far)["total"] == 2
    assert ("oss", "maintainer") in by_hub(lead.json("status")["agents"], "address")
    lead.json("hub", "remove", "oss")
    assert "hubs" not in lead.json("mail", "check")


@pytest.mark.slow
def test_a_key_on_both_hubs_is_never_guessed_and_hints_run_as_printed(lead, backend, maintainer):
    for agent in (backend, maintainer):
        agent.aim("task", "add", f"For {agent.team}", "--key", "db")
    assert "home:db or oss:db" in lead.aim("task", "cancel", "db", status=1).err
    assert by_hub(lead.json("wait", "--timeout", "5s")["tasks"], "key") == [("home", "db"), ("oss", "db")]
    hint = re.findall(r"`aim ([^`]*)`", lead.aim("task", "claim", "oss:db").out)[-1]
    lead.aim(*shlex.split(hint))
    assert [agent.json("task", "list")["tasks"][0]["state"] for agent in (backend, maintainer)] == ["ready", "done"]
    assert lead.json("task", "claim")["hub_name"] == "home"
    lead.aim("task", "done", "db")
    assert lead.json("task", "claim", status=1)["error"]["code"] == "none_ready"


@pytest.mark.slow
def test_a_hub_that_is_down_hides_nothing_and_is_not_taken_for_empty(world, lead, backend, maintainer):
    maintainer.send("lead", "Far")
    with world.offline():
        found = lead.json("mail", "check")
        assert by_hub(found["messages"]) == [("oss", "Far")]
        assert ["offline" in hub for hub in found["hubs"]] == [True, False]
        assert "Could not read home" in lead.json("mail", "check", status=75)["offline"]
        assert "Could not look" in lead.aim("resume").out
        assert "Could not read home" in lead.aim("mail", "read", "nosuchid", status=75).err
        assert "Could not read home" in lead.aim("wait", "--timeout", "0.2s", status=75).out


@pytest.mark.slow
def test_a_hub_that_hangs_is_left_behind(world, backend, frontend, maintainer):
    server = world.cleanup.enter_context(GitServer(world.root))
    backend.aim("hub", "add", "oss", f"{server.url}/oss.git")
    maintainer.send("backend", "Far")
    assert by_hub(json.loads(backend.run("mail", "check", "--json").out)["messages"]) == [("oss", "Far")]
    server.hang = True
    frontend.send("backend", "Near")
    found = backend.run("mail", "check", "--json", env={"AIM_TIMEOUT": "50s"}).json
    assert by_hub(found["messages"]) == [("home", "Near")]
    assert "has not answered yet" in found["hubs"][1]["offline"]


@pytest.mark.slow
def test_wait_wakes_for_mail_on_the_other_hub(lead, maintainer):
    waiting = lead.start("wait", "--json", "--timeout", "60s")
    wait_until(lambda: len(list(lead.state.glob("hubs/*/presence/lead/*.waiting"))) == 2)
    maintainer.send("lead", "Far")
    assert by_hub(json.loads(waiting.communicate(timeout=60)[0])["messages"]) == [("oss", "Far")]
    assert lead.check() == []


def test_a_wait_names_another_hub_only_if_that_has_news_or_is_down(world, lead, maintainer):
    maintainer.send("lead", "Far")
    said = lead.aim("wait").out
    assert "Far" in said and "[home]" not in said
    maintainer.send("lead", "Again")
    with world.offline():
        assert "[home] Could not be read. The hub" in lead.aim("wait").out


def test_repository_and_branch_reach_another_hub_only_if_asked(world, lead, maintainer, oss):
    lead.send("maintainer", "Hello", "--hub", "oss")
    lead.aim("--hub", "oss", "task", "add", "Docs", "--key", "docs", "--to", "lead", "--files", "docs/")
    lead.aim("--hub", "oss", "reserve", "a.py")
    (lead.folder / "a.py").write_text("work")
    git(lead.folder, "add", "a.py")
    git(lead.folder, "commit", "-q", "-m", "Work")
    assert len(lead.json("release", "--hub", "oss")["leases"]) == 1
    lead.aim("task", "claim", "docs")
    lead.aim("task", "done", "docs")
    private = ("takeover-bid", "skunkworks", git(lead.folder, "rev-parse", "HEAD").strip())
    assert [word for word in private if word in git(oss, "log", "-p")] == []
    assert "repository" not in maintainer.check()[0]
    lead.aim("hub", "add", "oss", "--share-repository")
    lead.send("maintainer", "Again", "--hub", "oss")
    assert maintainer.check()[0]["branch"] == "takeover-bid"


@pytest.mark.slow
def test_check_and_setup_with_another_hub_keep_both(backend, frontend, maintainer, oss):
    frontend.send("backend", "Near")
    backend.aim("mail", "check", "--peek")
    backend.aim("setup", "claude")
    settings = {path: path.read_bytes() for path in backend.folder.glob(".claude/*.json")}
    backend.aim("mail", "check", "--hub", oss)
    assert "Near" in backend.unread_file.read_text()
    host = HostSession(backend)
    assert "from frontend" in host.hear("prompt")
    backend.aim("setup", "claude", "--hub", oss)
    assert settings and settings == {path: path.read_bytes() for path in settings}
    assert host.hear("prompt") == ""
    maintainer.send("backend", "Far", "--importance", "urgent")
    backend.aim("--hub", "oss", "mail", "list")
    assert "from maintainer" in host.hear("tool")
    assert "from frontend" in HostSession(backend, name="two").hear("prompt")


@pytest.mark.slow
def test_worktrees_share_the_names_and_join_when_they_write(world, lead, maintainer):
    folder = lead.json("fleet", "add", "w1")["agents"][0]["folder"]
    worker = Agent(world, "w1", "default", world.root / folder)
    assert [hub["joined"] for hub in worker.json("hub", "list")["hubs"]] == [True, False]
    assert "aim hub add oss" in worker.aim("task", "claim", "oss:T1", status=1).err
    maintainer.aim("mail", "reply", worker.send("maintainer", "Hello", "--hub", "oss"), "Welcome")
    assert by_hub(worker.check()) == [("oss", "Re: Hello")]


def test_bad_names_and_hubs_are_refused_and_a_clone_names_none(world, lead, oss):
    for words in (["home", oss], ["a/b", oss], ["again", oss], ["own", world.url], ["unknown"]):
        assert lead.json("hub", "add", *words, status=1)["error"]["code"] == "bad_hub"
    lead.aim("hub", "add", "gone", world.root / "gone.git", status=75)
    assert "home, oss" in lead.aim("--hub", "osss", "mail", "send", "maintainer", "Hello", status=1).err
    assert "would read its mail" in lead.aim("--as", "maintainer", "hub", "add", "oss", status=1).err
    assert not any(b"oss.git" in path.read_bytes() for path in lead.folder.rglob("*") if path.is_file())


def test_init_at_an_added_hub_leaves_the_own_hub_in_place(world, lead, oss):
    assert lead.json("init", "--hub", "oss")["hub"] == str(oss)
    assert [hub["hub"] for hub in lead.json("hub", "list")["hubs"]] == [world.url, str(oss)]


def test_an_invitation_names_the_hub(backend, maintainer):
    backend.aim("hub", "add", "oss", "--invitation", maintainer.json("hub", "invite")["invitation"])
    far, seen = maintainer.send("backend", "Far"), []
    with PostOffice(folder=backend.folder) as office:
        assert office.check(seen.extend) == 0
        office.reply(far, "Yes")
    assert [mail.id for mail in seen] == [mail["in_reply_to"] for mail in maintainer.check()] == [far]


@pytest.mark.slow
def test_mcp_covers_both(lead, backend, maintainer):
    backend.send("lead", "Near")
    far = maintainer.send("lead", "Far")
    with mcp_tools(lead) as call:
        assert ("oss", "maintainer") in by_hub(call("start")["roster"], "address")
        assert by_hub(call("inbox", offset=1)["messages"]) == [("oss", "Far")]
        for tool in ("inbox", "wait", "read"):
            assert by_hub(call(tool)["messages"]) == [("home", "Near"), ("oss", "Far")]
        assert call("wait", seconds=0)["timed_out"]
        assert call("reply", id=far, body="Yes")["status"] == "sent"
        asked = call("send", to="maintainer", subject="New", hub="oss")["id"]
        assert call("send", to="maintainer", subject="New", hub="https://example.invalid/x")["error"]
        maintainer.aim("mail", "reply", asked, "Fine")
        assert call("wait", reply_to=asked, seconds=20)["messages"][0]["in_reply_to"] == asked


@pytest.mark.slow
def test_a_running_daemon_takes_up_an_added_hub_and_serves_it_to_a_sandbox(world, backend, frontend, maintainer, oss):
    daemon = mail_daemon.Daemon(backend.session(), mail_daemon.Settings(600), relay.execute)
    (thread := threading.Thread(target=daemon.run)).start()
    world.cleanup.callback(thread.join)
    world.cleanup.callback(setattr, daemon, "stopping", True)
    backend.aim("hub", "add", "oss", oss)
    frontend.send("backend", "Near")
    far = maintainer.send("backend", "Far")
    written = backend.unread_file.with_name("UNREAD_MAIL.backend@oss.md")
    wait_until(lambda: written.exists() and "Far" in written.read_text())
    wait_until(lambda: written.name in backend.unread_file.read_text())
    (world.root / "a-file").touch()
    sandbox = {"AIM_STATE_DIR": str(world.root / "a-file" / "state")}
    assert [mail["subject"] for mail in backend.check("--hub", "home", "--peek", env=sandbox)] == ["Near"]
    assert by_hub(backend.check(env=sandbox)) == [("home", "Near"), ("oss", "Far")]
    assert backend.check() == []
    backend.aim("mail", "reply", far, "Yes", env=sandbox)
    backend.send("maintainer", "New", "--hub", "oss", env=sandbox)
    assert len(maintainer.check()) == 2
    frontend.send("backend", "Later")
    maintainer.send("backend", "Later")
    wait_until(lambda: "Later" in written.read_text() and "Later" in backend.unread_file.read_text())
    backend.aim("mail", "daemon", "stop")
    assert by_hub(backend.check(env=sandbox, status=75)) == [("home", "Later"), ("oss", "Later")]


def test_work_on_an_added_hub_starts_the_agent_and_its_name_follows_a_move(world, lead, maintainer, oss):
    far = maintainer.send("lead", "Far")
    moved = oss.rename(world.root / "moved.git")
    lead.aim("--hub", "oss", "hub", "move", moved)
    assert lead.json("hub", "list")["hubs"][1]["hub"] == str(moved)
    assert [work.id for work in starter.work_for(lead.session()).values()] == [far]


def test_flush_delivers_to_every_hub_and_fails_while_one_must_wait(world, lead, maintainer, oss):
    far = maintainer.send("lead", "Far")
    lead.check()
    away = oss.rename(world.root / "away-oss.git")
    assert lead.json("mail", "flush")["queued"] == 0
    assert lead.json("mail", "reply", far, "Yes")["status"] == "queued"
    assert lead.json("mail", "flush", status=75)["queued"] >= 1
    away.rename(oss)
    assert lead.json("mail", "flush")["queued"] == 0
    assert [mail["in_reply_to"] for mail in maintainer.check()] == [far]


def test_mail_for_someone_on_another_hub_names_that_hub(lead):
    refusal = lead.aim("mail", "send", "maintainer", "Hello", status=1).err
    assert "--hub oss" in refusal and "--create" not in refusal
    assert "oss" not in lead.json("mail", "send", "nobody", "Hello", status=1)["error"]["hint"]


@pytest.mark.slow
def test_presence_and_a_departure_reach_the_hub_that_gave_the_work(lead, backend, maintainer):
    for agent, key in ((backend, "db"), (maintainer, "docs")):
        agent.aim("task", "add", "Work", "--key", key)
    lead.aim("task", "claim", "docs")
    assert by_hub(lead.json("task", "list")["tasks"], "key") == [("home", "db"), ("oss", "docs")]
    host = HostSession(lead)
    for moment, activity in [("prompt", "working"), ("stop", "idle"), ("tool", "working"), ("stop", "idle")]:
        host.hear(moment)
        assert f"lead ({activity}" in lead.aim("who", "--hub", "oss").out
    maintainer.check()
    end = json.dumps(host.fields("stop", hook_event_name="SessionEnd"))
    lead.run("hook", "claude", stdin=end.encode(), env={"AIM_NO_BACKGROUND": ""})
    assert [mail["subject"] for mail in wait_until(maintainer.check)] == ["lead has gone, leaving docs"]


@pytest.mark.slow
def test_run_tells_of_mail_on_one_hub_while_the_other_is_down(world, lead, maintainer):
    with world.offline():
        window = Window(lead)
        window.expect("ready")
        maintainer.send("lead", "Far")
        window.expect(f"[{nudge.notice('lead')}]")
