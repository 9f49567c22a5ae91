import time
from unittest import mock

from chalkboard.base import clock
from chalkboard.operations import Operation
from chalkboard.operations.prune import PrunePayload


def old(message_id, to="backend"):
    return (
        f"---\nid: {message_id}\nfrom: veteran\nto: {to}\nsubject: Old news\ndate: 2020-01-02T03:04:05Z\n---\n\nkumquat"
    )


def test_only_old_read_mail_leaves_the_tree_and_a_new_machine_still_finds_it(world, backend, frontend):
    world.commit(
        {
            "inbox/backend/a.md": old("acked"),
            "inbox/backend/b.md": old("owing"),
            "inbox/backend/c.md": old("shared", "backend, frontend"),
            "inbox/frontend/c.md": old("shared", "backend, frontend"),
            "quarantine/backend/d.md": old("held"),
        }
    )
    recent = frontend.send("backend", "Recent")
    backend.check()
    backend.aim("mail", "ack", "acked", "shared", recent)
    before = world.files()

    plan = backend.json("postmaster", "prune", "--older-than", "30d", "--dry-run")
    assert (plan["status"], plan["messages"], plan["events"], world.files()) == ("dry_run", 3, 1, before)
    done = backend.json("postmaster", "prune", "--older-than", "30d")
    assert (done["status"], done["messages"], done["events"]) == ("pruned", 3, 1)
    gone = sorted(set(before) - set(world.files()))
    assert [path.split("/")[0] for path in gone] == ["events", "inbox", "inbox", "inbox"]
    assert [path.split("/")[-1] for path in gone[1:]] == ["a.md", "b.md", "c.md"]
    assert "inbox/frontend/c.md" in world.files()
    tip = world.tip()
    assert "Nothing to prune" in frontend.aim("postmaster", "prune", "--older-than", "30").out
    assert world.tip() == tip

    newcomer = world.agent("backend", "new", init=False)
    found = {mail["id"] for mail in newcomer.json("mail", "search", "kumquat")["messages"]}
    assert found >= {"acked", "owing", "shared"}
    assert newcomer.json("mail", "status", "acked")["recipients"][0]["state"] == "acknowledged"
    assert newcomer.json("export", "all")["messages"] == 5
    assert newcomer.unread() == []
    backend.aim("mail", "ack", "owing")
    assert backend.json("mail", "status", "owing")["recipients"][0]["state"] == "acknowledged"


def test_a_retried_send_stays_one_message_after_pruning(world, backend, frontend):
    first = backend.send("frontend", "Once", "--idempotency-key", "k")
    frontend.check()
    backend.session().hub.submit([Operation("prune-all", "postmaster", PrunePayload(before=clock.stamp(2**33)))])
    assert world.mail() == []
    assert backend.send("frontend", "Once", "--idempotency-key", "k") == first
    assert world.mail() == []


def test_an_age_of_zero_takes_mail_from_this_very_second(world, backend, frontend):
    with mock.patch("time.time", return_value=time.time()):
        backend.send("frontend", "Just now")
        frontend.check()
        assert backend.json("postmaster", "prune", "--older-than", "0")["messages"] == 1
    assert world.mail() == []


def test_an_inbox_that_held_only_old_mail_and_its_duplicate_survives(world):
    world.commit({"inbox/quiet/archive/a.md": old("same", "quiet"), "inbox/quiet/escalated/a.md": old("same", "quiet")})
    agent = world.agent("backend", init=False)
    assert agent.json("postmaster", "prune", "--older-than", "1w")["messages"] == 2
    assert world.files() == ["inbox/quiet/.gitkeep"]
    agent.send("quiet")


def test_a_prune_that_the_hub_turns_away_is_reported_as_queued_and_lands_later(world, backend):
    world.commit({"inbox/backend/archive/a.md": old("a")})
    hook = world.hook("pre-receive", "exit 1")
    assert backend.json("postmaster", "prune", "--older-than", "1d")["status"] == "queued"
    hook.unlink()
    backend.aim("mail", "flush")
    assert world.mail() == []
