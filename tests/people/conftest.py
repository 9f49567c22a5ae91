import pytest

from chalkboard.session import person_keys
from tests.people.typing_person import PASSPHRASE, typing


@pytest.fixture(autouse=True)
def cheap_passphrases(monkeypatch):
    monkeypatch.setattr(person_keys, "_COST", 4)


@pytest.fixture
def lead(backend):
    """The hub's owner, on whose machine the person `lead` is enrolled."""
    with typing(PASSPHRASE, PASSPHRASE):
        backend.json("person", "add", "lead")
    return backend
