"""Who writes checkpoints, when, and what the policy takes out of the tree."""

import pytest

from chalkboard.format import layout
from chalkboard.operations import founding
from tests.checkpoints.conftest import is_light
from tests.support.world import git
from tests.trust.tools import audit, commit, fork, merge


def test_a_sweep_writes_one_when_it_is_due_and_only_with_a_key_for_it(old):
    old.frontend.aim("postmaster", "sweep")
    old.backend.aim("postmaster", "sweep", "--dry-run")
    assert old.world.files("checkpoint/") == []
    assert old.sweep() == old.sweep() == 1
    old.past.add(3)
    assert old.sweep() == 1
    old.past.add(3)
    assert old.sweep() == 2
    assert audit(old.frontend) == []


def test_an_approved_postmaster_writes_them_too(old):
    issued = old.backend.json("key", "issue", "postmaster")
    postmaster = old.world.agent("postmaster", "job", init=False)
    postmaster.aim("postmaster", "sweep", env={"AIM_KEY": issued["secret"]})
    assert is_light(old.newcomer())


def test_one_follows_a_merge_soon(old):
    clone = fork(old.world, "person")
    old.age()
    written = old.sweep()
    commit(clone, {"NOTES.md": "Typo\n"})
    merge(old.world, clone)
    assert old.sweep() == written + 1 and is_light(old.newcomer())


def test_the_policy_keeps_the_latest_read_mail_and_all_that_is_open(old):
    assert old.backend.json("hub", "policy", "keep_read")["policy"] == {"keep_read": "1000"}
    owed = old.backend.send("frontend", "Owed")
    old.frontend.check()
    unread = old.backend.send("frontend", "Unread")
    old.backend.json("decide", "We use UTC")
    old.backend.json("hub", "policy", "keep_read", "10")
    old.age(40)
    in_tree = "\n".join(old.world.mail())
    assert all(wanted in in_tree for wanted in (owed, unread, *old.past.ids[-10:]))
    assert [number for number, gone in enumerate(old.past.ids[:-10]) if gone in in_tree] == []
    events = [old.world.read(path) for path in old.world.files("events/")]
    assert len(events) <= 12 and any("We use UTC" in event for event in events)
    assert old.frontend.json("mail", "search", "ABC-3")["messages"]
    assert audit(old.frontend) == []


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_a_person_who_archives_by_hand_can_pull_after_their_archive_was_pruned(old, how):
    old.world.commit({f"inbox/visitor/20200101_{name}.md": f"The {name} note\n" for name in ("first", "second")})
    clone = fork(old.world, "person")
    (archive := clone / "inbox/visitor/archive").mkdir()
    first, second = sorted(archive.parent.glob("*.md"))
    first.rename(archive / first.name)
    commit(clone, {})
    git(clone, "push", "-q")
    old.backend.aim("postmaster", "prune", "--older-than", "365d")
    old.sweep()
    assert any(first.name in path for path in old.world.files("checkpoint/kept/"))
    second.rename(archive / second.name)
    commit(clone, {})
    git(clone, "pull", "-q", how)
    assert (archive / second.name).exists()


def test_an_older_hub_loses_nothing_and_is_offered_the_policy(old, monkeypatch):
    monkeypatch.setattr(founding, "KEEP_READ", 10)
    old.world.commit({layout.POLICY: "format: 1\n"})
    old.age()
    assert len(old.world.mail()) == 50 and is_light(old.newcomer())
    assert "hub policy keep_read 10" in old.backend.aim("doctor", status=None).out
    old.backend.json("hub", "policy", "keep_read", "10")
    assert "keep_read" not in old.backend.aim("doctor", status=None).out
