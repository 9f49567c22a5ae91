import os
import re
import shlex
import shutil
import subprocess
import tempfile
from unittest import mock

import pytest

from chalkboard import process
from chalkboard.roster import name_generator
from chalkboard.session.workspace import discover
from tests.support.conversations import ids_of, old_letter, refusal, validate_files
from tests.support.world import AIM, git, here, wait_until


def who(agent, *arguments):
    return {member["address"]: member for member in agent.json("who", *arguments)["members"]}


def test_who_shows_cards_and_what_the_hub_has_seen(world, backend):
    coder = world.agent("coder", repository=True)
    git(coder.folder, "switch", "-qc", "export")
    coder.json(
        "roster", "card", "--description", "Exports\n## x", "--program", "codex", "--model", "m1", "--task", "CSV"
    )
    coder.send("backend")
    tip, listed = world.tip(), who(backend)
    expected = {"description": "Exports ## x", "program": "codex", "model": "m1", "task": "CSV", "branch": "export"}
    assert listed["coder"].items() >= expected.items()
    assert listed["coder"]["last_active"] and listed["coder"]["repository"] == coder.folder.name
    assert (listed["backend"]["unread"], listed["backend"]["oldest_unread"]) == (1, backend.unread()[0]["date"])
    assert "> Exports ## x | codex m1 | task: CSV" in backend.aim("who").out
    assert world.tip() == tip
    coder.aim("roster", "card", "--task", "")
    assert who(backend)["coder"].keys() & {"task", "model"} == {"model"}
    assert refusal(coder, "roster", "card", "--task", "x" * 501)["code"] == "too_large"


def test_an_alias_takes_mail_and_lets_an_old_config_act_as_the_team(world, backend):
    real = world.agent("aim-antigravity")
    misnamed = world.agent("antigravity", init=False)
    assert refusal(misnamed, "mail", "check")["code"] == "unknown_identity"
    real.json("roster", "alias", "antigravity")
    sent = backend.json("mail", "send", "Antigravity,aim-antigravity", "Hi")
    assert sent["to"] == ["aim-antigravity"] and ids_of(misnamed.check()) == [sent["id"]]
    misnamed.aim("mail", "reply", sent["id"], "Hello")
    assert [(mail["from"], mail["trust"]) for mail in backend.unread()] == [("aim-antigravity", "verified")]
    for name in ("antigravity", "aim-antigravity"):
        assert refusal(backend, "roster", "alias", name)["code"] == "name_taken"
    assert refusal(backend, "roster", "alias", "human")["code"] == "bad_address"
    real.aim("roster", "alias", "antigravity", "--remove")
    assert refusal(backend, "mail", "send", "antigravity", "Again")["code"] == "unknown_recipient"


def test_groups_and_all_reach_everyone_active_but_the_sender(world, backend, frontend):
    docs = world.agent("docs")
    assert "frontend" in refusal(backend, "roster", "group", "web", "fronted")["hint"]
    backend.json("roster", "group", "web", "frontend,backend", "docs")
    assert frontend.json("mail", "send", "web", "One")["to"] == ["backend", "docs"]
    assert frontend.json("who")["groups"] == {"web": ["frontend", "backend", "docs"]}
    for name in ("web", "docs"):
        assert refusal(frontend, "roster", "group", name, "docs")["code"] == "name_taken"
    docs.aim("retire")
    assert frontend.json("mail", "send", "web", "Two")["to"] == ["backend"]
    assert frontend.json("mail", "send", "all", "Three")["to"] == ["backend"]
    validate_files(world, "teams", "hub/card")
    backend.aim("roster", "group", "web", "--remove")
    assert refusal(frontend, "mail", "send", "web", "Four")["code"] == "unknown_recipient"


def test_retiring_refuses_mail_with_the_reason_releases_leases_and_keeps_history(world, frontend):
    leaver = world.agent("backend", "other", repository=True)
    sent = frontend.send("backend", "Before")
    leaver.aim("reserve", "src/db.py")
    assert "1 message left unread" in leaver.json("retire", "--reason", "Ask platform")["summary"]
    refused = refusal(frontend, "mail", "send", "backend", "After")
    assert refused["code"] == "retired" and "Ask platform" in refused["cause"]
    assert world.files("reservations") == []
    assert "backend" not in who(frontend) and who(frontend, "--all")["backend"]["reason"] == "Ask platform"
    assert ids_of(leaver.unread()) == [sent]
    assert "--undo" in refusal(leaver, "mail", "send", "frontend", "One more thing")["hint"]
    assert "--undo" in leaver.aim("mail", "check").out
    assert refusal(leaver, "reserve", "src/db.py")["code"] == "retired"
    leaver.aim("retire", "--undo")
    frontend.send("backend", "Welcome back")


def test_sending_to_a_long_idle_address_warns(world):
    with mock.patch.dict(os.environ, GIT_COMMITTER_DATE="2020-01-01T00:00:00Z"):
        world.commit({"inbox/gone/archive/a.md": old_letter("Read long ago"), "inbox/new/.gitkeep": ""})
    me = world.agent("backend")
    (warning,) = me.json("mail", "send", "gone,new", "Anyone?")["warnings"]
    assert re.search(r"nothing from gone for \d+ d\.", warning)
    me.check("--as", "gone")
    assert me.json("mail", "send", "gone", "There you are")["warnings"] == []


def test_each_label_has_its_own_inbox_until_it_is_archived(world, backend, frontend):
    assert refusal(frontend, "mail", "send", "backend#bot1", "Early")["code"] == "unknown_recipient"
    cure = backend.aim("--as", "backend#bot1", "mail", "check").out.split("`")[1]
    backend.aim(*cure.split()[1:])
    generated = backend.json("roster", "label", "create")["name"]
    assert re.fullmatch(r"backend#[a-z]+-[a-z]+", generated)
    sent = frontend.send("backend#bot1")
    assert backend.unread() == [] and ids_of(backend.check("--as", "backend#bot1")) == [sent]
    backend.aim("roster", "card", "--task", "Indexes", "--as", "backend#bot1")
    assert [name for name, member in who(frontend).items() if "task" in member] == ["backend#bot1"]
    refusal(frontend, "roster", "label", "archive", "backend#bot1")
    backend.json("roster", "label", "archive", "bot1")
    listed = backend.json("roster", "label", "list")["members"]
    assert {member["address"]: member.get("retired") for member in listed} == {"backend#bot1": True, generated: None}
    assert refusal(frontend, "mail", "send", "backend#bot1", "Late")["code"] == "retired"
    validate_files(world, "teams", "hub/card")


def test_a_generated_name_is_never_a_taken_one(world, backend):
    assert re.fullmatch("[a-z]+-[a-z]+", backend.json("roster", "name")["name"])

    class AllButOne:
        def __contains__(self, name):
            return name != "amber-heron"

    assert name_generator.generate(AllButOne()) == "amber-heron"


def test_sessions_and_panes_share_a_checkout_without_flags(world, backend, frontend):
    session, pane = {"CODEX_THREAD_ID": "s-1"}, {"TMUX": "/tmp/socket,100,0", "TMUX_PANE": "%3"}

    def identity(env):
        with backend.active(env=env):
            return discover(here()).address

    assert refusal(backend, "roster", "bind", "frontend")["code"] == "no_anchor"
    assert "frontend" in refusal(backend, "roster", "bind", "fronted", env=pane)["hint"]
    backend.aim("roster", "label", "create", "bot1")
    backend.json("roster", "bind", "frontend", env=pane)
    backend.json("roster", "bind", "backend#bot1", env=pane | session)
    assert [identity(env) for env in ({}, pane, pane | session)] == ["backend", "frontend", "backend#bot1"]
    assert discover(process.environment(backend.folder), session="s-1").address == "backend#bot1"
    assert identity(pane | {"TMUX_PANE": "%4"}) == identity(pane | {"TMUX": "/tmp/socket,200,0"}) == "backend"
    assert identity(pane | {"AIM_HUB": str(world.root / "another.git")}) == "backend"
    assert identity(session | {"AIM_TEAM": "docs"}) == "docs"
    backend.json("roster", "bind", "--remove", env=session)
    assert identity(session) == "backend"


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_a_real_tmux_pane_keeps_its_identity(world, backend, frontend):
    aim, seen = shlex.join(AIM), backend.folder / "seen"
    script = f"{aim} roster bind frontend && {aim} resume > draft; mv draft seen"
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        tmux = ["tmux", "-f", os.devnull, "-S", f"{folder}/s"]
        try:
            subprocess.run([*tmux, "new-session", "-d", "-c", backend.folder, "sh", "-c", script], check=True)
            wait_until(seen.exists)
        finally:
            subprocess.run([*tmux, "kill-server"], capture_output=True)
    assert "You are frontend" in seen.read_text()


def test_a_restricted_card_takes_mail_after_a_request_is_accepted(world, backend, frontend):
    docs = world.agent("docs")
    backend.json("roster", "contact", "restrict")
    assert "contact request backend" in refusal(frontend, "mail", "send", "backend", "Hi")["hint"]
    docs.aim("mail", "reply", backend.send("docs", "Question"), "Answer")

    for _ in range(2):
        frontend.json("roster", "contact", "request", "backend", "--note", "About the API")
    (asked,) = backend.json("mail", "check")["notices"]
    assert "contact accept frontend`\n> About the API" in asked["text"]
    assert backend.json("roster", "contact", "list")["teams"] == {"frontend": "requested"}
    backend.json("roster", "contact", "accept", "frontend")
    assert frontend.json("mail", "check")["notices"][0]["kind"] == "contact_accepted"
    frontend.send("backend", "Hi")

    backend.aim("roster", "contact", "open")
    backend.aim("roster", "contact", "block", "frontend")
    assert refusal(frontend, "mail", "send", "backend", "Again")["code"] == "no_contact"
    assert refusal(frontend, "roster", "contact", "request", "backend")["code"] == "no_contact"
    validate_files(world, "teams", "hub/card")
