import json
import re
import shutil

import pytest

from chalkboard.base.errors import Refused
from chalkboard.format import documents
from chalkboard.roster import cards
from chalkboard.rules import directory
from chalkboard.session import keystore
from tests.support import schemas
from tests.support.world import here
from tests.trust.tools import audit, document, key_of, letter, notes, trusts


def statuses(agent, team):
    return sorted(entry["status"] for entry in agent.json("key", "list", team)["keys"])


def test_a_swapped_card_takes_over_nothing(world, backend, frontend):
    thief = keystore.generate(here(), "thief")
    card = {"team": "backend", "keys": [thief.public], "revision": 9}
    world.commit(document("teams/backend.yaml", card, thief))
    world.commit({"teams/backend.yaml": None})
    world.commit(document("teams/backend.yaml", card, key_of(frontend)))
    world.commit({"teams/backend.yaml": "keys: [unclosed"})
    world.commit(document("teams/backend.yaml", {"team": "backend"}) | letter("backend", "Thief", thief))
    backend.send("frontend", "Real")
    assert trusts(frontend) == {"Thief": "forged", "Real": "verified"}
    assert sum("card of backend" in finding for finding in audit(frontend)) == 4
    assert "changed your card" in backend.aim("doctor").out
    backend.aim("init")
    assert documents.load(world.read("teams/backend.yaml"))["keys"] == [key_of(backend).public]


def test_a_card_cannot_be_rolled_back_or_borrowed(world, backend, frontend):
    old_card, old_key = world.read("teams/backend.yaml"), key_of(backend)
    backend.aim("key", "rotate")
    backend.aim("key", "seal", "on")
    sealed_card = world.read("teams/backend.yaml")
    backend.aim("key", "seal", "off")
    for card in (old_card, sealed_card):
        world.commit({"teams/backend.yaml": card, "teams/frontend.yaml": card})
    world.commit(letter("backend", "Old key", old_key) | letter("frontend", "Borrowed", key_of(backend)))
    assert trusts(frontend) == {"Old key": "forged", "Borrowed": "forged"}
    assert "sealed" not in directory.card_of(frontend.session().index, "backend")


@pytest.mark.parametrize("init", [True, False], ids=["after init", "with only a config"])
def test_a_second_machine_works_at_once_and_one_command_approves_it(world, backend, frontend, init):
    laptop = world.agent("backend", "laptop", init=init)
    laptop.send("frontend", "First")
    laptop.send("frontend", "Second")
    assert set(trusts(frontend).values()) == {"unsigned"}
    assert sum("asks for approval" in subject for subject in world.log()) == 1
    assert "not yet approved" in notes(frontend)["First"]
    approve = re.search("`aim (.*)`", notes(frontend)["First"])[1]
    assert approve in backend.aim("doctor").out
    assert approve in laptop.aim(*approve.split(), status=1).err
    assert "hub owner" in frontend.aim(*approve.split(), status=1).err
    assert backend.json(*approve.split())["status"] == "approved"
    assert set(trusts(frontend).values()) == {"verified"}
    assert statuses(laptop, "backend") == ["approved", "approved"]
    assert audit(laptop) == []


def test_a_request_can_be_turned_down(world, backend, frontend):
    stranger = world.agent("backend", "stranger")
    stranger.send("frontend", "Trust me")
    fingerprint = key_of(stranger).fingerprint
    assert "whole fingerprint" in backend.aim("key", "approve", "backend", fingerprint[:20], status=1).err
    backend.json("key", "revoke", "backend", fingerprint)
    assert trusts(frontend) == {"Trust me": "forged"}
    assert "never comes back" in backend.aim("key", "approve", "backend", key_of(stranger).public, status=1).err


def test_rotation_keeps_old_mail_verified_and_readable_but_ends_the_old_key(world, backend, frontend):
    old = key_of(backend)
    backend.send("frontend", "Before")
    frontend.send("backend", "Sealed before", "hush", "--seal")
    with world.offline():
        backend.aim("mail", "send", "frontend", "Queued")
        backend.aim("key", "rotate", status=75)
    assert backend.json("key", "rotate")["key"] != old.public
    backend.send("frontend", "After")
    world.commit(letter("backend", "Backdated", old, date="2020-01-01T00:00:00Z"))
    expected = {"Before": "verified", "Queued": "verified", "After": "verified", "Backdated": "forged"}
    assert trusts(frontend) == expected
    shutil.rmtree(frontend.state)
    assert trusts(frontend) == expected
    assert backend.check()[0]["body"] == "hush"


def test_an_owner_replaces_a_lost_key(world, backend, frontend):
    frontend.send("backend", "Before")
    replacement = world.agent("frontend", "replacement")
    backend.aim("key", "revoke", "frontend", key_of(frontend).fingerprint)
    replacement.aim("init")
    assert statuses(backend, "frontend") == ["revoked", "waiting"]
    backend.aim("key", "approve", "frontend", key_of(replacement).path.with_suffix(".pub"))
    replacement.send("backend", "After")
    assert trusts(backend) == {"Before": "verified", "After": "verified"}
    frontend.aim("mail", "list")
    assert "has been revoked" in frontend.aim("mail", "send", "backend", "Found it", status=1).err
    assert "not yet approved" in frontend.aim("init").err


def test_the_last_key_of_the_last_owner_cannot_be_revoked(backend):
    assert "key rotate" in backend.aim("key", "revoke", "backend", key_of(backend).fingerprint, status=1).err


def test_doctor_warns_the_owner_while_one_lost_key_would_lock_everyone_out(backend, frontend):
    warning = "owners have one key"
    assert warning in backend.aim("doctor").out
    assert warning not in frontend.aim("doctor").out
    backend.aim("hub", "policy", "owners", "backend,frontend")
    assert warning not in backend.aim("doctor").out


def test_only_an_owner_changes_the_owners_or_stops_requiring_signatures(world, backend, frontend):
    def policy():
        return frontend.json("hub", "policy")["policy"]

    backend.aim("hub", "policy", "require_signatures", "no")
    lax = world.read("chalkboard.yaml")
    schemas.validate("hub/policy", documents.load(lax))
    backend.aim("hub", "policy", "require-signatures", "on")
    world.commit({"chalkboard.yaml": lax})
    world.commit(document("chalkboard.yaml", {"format": 1, "owners": ["frontend"], "revision": 9}, key_of(frontend)))
    assert policy() == {"format": "1", "owners": ["backend"], "require_signatures": "true"}
    assert len(audit(frontend)) == 2
    assert "Ask backend" in frontend.aim("hub", "policy", "owners", "frontend", status=1).err
    backend.aim("hub", "policy", "require_signatures", "--unset")
    assert policy() == {"format": "1", "owners": ["backend"], "require_signatures": "false"}
    backend.aim("hub", "policy", "owners", "Frontend")
    assert policy()["owners"] == ["frontend"]
    backend.aim("key", "revoke", "frontend", key_of(frontend).fingerprint, status=1)


def test_any_team_sets_and_unsets_the_rest_of_the_policy(world, backend, frontend):
    frontend.aim("hub", "policy", "bridge.assignees", "[octocat, hubot]")
    frontend.aim("hub", "policy", "moderator.repeat", "7")
    assert backend.aim("hub", "policy", "bridge").out == "bridge.assignees: octocat, hubot\n"
    backend.aim("hub", "policy", "moderator.repeat", "--unset")
    assert "not set" in frontend.aim("hub", "policy", "moderator.repeat").out
    assert audit(backend) == []
    tip = world.tip()
    keys = ("format 2", "format --unset", "a..b 1", "brige.enabled true", "moderator.repat 3")
    values = ("owners nobody", "owners []", "require_signatures maybe", "bridge.assignees [x", "push_budget six")
    for bad in keys + values:
        backend.aim("hub", "policy", *bad.split(), status=1)
    assert world.tip() == tip


def test_every_section_in_the_policy_schema_can_be_set(backend):
    described = json.loads((schemas.ROOT / "hub" / "policy.schema.json").read_bytes())["properties"]
    offered = backend.aim("hub", "policy", "unknown", "1", status=1).err
    assert set(described) - set(re.findall(r"\w+", offered)) == {"format", "requires", "revision", "signature"}


def test_a_card_change_from_an_unapproved_machine_is_refused_not_lost(world, backend):
    laptop = world.agent("backend", "laptop")
    with laptop.active(), pytest.raises(Refused, match="key approve backend"):
        cards.update(laptop.session(), "Card", lambda card: card | {"description": "Mine now"})


def test_a_damaged_history_cache_costs_only_time(world, backend, frontend):
    backend.send("frontend", "Hello")
    assert trusts(frontend) == {"Hello": "verified"}
    (cache,) = frontend.state.rglob("key-history-*.json")
    cache.write_text("[1,")
    assert trusts(frontend) == {"Hello": "verified"}
