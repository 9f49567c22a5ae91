"""Where `git push` works in the project, mail does. The SSH programs are stand-ins that run the command here."""

import os
import time

import pytest

from tests.support.world import git


@pytest.fixture
def work_ssh(world):
    """The only way to reach the hub: the user's usual SSH is turned away."""
    refusing = world.hook("usual-ssh", 'echo "Permission denied (publickey)." >&2; exit 255')
    git(world.root, "config", "--global", "core.sshCommand", refusing)
    git(world.root, "config", "--global", "ssh.variant", "simple")
    world.url = f"ssh://127.0.0.1{world.hub}"
    program = world.hook("work ssh", 'exec sh -c "$2"')
    return f'"{program}"'


def project(world, team, ssh=None):
    agent = world.agent(team, init=False, repository=True)
    if ssh:
        git(agent.folder, "config", "core.sshCommand", ssh)
    return agent


@pytest.mark.parametrize("where", ["own config", "includeIf"])
def test_init_adopts_the_projects_ssh_command(world, work_ssh, where):
    backend = project(world, "backend")
    refusal = backend.aim("init", status=1).err
    assert "`aim init` there to adopt" in refusal
    if where == "includeIf":
        git(world.root, "config", "-f", "work.inc", "core.sshCommand", work_ssh)
        git(world.root, "config", "--global", f"includeIf.gitdir:{world.root}/work/.path", world.root / "work.inc")
    else:
        git(backend.folder, "config", "core.sshCommand", work_ssh)
    assert "core.sshcommand" in backend.aim("init").err
    backend.send("backend", "From elsewhere", "--as", "backend", "--hub", world.url, cwd=world.root)
    assert len(backend.check()) == 1


def test_a_program_that_is_written_into_the_project_later_is_never_run(world, work_ssh):
    backend, ran = project(world, "backend", work_ssh), world.root / "ran"
    backend.aim("init")
    planted = world.hook("planted", f"touch '{ran}'")
    for key in ("core.sshCommand", "credential.helper", "core.fsmonitor"):
        git(backend.folder, "config", key, planted)
    backend.send("backend")
    assert len(backend.check()) == 1
    (backend.state / "hubs").rename(world.root / "old-state")  # the next command clones, from inside the project
    assert backend.check() == []
    assert not ran.exists()


def test_another_project_does_not_take_away_settings_that_work(world, work_ssh):
    backend = project(world, "backend", work_ssh)
    backend.aim("init")
    project(world, "plain").aim("init")
    project(world, "broken", str(world.hub / "hooks" / "usual-ssh")).aim("init", status=1)
    backend.send("plain")


def test_init_again_forgets_a_setting_that_the_project_has_dropped(world, work_ssh):
    backend = project(world, "backend", work_ssh)
    backend.aim("init")
    git(backend.folder, "config", "--unset", "core.sshCommand")
    git(world.root, "config", "--global", "core.sshCommand", work_ssh)
    backend.aim("init")
    assert not list((world.root / "machines").glob("*/config/git/*"))


def test_the_projects_credential_helper_is_adopted_and_not_shown(world):
    world.serve().login = b'ann:pass"word'
    backend = project(world, "backend")
    helper = """!f() { echo username=ann; echo 'password=pass"word'; }; f"""
    git(backend.folder, "config", f"credential.{world.url}.helper", helper)
    assert "word" not in backend.aim("init").err
    backend.send("backend")
    (copy,) = (world.root / "machines").glob("*/config/git/*")
    assert os.name == "nt" or copy.stat().st_mode & 0o077 == 0


def test_askpass_works_after_the_opt_in_that_the_error_names_and_never_hangs(world):
    server = world.serve()
    backend = world.agent("backend")
    server.login = b"word:word"
    asking = {"GIT_ASKPASS": str(world.hook("askpass", "echo word"))}
    assert "AIM_ASKPASS=1" in backend.json("mail", "send", "backend", "One", env=asking)["reason"]
    asking["AIM_ASKPASS"] = "1"
    backend.send("backend", "Two", env=asking)
    assert len(world.mail()) == 2

    world.hook("askpass", "sleep 60")
    began = time.monotonic()
    assert backend.json("mail", "send", "backend", "Three", env=asking | {"AIM_TIMEOUT": "0.5"})["status"] == "queued"
    assert time.monotonic() - began < 30
