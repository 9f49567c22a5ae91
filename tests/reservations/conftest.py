import pytest

from chalkboard.reservations import git_hooks
from tests.reservations.shop import Shop


@pytest.fixture
def shop(world):
    return Shop(world)


@pytest.fixture
def hook_scripts(monkeypatch):
    """Install the guard as a Git before 2.54 needs it, whichever Git this is."""
    monkeypatch.setattr(git_hooks, "runs_configured_hooks", lambda checkout: False)


@pytest.fixture
def alice(shop):
    return shop.member("alice")


@pytest.fixture
def bob(shop):
    return shop.member("bob")
