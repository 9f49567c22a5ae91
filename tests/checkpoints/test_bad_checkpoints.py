"""A checkpoint is a shortcut and never the record."""

import hashlib
import json
import time
from unittest import mock

import pytest

from chalkboard.format import checkpoint, documents, layout
from chalkboard.session import signing
from tests.checkpoints.conftest import is_light
from tests.support.world import git
from tests.trust.tools import audit, card, commit, fork, key_of, letter, merge, owners


def rewrite(old, key, change=lambda rows: rows, **fields):
    rows = change([json.loads(line) for line in old.world.read(checkpoint.ROWS).splitlines()])
    text = "".join(json.dumps(row) + "\n" for row in rows)
    heading = documents.load(old.world.read(layout.CHECKPOINT)) | {"signature": None} | fields
    heading["rows_sha256"] = hashlib.sha256(text.encode()).hexdigest()
    old.world.commit({checkpoint.ROWS: text, layout.CHECKPOINT: signing.signed(documents.dump(heading), key)})


def assert_ignored(old, why, invitation=None):
    agent = old.newcomer(invitation=invitation)
    assert f"warning: The hub's checkpoint {why}" in agent.joined.err
    assert not is_light(agent) and owners(agent) == ["backend"]
    sent = old.backend.send("docs")
    assert [(mail["id"], mail["trust"]) for mail in agent.check()] == [(sent, "verified")]


def test_one_signed_by_a_member_or_by_nobody_is_ignored_found_and_replaced(old):
    old.age()
    written = old.sweep()
    rewrite(old, None)
    rewrite(old, key_of(old.frontend))
    assert_ignored(old, "is not signed by an owner")
    assert sum("the checkpoint is not signed" in line for line in audit(old.backend)) == 2
    assert old.sweep() == written + 1 and is_light(old.newcomer("ops"))


@pytest.mark.parametrize("is_invitation_newer", [False, True])
@pytest.mark.parametrize("signer", ["frontend", "backend"])
def test_no_checkpoint_changes_who_owned_the_hub_at_the_invitation(old, signer, is_invitation_newer):
    def frontend_first(rows):
        cards = {row[2]: row for row in rows if row[0] == "document"}
        ours, theirs = cards["teams/backend.yaml"], cards["teams/frontend.yaml"]
        ours[3], theirs[3] = theirs[3], ours[3]
        return rows

    old.age()
    rewrite(old, key_of(getattr(old, signer)), frontend_first)
    assert_ignored(old, "does not lead back", old.invite() if is_invitation_newer else None)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: [],
        lambda rows: [*rows, 7],
        lambda rows: [*rows, ["copy", "x"]],
        lambda rows: [*rows, ["tasks", [[]]]],
        lambda rows: [row for row in rows if row[0] != "commit"],
        lambda rows: [[*row[:1], "0" * 40, *row[2:]] if row[0] == "event" else row for row in rows],
    ],
)
def test_rows_of_any_wrong_shape_are_damage(old, change):
    old.age()
    rewrite(old, key_of(old.backend), change)
    assert_ignored(old, "")


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({checkpoint.ROWS: "[]\n"}, "is damaged"),
        ({checkpoint.ROWS: None}, "is damaged"),
        ({layout.CHECKPOINT: b"\xff\x00"}, ""),
        ({layout.CHECKPOINT: "kind: checkpoint\nversion: 9\n"}, "was written by another version"),
    ],
)
def test_damaged_files_are_ignored(old, files, why):
    old.age()
    old.world.commit(files)
    assert_ignored(old, why)


def test_one_far_behind_is_fetched_down_to_and_one_further_is_stale(old):
    old.age()
    old.past.add(10)
    assert is_light(old.newcomer("ops"))
    old.past.add(10)
    assert_ignored(old, "is stale")


def test_one_whose_signer_has_since_been_revoked_is_ignored(old):
    old.age()
    revoked = key_of(old.backend).fingerprint
    old.backend.json("key", "rotate")
    assert key_of(old.backend).fingerprint != revoked
    assert_ignored(old, "is not signed by an owner")


def test_one_that_hides_unread_mail_is_ignored(old):
    hidden = old.backend.send("frontend")
    old.age()
    rewrite(old, key_of(old.backend), lambda rows: [row for row in rows if hidden not in json.dumps(row[2:4])])
    assert_ignored(old, "does not agree with the hub's files")


def test_the_audit_finds_what_an_owner_left_out(old):
    old.world.agent("ops", "three")
    old.backend.json("pause", "ops", "--reason", "Wait")
    old.age()
    assert audit(old.backend) == []
    rewrite(old, key_of(old.backend), lambda rows: [row for row in rows if row[0] != "pauses"])
    agent = old.newcomer()
    (finding,) = audit(agent)
    assert "the checkpoint differs from the history that it stands for, in its pauses rows" in finding
    assert "PAUSED" in agent.aim("status").out


def test_a_side_that_is_short_cannot_pass_for_the_line(old):
    """The true side reaches back further than the first fetch, so it would seem not to come from the checkpoint."""
    old.age()
    attacker = fork(old.world, "attacker")
    old.world.agent("ops", "three")
    old.past.add(8)
    commit(attacker, card("ops", key_of(old.frontend)))
    merge(old.world, attacker, "-X", "ours")
    agent = old.newcomer()
    old.world.commit(letter("ops", "Trust me", key_of(old.frontend), to="docs"))
    assert [mail["trust"] != "verified" for mail in agent.check()] == [True]


def test_a_purge_by_name_takes_the_file_that_a_checkpoint_keeps(old):
    owed = old.backend.send("frontend", "Owed")
    old.frontend.check()
    old.backend.json("postmaster", "prune", "--older-than", "0")
    old.age()
    assert git(old.world.clone(), "ls-files", f"*_{owed}.md").startswith(checkpoint.KEPT)


def test_a_file_that_is_written_as_it_was_does_not_make_its_writers_checkpoint_false(old):
    with mock.patch("time.time", return_value=time.time()):
        old.backend.aim("reserve", "src", env={"AIM_PROJECT": "shop"})
        old.backend.aim("renew", env={"AIM_PROJECT": "shop"})
    assert not git(old.world.hub, "diff", "HEAD~", "HEAD")
    old.age()
    assert audit(old.backend) == []
