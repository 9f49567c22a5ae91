"""Queued mail follows a hub to its new address, and never goes to another hub."""

import shutil

import pytest

from tests.support.world import git


@pytest.fixture
def new(world):
    return world.root / "moved.git"


def received(agent):
    return [(mail["subject"], mail["trust"]) for mail in agent.check()]


@pytest.mark.parametrize("command", [("hub", "move"), ("init", "--hub")])
def test_queued_mail_follows_a_moved_hub(world, new, command):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    world.hub.rename(new)
    assert frontend.json("mail", "send", "backend", "Queued")["status"] == "queued"
    for agent in (frontend, frontend, backend):
        agent.json(*command, new)
    frontend.send("backend", "Later")
    assert received(backend) == [("Queued", "verified"), ("Later", "verified")]
    assert frontend.aim("mail", "outbox", "--all").out == "Nothing is queued.\n"


def test_an_empty_repository_is_filled_from_the_mirror_overflow_included(world, new, backend, frontend):
    frontend.send("backend", "On the branch")
    (frontend.session().hub.folder / "contended").touch()
    frontend.send("backend", "In overflow")
    git(world.root, "init", "-q", "--bare", "-b", "main", new)
    with world.offline():
        assert backend.json("hub", "move", new)["filled"]
        world.url = str(new)
        assert [mail["subject"] for mail in world.agent("backend", "fresh").check()] == ["On the branch", "In overflow"]


def test_what_an_older_copy_lacks_comes_back_and_bindings_follow(world, new, backend, frontend):
    shutil.copytree(world.hub, new)
    sent, session = frontend.send("backend"), {"AIM_SESSION": "one"}
    frontend.aim("roster", "bind", "backend", env=session)
    frontend.aim("hub", "move", new)
    assert [item["id"] for item in frontend.json("mail", "check")["returned"]] == [sent]
    assert frontend.json("mail", "check", env=session)["team"] == "backend"


def test_mail_stays_with_its_own_hub_and_no_command_hides_it(world, new, frontend):
    world.agent("backend").aim("init", "--hub", new)
    with world.offline():
        frontend.aim("mail", "send", "backend", "Private")
        assert frontend.json("hub", "move", new, status=1)["error"]["code"] == "other_hub"
        assert "1 operation still queued" in frontend.aim("init", "--hub", new).err
    for command in (("mail", "outbox"), ("mail", "flush"), ("doctor",)):
        said = frontend.aim(*command)
        assert "1 operation queued for another hub" in said.out + said.err
        assert "Nothing is queued." not in said.out
    assert "Private" not in git(new, "log")
    frontend.aim("mail", "flush", "--hub", world.hub)
    assert len(world.mail()) == 1
