"""Keys for machines that are thrown away, and keys that are lost."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.world import Agent, git
from tests.trust.tools import audit, key_of, trusts

pytestmark = pytest.mark.slow


def job(world, number, team, **variables):
    """A machine with nothing but variables."""
    folder = world.root / f"job-{number}"
    folder.mkdir()
    agent = Agent(world, team, folder.name, folder)
    agent.env |= {"AIM_HUB": world.url, "AIM_TEAM": team, "CI": "true"} | variables
    return agent


def waiting(agent):
    return [key["fingerprint"] for key in agent.json("key", "list")["keys"] if key["status"] == "waiting"]


def warnings(agent):
    checks = agent.json("doctor")["checks"]
    return [f"{one['detail']} {one['cure']}" for one in checks if (one["check"], one["status"]) == ("key", "warning")]


def test_an_issued_key_works_from_a_variable_however_the_secret_was_stored(world, backend):
    secret = backend.aim("key", "issue", "ci").out
    begin, body, end = secret[:35], secret.strip()[35:-33], secret.strip()[-33:]
    lines = [begin, body[:70], body[70:], end]
    forms = [secret, f' "{secret.strip()}" ', "\r\n".join(lines), "\\n".join(lines), f"'{' '.join(lines)}'", body]
    for number, form in enumerate(forms):
        assert not job(world, number, "ci", AIM_KEY=form).aim("mail", "send", "backend", f"Build {number}").err
    assert list(trusts(backend).values()) == ["verified"] * len(forms)

    backend.send("ci", "Deploy", "The word is plum.", "--seal")
    invited, tip = job(world, "invited", "ci", AIM_KEY=secret), world.tip()
    invited.aim("init", "--invitation", backend.json("hub", "invite")["invitation"])
    assert (world.tip(), waiting(backend), warnings(invited)) == (tip, [], [])
    assert "plum" in invited.check()[0]["body"]
    assert not list(world.root.glob("machines/job-*/config/keys"))
    assert "private key" in backend.aim("mail", "send", "ci", "Yours", "--body-file", "-", stdin=secret, status=1).err

    for number, variables in enumerate([{"AIM_KEY": secret[:200]}, {"AIM_KEY": "x"}, {"AIM_KEY_FILE": secret}]):
        said = job(world, f"bad-{number}", "ci", **variables).aim("mail", "send", "backend", "No", status=1).err
        assert "AIM_KEY" in said
        assert body[:30] not in said
    assert "hub owner" in invited.aim("key", "issue", "backend", status=1).err
    backend.aim("key", "revoke", "ci", key_of(invited).fingerprint)
    assert "revoked" in job(world, "late", "ci", AIM_KEY=secret).aim("mail", "send", "backend", "No", status=1).err


def test_machines_without_a_key_leave_no_pile_and_their_mail_is_never_forged(world, backend, frontend):
    laptop = world.agent("frontend", "laptop")
    for number in range(4):
        assert "key issue frontend" in job(world, number, "frontend").aim("mail", "send", "backend", f"J{number}").err
    assert len(waiting(backend)) == len(world.files("events/")) == 2
    assert key_of(laptop).fingerprint in waiting(backend)
    assert sum("throwaway" in warning for warning in warnings(backend)) == 1

    for number in range(4, 9):  # nothing shows that these will not last
        job(world, number, "frontend", CI="").send("backend", f"J{number}")
    assert len(waiting(backend)) == len(world.files("events/")) == 4
    newcomer = job(world, "reader", "backend")
    assert list(trusts(newcomer).values()) == ["unsigned"] * 9
    assert audit(newcomer) == []
    assert backend.json("key", "approve", "frontend", key_of(laptop).fingerprint)["status"] == "approved"


def test_a_throwaway_key_becomes_the_only_one_with_a_warning(world):
    first, second = job(world, 1, "backend"), job(world, 2, "docs")
    assert "owns the hub" in first.aim("init").err
    assert "only key of docs" in second.aim("init").err
    assert "only key of docs" in second.aim("key", "rotate").err
    assert "only key" not in job(world, 3, "web", CI="false").aim("init").err
    third = job(world, 4, "docs")
    third.aim("init")
    first.aim("key", "approve", "docs", key_of(third).fingerprint)
    assert "every key of docs" in first.aim("key", "revoke", "docs", key_of(second).fingerprint).err


def test_a_lost_key_is_reported_once_and_a_backup_brings_it_back(world, backend, frontend):
    backup, config = world.root / "keys.json", Path(backend.env["AIM_CONFIG_DIR"])
    frontend.send("backend", "Old", "The word is plum.", "--seal")
    backend.aim("key", "rotate")
    assert "key backup" in warnings(backend)[0]
    assert len(backend.json("key", "backup", backup)["keys"]) == 2
    assert warnings(backend) == []
    saved = backup.read_bytes()
    backend.aim("key", "backup", backup, status=1)
    assert backup.read_bytes() == saved

    shutil.rmtree(config)
    assert "key restore" in backend.aim("mail", "send", "frontend", "Lost").err
    assert not backend.aim("mail", "send", "frontend", "Still lost").err
    stopgap = key_of(backend)

    elsewhere = json.dumps({"chalkboard_keys": [json.loads(saved)["chalkboard_keys"][0] | {"holder": "../x"}]})
    for damaged in (saved[:300], b"{}", b'{"chalkboard_keys": [1]}', elsewhere.encode()):
        backup.write_bytes(damaged)
        assert "Nothing was restored" in backend.aim("key", "restore", backup, status=1).err
    backup.write_bytes(saved.decode().replace("\n", "\r\n").encode("utf-16"))
    assert [len(backend.json("key", "restore", backup)["keys"]) for _ in range(2)] == [2, 0]
    assert stopgap.path.exists()
    assert "plum" in backend.check()[0]["body"]
    backend.send("frontend", "Back")
    assert trusts(frontend) == {"Lost": "unsigned", "Still lost": "unsigned", "Back": "verified"}


def test_a_fleet_is_warned_of_its_only_keys_once(world):
    lead, in_job = world.agent("lead", repository=True), {"CI": "true"}
    git(lead.folder, "commit", "-q", "--allow-empty", "-m", "Start")
    said = lead.aim("fleet", "add", "w1", "w2", "w3", "lead#review", env=in_job).err
    assert said.count("only key") == 1 and "only key of w1, w2, w3." in said and "`aim key issue --as w1`" in said
    assert "PRIVATE KEY" in lead.aim("key", "issue", "--as", "w1", env=in_job).out
    assert "only key" not in lead.aim("fleet", "add", "w1", "w2", env=in_job).err
    assert "only key" not in lead.aim("fleet", "add", "w4").err
