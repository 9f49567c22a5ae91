import os
import shutil
import time
from unittest import mock

import pytest

from chalkboard.base import clock
from tests.trust.tools import key_of, letter, notes, trusts

DELEGATE = "backend~ci"


@pytest.fixture
def grant(backend, frontend):
    def make(*options):
        backend.json("delegate", "grant", "ci", *options)
        return key_of(backend, DELEGATE)

    return make


def later(seconds):
    now = time.time
    return mock.patch("time.time", lambda: now() + seconds)


def test_a_delegate_in_a_sandbox_needs_only_its_key(world, backend, frontend, grant):
    key = grant("--to", "frontend")
    sandbox = world.agent(DELEGATE, "sandbox", init=False)
    assert "AIM_KEY_FILE" in sandbox.aim("mail", "send", "frontend", "Built", status=1).err
    sandbox.env = sandbox.env | {"AIM_KEY_FILE": str(key.path)}
    sandbox.send("frontend", "Built")
    assert trusts(frontend) == {"Built": "verified"}
    frontend.send(DELEGATE, "Thanks", "hush", "--seal")
    assert sandbox.check()[0]["body"] == "hush"
    for more in (["delegate", "grant", "other"], ["key", "rotate"], ["hub", "policy", "owners", "frontend"]):
        sandbox.aim(*more, status=1)
    world.commit(letter("backend", "As the team", key))
    assert trusts(frontend)["As the team"] == "forged"


def test_a_delegate_writes_only_to_its_recipients(world, backend, frontend, grant):
    key = grant("--to", "frontend")
    refused = backend.aim("--as", DELEGATE, "mail", "send", "frontend", "Hi", "--bcc", "backend", status=1)
    assert "only to frontend" in refused.err
    world.commit(letter(DELEGATE, "Out of reach", key, to="backend"))
    assert trusts(backend) == {"Out of reach": "forged"}
    assert "Did you mean frontend" in backend.aim("delegate", "grant", "x", "--to", "fronted", status=1).err


def test_a_single_use_is_the_first_in_the_hubs_order(world, backend, frontend, grant):
    key = grant("--once")
    world.commit(letter(DELEGATE, "Not the delegate's, so not a use"))
    with world.offline():
        backend.aim("--as", DELEGATE, "mail", "send", "frontend", "First", "--bcc", "backend")
        backend.aim("--as", DELEGATE, "mail", "send", "frontend", "Second")
    backend.aim("mail", "flush", status=None)
    assert "single use" in backend.aim("--as", DELEGATE, "mail", "outbox").out
    world.commit(letter(DELEGATE, "Dated earlier", key, date="2020-01-01T00:00:00Z"))
    assert [subject for subject, trust in trusts(frontend).items() if trust == "verified"] == ["First"]
    assert "single use" in notes(frontend)["Dated earlier"]
    assert trusts(backend) == {"First": "verified"}
    assert backend.json("delegate", "list")["delegates"][0]["status"] == "used"


def test_backdating_does_not_pass_a_revocation(world, backend, frontend, grant):
    key = grant()
    backend.send("frontend", "In time", "--as", DELEGATE)
    signed_in_time = letter(DELEGATE, "Kept back", key)
    backend.json("delegate", "revoke", "ci")
    world.commit(signed_in_time)
    assert "revoked" in backend.aim("--as", DELEGATE, "mail", "send", "frontend", "Late", status=1).err
    grant()
    assert trusts(frontend) == {"In time": "verified", "Kept back": "forged"}


@pytest.mark.parametrize("witness", ["its own commit", "an earlier commit", "the reader's last sync"])
def test_backdating_does_not_pass_an_expiry(world, backend, frontend, grant, witness):
    key, granted = grant("--ttl", "1h"), clock.stamp()
    backend.send("frontend", "In time", "--as", DELEGATE)
    with later(7200):
        assert "expired" in backend.aim("--as", DELEGATE, "mail", "send", "frontend", "Late", status=1).err
        if witness == "an earlier commit":
            frontend.send("backend", "Meanwhile")
        if witness == "the reader's last sync":
            frontend.unread()
        with mock.patch.dict(os.environ, GIT_COMMITTER_DATE=clock.stamp() if witness == "its own commit" else granted):
            world.commit(letter(DELEGATE, "Backdated", key, date=granted))
        if witness != "the reader's last sync":
            shutil.rmtree(frontend.state)
        backend.aim("delegate", "grant", "next")
        assert [delegate["address"] for delegate in backend.json("delegate", "list")["delegates"]] == ["backend~next"]
        assert trusts(frontend) == {"In time": "verified", "Backdated": "forged"}
