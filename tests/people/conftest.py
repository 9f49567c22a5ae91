import pytest

from aim_cli import controlling_terminal
from chalkboard.session import person_keys
from tests.daemon.conftest import daemon_for, sandbox  # noqa: F401
from tests.people.typing_person import PASSPHRASE, typing
from tests.release.conftest import release  # noqa: F401


@pytest.fixture(autouse=True)
def cheap_passphrases_and_no_terminal(monkeypatch):
    monkeypatch.setattr(person_keys, "_COST", 4)
    monkeypatch.setattr(controlling_terminal, "exists", lambda: False)  # never the developer's


@pytest.fixture
def lead(backend):
    """The hub's owner, on whose machine the person `lead` is enrolled."""
    with typing(PASSPHRASE, PASSPHRASE):
        backend.json("person", "add", "lead")
    return backend
