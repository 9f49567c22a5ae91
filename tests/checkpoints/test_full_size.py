"""With the real intervals, in real processes."""

import pytest

from tests.checkpoints.conftest import OldHub, is_light
from tests.release.conftest import release  # noqa: F401
from tests.support import crashing
from tests.support.world import wait_until
from tests.trust.tools import audit, owners


@pytest.fixture(autouse=True)
def small_numbers():
    """Not here."""


@pytest.fixture
def old(world):
    old = OldHub(world)
    old.past.add(219)  # to just short of a multiple of 250 commits
    return old


def has_checkpoint(world):
    return any(subject.startswith("Checkpoint: ") for subject in world.log())


def test_an_owners_daemon_writes_one_where_there_is_no_postmaster(old):
    old.backend.start("mail", "daemon")
    wait_until(lambda: has_checkpoint(old.world))
    assert is_light(old.newcomer())


def test_so_does_the_background_work_of_an_owners_commands(old):
    old.backend.run("mail", "send", "frontend", "Hello", env={"AIM_NO_BACKGROUND": ""})
    wait_until(lambda: has_checkpoint(old.world))
    assert audit(old.frontend) == []


def test_a_join_or_a_fetch_of_history_that_is_killed_is_finished_by_the_next(old):
    assert old.sweep() == 1
    join = ("init", "--team", "frontend", "--invitation", old.invitation)
    sent = old.backend.send("frontend")
    for name, command in (("join", join), ("search", ("mail", "search", "ABC-3"))):
        for step in range(2, 200, 7):
            agent = old.world.agent("frontend", f"{name}-{step}", init=False)
            if name == "search":
                agent.aim(*join)
            result = agent.run(step, *command, program=crashing.PROGRAM, status=None)
            agent.aim(*command)
            assert [(mail["id"], mail["trust"]) for mail in agent.unread()] == [(sent, "verified")]
            assert owners(agent) == ["backend"]
            if result.status != crashing.KILLED:
                break
        assert result.status == 0 and step > 10


def test_the_last_release_goes_on_beside_a_checkpoint_and_the_policy(old, release):  # noqa: F811
    old.backend.json("hub", "policy", "keep_read", "10")
    assert old.sweep() == 1
    agent, earlier = old.newcomer(), release(old.frontend)
    agent.send("frontend", "To the release")
    assert [mail["trust"] for mail in earlier.check()] == ["verified"]
    earlier.send("docs", "From the release")
    assert [mail["trust"] for mail in agent.check()] == ["verified"] and is_light(agent)
