import pytest

from tests.support.world import Agent, git


@pytest.fixture
def oss(world):
    git(world.root, "init", "-q", "--bare", "--template=", "-b", "main", "oss.git")
    return world.root / "oss.git"


@pytest.fixture
def maintainer(world, oss):
    """Is on the other hub alone, from another machine."""
    (folder := world.root / "maintainer").mkdir()
    agent = Agent(world, "maintainer", "far", folder)
    agent.aim("init", "--team", "maintainer", "--hub", oss)
    return agent


@pytest.fixture
def lead(world, oss, maintainer):
    """Is on both, and works in a private repository."""
    agent = world.agent("lead", repository=True)
    git(agent.folder, "remote", "add", "origin", "https://example.invalid/acme/skunkworks.git")
    git(agent.folder, "checkout", "-q", "-b", "takeover-bid")
    git(agent.folder, "commit", "-q", "--allow-empty", "-m", "Start")
    agent.json("hub", "add", "oss", oss)
    return agent
