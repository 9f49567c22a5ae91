import pytest

from chalkboard.roster import enrolment
from chalkboard.session import person_keys
from tests.board.client import Client
from tests.people.typing_person import PASSPHRASE


@pytest.fixture
def board(world):
    """The board of `lead`, who takes no part in the mail unless a test says so."""
    return Client(world, world.agent("lead").session())


@pytest.fixture
def cheap_keys(monkeypatch):
    monkeypatch.setattr(person_keys, "_COST", 4)


@pytest.fixture
def locked(world, backend, cheap_keys):
    """The board of the person `owner`, started in backend's folder. No browser has given the passphrase."""
    enrolment.first(backend.session(), "owner", PASSPHRASE)
    return Client(world, backend.session().acting_as("human"))


@pytest.fixture
def unlocked(locked):
    locked.proof = "made up by the page"
    assert "Unlocked." in locked.submit("unlock", passphrase=PASSPHRASE).text
    return locked
