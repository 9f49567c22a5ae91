"""A real Gitea, as both hub and tracker."""

import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import yaml

from aim_postmaster import workflow
from tests.people.typing_person import PASSPHRASE, as_person, ask, typing
from tests.postmaster.post import actions
from tests.support.gitea import Gitea
from tests.support.world import wait_until

pytestmark = pytest.mark.skipif(not (Gitea.available() and shutil.which("bash")), reason="needs gitea and bash on PATH")


@pytest.fixture
def gitea():
    with Gitea(page_size=2) as server:
        for name in ("oncall", "bystander"):
            server.create_user(name)
        yield server


def run_the_workflows_step(world, gitea, key):
    """As a fresh runner would, with no credentials but those that the workflow passes."""
    step, home = yaml.safe_load(workflow.render("main", None))["jobs"]["sweep"]["steps"][-2], world.root / "runner"
    home.mkdir()
    given = {"AIM_HUB": f"{gitea.url}/owner/hub.git", "HUB_TOKEN": gitea.token, "GITHUB_TOKEN": gitea.token}
    given |= {"AIM_STATE_DIR": str(home / "state"), "POSTMASTER_KEY": key}
    assert given.keys() == step["env"].keys()
    runner = {"GITHUB_API_URL": gitea.api_url, "HOME": str(home), "RUNNER_TEMP": str(home)}
    script = f'aim-chalkboard() {{ "{sys.executable}" -m aim_cli "$@"; }}\n{step["run"]}'
    environment = os.environ | world.machine("runner") | given | runner
    subprocess.run([shutil.which("bash"), "-e", "-c", script], env=environment, cwd=home, check=True, timeout=120)


def test_a_ticket_reaches_a_person_and_the_answer_comes_back(world, gitea):
    world.url = os.environ["AIM_HUB"] = gitea.create_repository("hub", private=False, collaborators=["oncall"])
    backend, env = world.agent("backend"), {"AIM_API_URL": gitea.api_url, "GH_TOKEN": gitea.token}
    backend.aim("hub", "policy", "bridge.assignees", "oncall")
    ticket = backend.send("human", "[URGENT] Disk full, @bystander", "Ask @bystander.")
    assert actions(backend.json("postmaster", "sweep", env=env)) == {"file": 1}

    (issue,) = gitea.api("GET", "/repos/owner/hub/issues")
    wait_until(lambda: gitea.api("GET", "/notifications", user="oncall"))
    assert gitea.api("GET", "/notifications", user="bystander") == []

    comments = "/repos/owner/hub/issues/1/comments"
    for user in ("bystander", "bystander", "oncall"):  # the one that counts is on the second page
        gitea.api("POST", comments, {"body": f"{user} freed 40 GB."}, user=user)
    gitea.api("PATCH", "/repos/owner/hub/issues/1", {"state": "closed"}, user="oncall")
    backend.send("human", "Still there?", "--thread", ticket)
    (owners_key,) = [path for path in Path(backend.env["AIM_CONFIG_DIR"]).rglob("*") if is_private_key(path)]
    run_the_workflows_step(world, gitea, owners_key.read_text().strip())
    assert actions(backend.json("postmaster", "sweep", env=env)) == {}

    assert "Still there?" in gitea.api("GET", comments)[-1]["body"]
    thread = {mail["subject"][:3]: mail for mail in backend.check("--peek") if mail["thread"] == ticket}
    assert len(backend.unread()) == 3
    assert issue["html_url"] in thread["Fil"]["body"]
    assert (thread["Re:"]["from"], thread["Re:"]["trust"]) == (
        "human",
        "unsigned",
    )  # no person has empowered the bridge
    assert "oncall freed 40 GB." in thread["Re:"]["body"]
    assert "Clo" in thread
    link = issue["body"].partition("](")[2].partition(")")[0]
    assert link.startswith(gitea.url)
    with urllib.request.urlopen(link) as page:  # although the file has since been archived
        assert b"Ask " in page.read()


def test_only_the_named_accounts_comment_ends_a_waiting_ask(world, gitea):
    world.url = os.environ["AIM_HUB"] = gitea.create_repository("hub", collaborators=["oncall", "bystander"])
    backend, env = world.agent("backend"), {"AIM_API_URL": gitea.api_url, "GH_TOKEN": gitea.token}
    backend.aim("hub", "policy", "bridge.assignees", "oncall,bystander")
    with typing(PASSPHRASE, PASSPHRASE):
        backend.aim("person", "add", "lead")
    as_person(backend, "person", "bridge", "oncall")
    ask(backend)
    waiting = backend.start("ask", "May I drop staging?", "--idempotency-key", "drop", "--wait", "100s")
    assert actions(backend.json("postmaster", "sweep", env=env)) == {"file": 1}

    gitea.api("POST", "/repos/owner/hub/issues/1/comments", {"body": "yes"}, user="bystander")
    assert actions(backend.json("postmaster", "sweep", env=env)) == {"return": 1}
    assert ask(backend)["answer"] is None
    assert waiting.poll() is None

    gitea.api("POST", "/repos/owner/hub/issues/1/comments", {"body": "Yes\r\nAfter the backup."}, user="oncall")
    backend.aim("postmaster", "sweep", env=env)
    assert waiting.wait(90) == 0
    assert b"> After the backup." in waiting.stdout.read()
    trusts = {mail["body"].split()[0]: mail["trust"] for mail in backend.check() if mail["from"] == "human"}
    assert trusts == {"bystander": "unsigned", "oncall": "verified"}


def is_private_key(path):
    return path.is_file() and b"PRIVATE KEY" in path.read_bytes()
