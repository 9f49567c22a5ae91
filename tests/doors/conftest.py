import pytest


@pytest.fixture
def backend(world):
    """The hub's owner. Each team has a machine of its own, so that neither holds the other's keys or outbox."""
    return world.agent("backend", "one")


@pytest.fixture
def frontend(world, backend):
    return world.agent("frontend", "two")
