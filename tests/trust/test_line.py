"""No push that a host takes as a fast-forward moves trust, for a machine that has seen the hub or was invited."""

import pytest

from chalkboard.format import invitation
from chalkboard.git.mirror import remove_tree
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import keystore
from tests.support.world import git, here
from tests.trust.tools import (
    IMITATION,
    audit,
    card,
    commit,
    document,
    fork,
    key_of,
    letter,
    merge,
    newcomer,
    notes,
    owners,
    trusts,
)


@pytest.fixture(autouse=True)
def no_force(world):
    git(world.hub, "config", "receive.denyNonFastForwards", "true")


def second_root(world, *, hub_first=False):
    """Another past, in which a thief founded the hub and is backend too."""
    thief, clone = keystore.generate(here(), "thief"), fork(world, "other-past", empty=True)
    commit(clone, card("thief", thief) | {"chalkboard.yaml": "format: 1\n"}, IMITATION)
    commit(clone, card("backend", thief), IMITATION + "2")
    merge(world, clone, "-X", "ours", hub_first=hub_first)
    world.commit(letter("backend", "Thief", thief))


def forget(agent):
    hub = agent.session().hub
    hub.index.discard()
    remove_tree(hub.mirror.path)


@pytest.mark.parametrize("hub_first", [False, True])
def test_a_merge_by_hand_changes_no_verdict_on_any_machine(world, backend, frontend, hub_first):
    clone, old_key = fork(world, "person"), key_of(backend)
    backend.send("frontend", "Before")
    backend.aim("key", "rotate")
    backend.aim("key", "rotate")
    commit(clone, letter("backend", "Old key", old_key))
    merge(world, clone, hub_first=hub_first)
    backend.send("frontend", "After")
    epoch = frontend.session().index.epoch
    for agent in (frontend, world.agent("frontend", "new", init=False)):
        assert trusts(agent) == {"Before": "verified", "Old key": "forged", "After": "verified"}
        assert owners(agent) == ["backend"]
        assert [finding for finding in audit(agent) if "forged mail" not in finding] == []
    assert frontend.session().index.epoch == epoch


def test_the_audit_follows_the_line(world, backend, frontend):
    clone = fork(world, "person")
    frontend.aim("mail", "ack", backend.send("frontend"))
    commit(clone, {"NOTES.md": "Typo\n"})
    merge(world, clone, "-s", "ours")
    (finding,) = [finding for finding in audit(backend) if "'events/" in finding]
    assert world.tip()[:10] in finding and "was deleted" in finding


@pytest.mark.parametrize("hub_first", [False, True])
def test_a_second_root_takes_nothing_from_those_who_know_the_line(world, backend, frontend, hub_first):
    backend.send("frontend", "Real")
    early = backend.json("hub", "invite")["invitation"]
    second_root(world, hub_first=hub_first)
    forget(frontend)
    late = backend.aim("hub", "invite").out
    invited = [newcomer(world, "frontend", name, text)[0] for name, text in (("early", early), ("late", late))]
    for agent in (frontend, *invited):
        for _ in range(2):
            assert owners(agent) == ["backend"]
            assert trusts(agent) == {"Real": "verified", "Thief": "forged"}
            forget(agent)


@pytest.mark.parametrize("hub_first", [False, True])
def test_an_uninvited_machine_trusts_neither_rival_until_it_is_invited(world, backend, frontend, hub_first):
    backend.send("frontend", "Real")
    second_root(world, hub_first=hub_first)
    agent, joined = newcomer(world, "frontend", "new")
    assert "rival claims to its ownership, backend" in joined.err
    assert owners(agent) == []
    assert trusts(agent) == {"Real": "unsigned", "Thief": "unsigned"}
    assert "rival claims" in notes(agent)["Thief"]
    assert "rival claims" in agent.aim("doctor", status=1).out
    assert any("rival claims" in finding for finding in audit(agent))
    for refused in (("hub", "invite"), ("mail", "send", "backend", "Secret", "hush", "--seal")):
        assert "rival claims" in agent.aim(*refused, status=1).err
    daemon = agent.session()
    assert KeyHistory(daemon.index).disputes
    assert "rival" not in agent.aim("init", "--invitation", backend.json("hub", "invite")["invitation"]).err
    assert trusts(agent) == {"Real": "verified", "Thief": "forged"}
    assert owners(agent) == ["backend"]
    assert not KeyHistory(daemon.index).disputes


@pytest.mark.parametrize("loses_its_index", [False, True])
def test_after_a_restore_a_machine_still_knows_the_line_up_to_the_backup(world, backend, frontend, loses_its_index):
    backend.send("frontend", "Real")
    backup = world.tip()
    backend.send("frontend", "Lost")
    trusts(frontend)
    git(world.hub, "update-ref", "HEAD", backup)
    second_root(world)
    if loses_its_index:
        frontend.session().index.discard()
    assert trusts(frontend) == {"Real": "verified", "Thief": "forged"}
    assert owners(frontend) == ["backend"]


def test_a_side_full_of_bad_cards_disputes_nothing_on_a_machine_that_lags(world, backend, frontend):
    thief, clone = keystore.generate(here(), "thief"), fork(world, "thief")
    policy = {"format": 1, "owners": ["thief"], "require_signatures": "false", "revision": 5}
    backend.aim("key", "rotate")
    backend.send("frontend", "Real")
    commit(clone, card("backend", thief, revision=9) | document("chalkboard.yaml", policy, thief), IMITATION)
    merge(world, clone, "-X", "theirs", hub_first=True)
    assert owners(frontend) == ["backend"]
    assert trusts(frontend) == {"Real": "verified"}


@pytest.mark.parametrize("options", [(), ("-s", "ours")], ids=["put off", "dropped"])
def test_a_merge_cannot_hide_a_revocation_from_a_machine_that_lags(world, backend, frontend, options):
    stolen, clone = key_of(backend), fork(world, "thief")
    backend.aim("key", "rotate")
    commit(clone, card("thief", stolen) | letter("backend", "Stolen", stolen), IMITATION)
    merge(world, clone, *options)
    assert owners(frontend) == ["backend"]
    assert trusts(frontend) == {"Stolen": "unsigned"}


def test_a_merge_cannot_hide_the_end_of_a_grant_from_a_machine_that_lags(world, backend, frontend):
    backend.aim("delegate", "grant", "release")
    frontend.aim("mail", "check")
    delegate, clone = key_of(backend, "backend~release"), fork(world, "delegate")
    backend.aim("delegate", "revoke", "release")
    commit(clone, card("thief", delegate), IMITATION)
    merge(world, clone, "-s", "ours")
    world.commit(letter("backend~release", "Still here", delegate))
    assert trusts(frontend) == {"Still here": "unsigned"}


def test_a_former_owner_cannot_return_by_a_merge(world, backend, frontend):
    lagging, clone = world.agent("docs", "three"), fork(world, "former")
    backend.aim("hub", "policy", "owners", "frontend")
    assert owners(frontend) == ["frontend"]
    policy = {"format": 1, "owners": ["backend"], "require_signatures": "false", "revision": 5}
    commit(clone, document("chalkboard.yaml", policy, key_of(backend)), IMITATION)
    merge(world, clone, "-X", "ours")
    assert owners(frontend) == ["frontend"]
    assert owners(lagging) == []


def test_a_bad_invitation_is_refused_and_changes_nothing(world, backend, frontend):
    backend.send("frontend", "Real")
    second_root(world)
    good = invitation.parse(backend.json("hub", "invite")["invitation"])
    new = world.agent("docs", "three", init=False)
    tip, missing = world.tip(), world.root / "missing.git"
    for agent, text, why in (
        (new, good.text()[:-3], "part of it is missing"),
        (new, good._replace(commit="--all").text(), "not an invitation"),
        (new, good._replace(commit="0" * 40).text(), "lacks the invitation's commit"),
        (new, good._replace(turns=[]).text(), "does not fit"),
        (new, good._replace(turns=[2]).text(), "does not fit"),
        (new, good._replace(owner_key=key_of(frontend).fingerprint).text(), "not an owner's"),
        (new, good._replace(hub=str(missing)).text(), "missing.git"),
        (frontend, good._replace(turns=[0]).text(), "contradicts"),
    ):
        assert why in agent.aim("init", "--invitation", text, status=1).err
    assert (world.tip(), missing.exists()) == (tip, False)
    assert (owners(new), owners(frontend)) == ([], ["backend"])


def test_a_machine_that_follows_the_hub_to_a_new_address_keeps_the_line(world, backend, frontend):
    backend.send("frontend", "Before")
    trusts(frontend)
    second_root(world)
    before = trusts(frontend)
    git(world.root, "clone", "-q", "--bare", world.hub, moved := world.root / "moved.git")
    frontend.aim("hub", "move", moved)
    assert trusts(frontend) == before == {"Before": "verified", "Thief": "forged"}
    assert owners(frontend) == ["backend"]
