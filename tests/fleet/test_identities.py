"""A worktree's own identity, and seeing who is at work under which."""

import json
import time
from unittest import mock

import pytest

from chalkboard import process
from chalkboard.roster import presence, sightings
from chalkboard.roster.presence import Activity
from chalkboard.session import Session
from chalkboard.session.workspace import discover
from tests.support.world import Agent, git


def acting(*folders):
    return [discover(process.environment(folder)).address for folder in folders]


def linked(repository, *folders):
    for folder in folders:
        git(repository, "worktree", "add", "-q", folder)
    return folders


def test_a_worktrees_identity_is_its_own_and_outlasts_git_clean(world, lead):
    one, two, plain = linked(lead.folder, world.root / "one", lead.folder / "inside" / "two", world.root / "plain")
    lead.aim("init", "--team", "w1", cwd=one)
    lead.aim("init", "--team", "w2", cwd=two)
    lead.aim("init", cwd=plain)
    git(one, "clean", "-qfdx")
    assert acting(lead.folder, one, two, plain) == ["lead", "w1", "w2", "lead"]
    lead.aim("init", "--team", "chief")
    assert acting(lead.folder, one, two, plain) == ["chief", "w1", "w2", "chief"]


def test_joining_another_hub_in_a_worktree_leaves_the_main_checkout_on_its_own(world, lead):
    (one,) = linked(lead.folder, world.root / "one")
    lead.aim("init", "--hub", world.root / "other.git", cwd=one)
    hubs = [discover(process.environment(folder)).location.path for folder in (lead.folder, one)]
    assert hubs == [world.hub, world.root / "other.git"]


@pytest.mark.parametrize("tracked", [{}, {"team_id": "everyone"}, None])
def test_a_tracked_config_is_never_changed(world, tracked):
    lead = world.agent("lead", repository=True, init=False)
    section = {} if tracked is None else {"swarm_settings": {"hub_repo": world.url} | tracked}
    (lead.folder / "core" / "CONFIG.json").write_text(json.dumps({"model": "any"} | section))
    git(lead.folder, "add", "-A")
    git(lead.folder, "commit", "-qm", "Start")
    one, plain = linked(lead.folder, world.root / "one", world.root / "plain")
    assert "warning" not in lead.aim("init", "--team", "lead", "--hub", world.url).err
    lead.aim("init", "--team", "w1", cwd=one)
    assert acting(lead.folder, one, plain) == ["lead", "w1", "lead"]
    assert [git(folder, "status", "--porcelain") for folder in (lead.folder, one)] == ["", ""]
    assert world.files("teams/") == ["teams/lead.yaml", "teams/w1.yaml"]


@pytest.mark.parametrize(
    ("bare", "beside"), [("shop.git", "shop-w2"), ("shop/.bare", "shop/w2"), ("shop/.git", "shop/w2")]
)
def test_worktrees_of_a_bare_repository_share_the_hub_and_not_the_identity(world, lead, bare, beside):
    git(world.root, "clone", "-q", "--bare", lead.folder, bare)
    first, second, plain = linked(world.root / bare, *(world.root / "shop" / name for name in ("a", "b", "c")))
    chief = Agent(world, "chief", "default", first)
    chief.aim("init", "--team", "chief", "--hub", world.url)
    assert chief.json("init", "--team", "w1", cwd=second)["hub"] == world.url
    assert chief.json("fleet", "add", "w2")["agents"][0]["folder"] == str(world.root / beside)
    assert acting(first, second, world.root / beside, plain) == ["chief", "w1", "w2", None]
    chief.aim("fleet", "remove", "w2")
    assert not (world.root / beside).exists()


def test_init_keeps_the_config_that_it_creates_out_of_commits_and_says_nothing(world, lead):
    assert "warning" not in lead.aim("init", "--team", "chief").err
    assert git(lead.folder, "status", "--porcelain") == ""


def warnings(agent):
    checks = agent.json("doctor")["checks"]
    return [check for check in checks if (check["check"], check["status"]) == ("worktrees", "warning")]


def test_doctor_warns_while_two_agents_work_under_one_address(world, lead):
    (one,) = linked(lead.folder, world.root / "one")
    there = Session(discover(process.environment(one)))
    presence.note(lead.session(), "first", Activity.WORKING)
    assert not warnings(lead)
    presence.note(there, "second", Activity.IDLE)
    (warning,) = warnings(lead)
    assert str(one) in warning["detail"] and "`aim init --team NAME`" in warning["cure"]
    presence.note(there, "second", Activity.EXITED)
    assert not warnings(lead)


def test_doctor_finds_worktrees_without_hooks_that_share_an_address_by_their_leases(world, lead):
    (one,) = linked(lead.folder, world.root / "one")
    lead.aim("reserve", "app.py")
    lead.aim("reserve", "app.py", cwd=one)
    assert warnings(lead)
    lead.aim("init", "--team", "w1", cwd=one)
    assert not warnings(lead)


def test_who_shows_presence_and_else_last_activity(backend, frontend):
    def shown():
        (line,) = [line for line in frontend.aim("who").out.splitlines() if line.startswith("backend")]
        member = frontend.json("who")["members"][0]
        return line.partition("(")[2].split()[0].rstrip(")"), member.get("presence"), member.get("online")

    session = backend.session()
    assert shown() == ("active", None, None)
    for activity in (Activity.WORKING, Activity.IDLE, Activity.EXITED):
        presence.note(session, "run", activity)
        assert shown() == (activity, activity, activity != Activity.EXITED)
    with presence.waiting(session):
        assert shown() == ("waiting", "waiting", True)


def test_an_agent_that_was_active_after_it_exited_is_not_shown_as_exited(backend):
    session = backend.session()
    with mock.patch("time.time", return_value=time.time() - 3600):
        presence.note(session, "run", Activity.EXITED)
    assert sightings.of_all(session, ["backend"])["backend"].words().startswith("active")
