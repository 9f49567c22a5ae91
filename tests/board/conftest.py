import pytest

from tests.board.client import Client


@pytest.fixture
def board(world):
    """The board of `lead`, who takes no part in the mail unless a test says so."""
    return Client(world, world.agent("lead").session())
