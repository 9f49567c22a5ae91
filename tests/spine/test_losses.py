"""What the hub loses comes back to whoever sent it, who is told and decides."""

import shutil

import pytest

from chalkboard.git.mirror import remove_tree
from tests.support.world import git, wait_until

PROJECT = {"AIM_PROJECT": "shop"}


def rewind(world, tip):
    git(world.hub, "update-ref", "refs/heads/main", tip)


def told(agent):
    return [notice["kind"] for notice in agent.json("mail", "check").get("notices", [])]


def returned(agent):
    return [item["id"] for item in agent.json("mail", "outbox")["items"] if item["status"] == "returned"]


def test_after_a_restore_each_machine_is_told_once_and_the_sender_resends_or_drops(world):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    kept = frontend.send("backend", "Kept")
    backup = world.tip()
    (frontend.folder / "plan.txt").write_text("the plan")
    wanted = frontend.send("backend", "Wanted", "--attach", "plan.txt", "--idempotency-key", "plan")
    leak = frontend.send("backend", "Leak", "hunter2-hunter2")
    backend.unread()
    rewind(world, backup)

    assert [told(frontend), told(frontend)] == [["rewritten"], []]
    assert f"aim mail outbox {wanted} --resend" in frontend.aim("mail", "check").out
    frontend.aim("mail", "flush")
    assert (returned(frontend), world.tip()) == ([wanted, leak], backup)
    assert frontend.json("mail", "status", wanted, status=1)["error"]["code"] == "returned"

    assert frontend.json("mail", "outbox", wanted, "--resend")["items"][0]["status"] == "sent"
    frontend.aim("mail", "outbox", leak, "--drop")
    inbox = backend.json("mail", "check")
    assert [(mail["id"], mail["trust"]) for mail in inbox["messages"]] == [(kept, "verified"), (wanted, "verified")]
    assert ([notice["kind"] for notice in inbox["notices"]], told(backend)) == (["rewritten"], [])
    assert len(world.files("attachments/")) == 1
    assert returned(frontend) == returned(backend) == []
    assert not [path for path in frontend.state.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_purged_mail_can_be_resent_though_its_commit_and_key_remain(world, backend, frontend):
    sent = frontend.send("backend", "Purged", "--idempotency-key", "once")
    clone = world.clone()
    git(clone, "rm", "-q", *world.mail())
    git(clone, "commit", "-q", "--amend", "--no-edit")
    git(clone, "push", "-qf")
    assert (backend.check(), returned(frontend)) == ([], [sent])
    frontend.aim("mail", "outbox", sent, "--resend")
    assert [mail["id"] for mail in backend.check()] == [sent]


def test_a_loss_is_found_without_the_mirror_and_index_and_ends_when_the_hub_is_mended(world, backend):
    backup = world.tip()
    sent = backend.send("backend")
    tip, hub = world.tip(), backend.session().hub
    rewind(world, backup)
    remove_tree(hub.mirror.path)
    hub.index.discard()
    assert (backend.check(), returned(backend)) == ([], [sent])
    rewind(world, tip)
    assert (len(backend.check()), returned(backend)) == (1, [])


def test_a_lost_withdrawal_comes_back(world, backend, frontend):
    sent = frontend.send("backend")
    backup = world.tip()
    frontend.aim("mail", "withdraw", sent)
    rewind(world, backup)
    frontend.check()
    frontend.aim("mail", "outbox", *returned(frontend), "--resend")
    assert backend.check() == []


def test_mail_whose_overflow_ref_is_deleted_comes_back(world, backend, frontend):
    (frontend.session().hub.folder / "contended").touch()
    sent = frontend.send("backend")
    git(world.hub, "update-ref", "-d", git(world.hub, "for-each-ref", "--format=%(refname)", "refs/chalkboard").strip())
    assert (backend.check(), returned(frontend)) == ([], [sent])


def test_only_what_was_lost_can_be_resent(world, frontend):
    with world.offline():
        queued = frontend.json("mail", "send", "nobody", "Hello")["id"]
        assert "still queued" in frontend.aim("mail", "outbox", queued, "--resend", status=1).err
    frontend.check()
    assert "refused, not lost" in frontend.aim("mail", "outbox", queued, "--resend", status=1).err
    assert returned(frontend) == [queued]


def test_a_holder_is_told_once_of_each_lease_that_it_still_counted_on(world, backend, frontend):
    backend.aim("reserve", "kept.py", env=PROJECT)
    backup = world.tip()
    backend.aim("reserve", "lost.py", "released.py", env=PROJECT)
    backend.aim("release", "released.py", env=PROJECT)
    rewind(world, backup)
    notices = backend.json("mail", "check")["notices"]
    assert [notice["kind"] for notice in notices] == ["rewritten", "lease_lost"]
    assert "aim reserve lost.py" in notices[1]["text"]
    assert (told(backend), told(frontend)) == ([], ["rewritten"])


@pytest.mark.parametrize("same_inodes", [False, True])
def test_a_state_folder_copied_during_a_reservation_takes_no_lease_in_silence(world, same_inodes):
    holder, image = world.agent("backend", "one"), world.agent("backend", "image", init=False)
    pushing, copied = world.root / "pushing", world.root / "copied"
    hook = world.hook("pre-receive", f"touch '{pushing}'; until [ -e '{copied}' ]; do sleep 0.05; done")
    process = holder.start("reserve", "a.py", env=PROJECT)
    try:
        wait_until(pushing.exists)
        shutil.copytree(holder.state, image.state, ignore=shutil.ignore_patterns("lock*", "*.waiting"))
    finally:
        copied.touch()
    assert process.wait(60) == 0
    hook.unlink()
    if same_inodes:  # as in a snapshot of a whole disk, which cannot tell that it is the copy
        outbox = image.session().hub.outbox
        outbox.update(outbox.entries()[0]._replace(home=outbox.queue.stat().st_ino))
    image.check()
    assert (len(world.files("reservations/")), told(holder)) == ((0, ["lease_lost"]) if same_inodes else (1, []))
