import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.world import git, wait_until

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell and signals")


def add(lead, *arguments, **options):
    agents = lead.json("fleet", "add", *arguments, **options)["agents"]
    return {agent["address"]: Path(agent["folder"]) for agent in agents}


def state(world, lead):
    return world.tip(), git(lead.folder, "worktree", "list"), git(lead.folder, "branch")


def test_each_name_gets_a_worktree_a_branch_and_an_inbox_in_one_push(world, lead):
    world.hook("post-receive", f"echo push >> '{world.root.as_posix()}/pushes'")
    folders = add(lead, "w1", "W2", "lead#docs")
    assert (world.root / "pushes").read_text() == "push\n"
    for address, folder in folders.items():
        assert git(folder, "branch", "--show-current").strip() == address.replace("#", "+")
        lead.send("lead", cwd=folder)
    assert [(mail["from"], mail["trust"]) for mail in lead.check()] == [(name, "verified") for name in folders]
    before = state(world, lead)
    assert add(lead, "w1", "w2", "lead#docs") == folders
    assert state(world, lead) == before


@pytest.mark.slow
def test_the_host_and_the_guard_serve_each_agent_and_the_lead_and_nothing_is_left_to_commit(world, lead):
    folders = {"lead": lead.folder} | add(lead, "w1", "w2", "--host", "claude")
    for address, folder in folders.items():
        assert "chalkboard" in json.loads((folder / ".mcp.json").read_text())["mcpServers"]
        assert "SessionStart" in json.loads((folder / ".claude" / "settings.local.json").read_text())["hooks"]
        event = {"hook_event_name": "SessionStart", "session_id": address, "cwd": str(folder)}
        assert address in lead.run("hook", "claude", stdin=json.dumps(event).encode(), cwd=folder).out
        assert git(folder, "status", "--porcelain") == ""
    lead.aim("reserve", "app.py", cwd=folders["w1"])
    for folder in (folders["w1"], folders["w2"]):
        (folder / "app.py").write_text(f"changed in {folder.name}\n")
        git(folder, "commit", "-qam", "Change", check=False)
    assert [git(folders[name], "log", "-1", "--format=%s") for name in ("w1", "w2")] == ["Change\n", "Start\n"]


def test_worktrees_and_branches_that_exist_are_adopted_with_their_work(world, lead):
    git(lead.folder, "worktree", "add", "-q", "-b", "w1", by_branch := world.root / "anywhere")
    git(lead.folder, "worktree", "add", "-q", "-b", "feature", by_folder := world.root / "w2")
    git(lead.folder, "worktree", "add", "-q", by_identity := world.root / "third")
    lead.aim("init", "--team", "w3", cwd=by_identity)
    (by_branch / "app.py").write_text("unsaved")
    git(lead.folder, "branch", "w4")
    git(lead.folder, "commit", "-q", "--allow-empty", "-m", "Later")
    folders = add(lead, "w1", "w2", "w3", "w4", env={"AIM_TEAM": "lead"})
    assert list(folders.values())[:3] == [by_branch, by_folder, by_identity]
    assert (by_branch / "app.py").read_text() == "unsaved"
    assert git(folders["w4"], "log", "-1", "--format=%s") == "Start\n"
    shutil.rmtree(folders["w4"])
    assert add(lead, "w4") == {"w4": folders["w4"]}
    assert [lead.json("mail", "list", cwd=folder)["team"] for folder in folders.values()] == list(folders)


def test_one_name_that_cannot_be_had_changes_nothing(world, lead):
    world.agent("far", "elsewhere")
    world.agent("near")
    lead.aim("roster", "alias", "boss")
    git(lead.folder, "branch", "fix/one")
    git(lead.folder, "worktree", "add", "-q", taken := world.root / "taken")
    lead.aim("init", "--team", "other", cwd=taken)
    lead.folder.with_name(f"{lead.folder.name}-full").joinpath("files").mkdir(parents=True)
    before = state(world, lead)
    for name in ("a/b", "human", "lead", "main", "far", "far#x", "near", "boss", "fix", "x.lock", "taken", "full"):
        assert name.partition("#")[0] in lead.json("fleet", "add", "w1", name, status=1)["error"]["cause"]
    (lead.folder / ".mcp.json").write_text("{broken")
    assert ".mcp.json" in lead.aim("fleet", "add", "w1", "--host", "claude", status=1).err
    assert state(world, lead) == before


def test_a_repository_without_a_commit_is_told_to_make_one(world):
    lead = world.agent("lead", repository=True)
    assert lead.json("fleet", "add", "w1", status=1)["error"]["code"] == "no_commit"


def test_with_the_hub_out_of_reach_the_cards_wait_in_the_outbox(world, lead):
    with world.offline():
        assert "queued" in lead.aim("fleet", "add", "w1", "w2").err
        add(lead, "w1", "w2")
    lead.aim("mail", "flush")
    assert world.files("teams/") == ["teams/lead.yaml", "teams/w1.yaml", "teams/w2.yaml"]


def test_one_hub_move_takes_the_whole_fleet_along(world, lead):
    folders = add(lead, "w1")
    git(world.root, "init", "-q", "--bare", new := world.root / "new.git")
    lead.aim("hub", "move", new)
    assert lead.json("mail", "list", cwd=folders["w1"])["hub"] == str(new)


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("moment", ["checking out", "checked out", "pushing", "pushed"])
def test_a_run_that_was_killed_is_finished_by_the_next(world, lead, moment):
    kill = f"if mkdir '{world.root}/killed' 2>/dev/null; then kill -9 -$(cat '{world.root}/group'); fi"
    if moment == "checking out":
        (lead.folder / ".git" / "info" / "attributes").write_text("app.py filter=dying\n")
        git(lead.folder, "config", "filter.dying.smudge", f"{kill}; cat")
    elif moment == "checked out":
        world.hook("sample", kill).rename(lead.folder / ".git" / "hooks" / "post-checkout")
    else:
        world.hook("pre-receive" if moment == "pushing" else "post-receive", kill)
    first = lead.start("fleet", "add", "w1", "w2", start_new_session=True)
    (world.root / "group").write_text(str(first.pid))
    assert first.wait(120) == -signal.SIGKILL
    for address, folder in add(lead, "w1", "w2").items():
        assert (git(folder, "status", "--porcelain"), (folder / "app.py").read_text()) == ("", "one\ntwo\n")
        lead.send("lead", address, cwd=folder)
    assert [(mail["from"], mail["trust"]) for mail in lead.check()] == [("w1", "verified"), ("w2", "verified")]
    assert "locked" not in git(lead.folder, "worktree", "list")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_tmux_starts_each_agent_once_as_itself(world, lead):
    """The host is a stand-in, which notes who it is and then waits."""
    program, seen = world.root / "bin" / "claude", world.root / "seen"
    program.parent.mkdir()
    who = "from chalkboard import process, session; print(session.discover(process.environment()).address)"
    program.write_text(f"#!/bin/sh\n'{sys.executable}' -c '{who}' >> '{seen}'\nexec cat\n")
    program.chmod(0o755)
    private = {"TMUX_TMPDIR": world.cleanup.enter_context(tempfile.TemporaryDirectory())}

    def tmux(*arguments, **variables):
        return subprocess.run(["tmux", *arguments], env=os.environ | private | variables, capture_output=True).stdout

    world.cleanup.callback(tmux, "kill-server")
    tmux("new-session", "-d", "cat", AIM_TEAM="lead")
    arguments = ["--host", "claude", "--tmux"]
    nowhere = private | {"PATH": str(world.root / "only-git")}
    Path(nowhere["PATH"]).mkdir()
    Path(nowhere["PATH"], "git").symlink_to(shutil.which("git"))
    assert "tmux is not on the PATH" in lead.aim("fleet", "add", "w1", *arguments, env=nowhere, status=1).err
    env = private | {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    assert lead.json("fleet", "add", "w1", "w2", *arguments, env=env)["started"] == ["w1", "w2"]
    again = lead.json("fleet", "add", "w1", "w2", "lead#w3", *arguments, env=env)
    assert again["started"] == ["lead#w3"]
    wait_until(lambda: seen.exists() and sorted(seen.read_text().split()) == ["lead#w3", "w1", "w2"])
    assert tmux("list-windows", "-t", again["tmux_session"], "-F", "#W").split() == [b"w1", b"w2", b"lead+w3"]


def test_a_new_fleet_is_told_to_enrol_a_person_and_its_workers_what_to_merge(world, lead):
    assert "aim person add NAME" in lead.aim("fleet", "add", "w1", "w2").err
    w1, w2 = add(lead, "w1", "w2").values()
    lead.aim("task", "add", "Table", "--key", "db", "--files", "schema.sql")
    lead.aim("task", "add", "Endpoint", "--key", "api", "--after", "db")
    lead.aim("task", "claim", "db", cwd=w1)
    (w1 / "schema.sql").write_text("create table orders ();\n")
    assert "not committed: schema.sql. Commit that" in lead.aim("task", "done", "db", cwd=w1).err
    git(w1, "add", "schema.sql")
    git(w1, "commit", "-q", "--no-verify", "-m", "Table")
    assert "The work of db is on the branch w1, which you lack" in lead.aim("task", "claim", "api", cwd=w2).err
    git(w2, "merge", "-q", "w1")
    assert "lack" not in lead.aim("task", "claim", "api", cwd=w2).err
    assert "db done w1 > Table [branch w1]" in lead.aim("task", "list").out
