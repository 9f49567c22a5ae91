"""Claims, finishes and takeovers, killed at every durable step."""

import pytest

from chalkboard.index import work
from chalkboard.rules import leases
from tests.spine.test_crashes import runs

pytestmark = pytest.mark.slow


def holder(observer, key):
    """The task's stage and owner, as another machine sees them. Its files must be its owner's, and nobody else's."""
    session = observer.session()
    session.hub.sync()
    row = work.task(session.index, key)
    held = [lease.holder for lease in leases.live(session.index) if lease.pattern.startswith(f"{key}/")]
    assert held == [row.owner] * 2 * (row.stage == "held"), (key, row, held)
    return row.stage, row.owner


def add(lead, key):
    lead.aim("task", "add", "Work", "--key", key, "--files", f"{key}/a.py", "--files", f"{key}/b.py")


def test_a_claim_killed_at_any_step_leaves_one_owner_with_its_leases_or_none(crew):
    lead, w1, w2 = crew
    outcomes = set()
    for key, run in runs(w1, more_than=15):
        add(lead, key)
        printed = key in run("task", "claim", key).out
        at_once = holder(lead, key)
        rival_won = w2.aim("task", "claim", key, status=None).status == 0
        assert rival_won == (at_once == ("free", None))
        w1.aim("mail", "flush")
        stage, owner = holder(lead, key)
        assert owner == ("w2" if rival_won else "w1" if stage == "held" else None) and (owner == "w1" or not printed)
        outcomes.add((at_once[1], owner))
        lead.aim("task", "cancel", key)
    assert outcomes == {(None, "w2"), ("w1", None), ("w1", "w1")}


def test_a_done_killed_at_any_step_is_whole_or_not_at_all_and_tells_once(crew):
    lead, w1, _ = crew
    outcomes = set()
    for key, run in runs(w1, more_than=10):
        add(lead, key)
        w1.aim("task", "claim", key)
        run("task", "done", key)
        at_once = holder(lead, key)[0]
        w1.aim("mail", "flush")
        outcomes.add((at_once, holder(lead, key)[0]))
        w1.aim("task", "done", key)
        assert holder(lead, key) == ("done", "w1")
        assert [mail["subject"] for mail in lead.unread()].count(f"{key} is done: Work") == 1
    assert outcomes == {("held", "held"), ("held", "done"), ("done", "done")}


def test_a_takeover_killed_at_any_step_moves_everything_or_nothing(crew):
    lead, w1, w2 = crew
    outcomes = set()
    for key, run in runs(w2, more_than=15):
        add(lead, key)
        w1.aim("task", "claim", key)
        run("task", "takeover", "w1", "--reason", "Gone")
        at_once = holder(lead, key)
        w2.aim("mail", "flush")
        assert holder(lead, key) == at_once
        outcomes.add(at_once)
        lead.aim("task", "cancel", key)
    assert outcomes == {("held", "w1"), ("held", "w2")}
