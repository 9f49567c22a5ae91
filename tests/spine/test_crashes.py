"""Real processes, killed at every durable step and in the middle of Git's own work."""

import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from itertools import count

import psutil
import pytest

from chalkboard.delivery import lock
from tests.support import crashing
from tests.support.world import git, wait_until


def crash(agent, step, *arguments):
    result = agent.run(step, *arguments, program=crashing.PROGRAM, status=None)
    assert result.status in (0, crashing.KILLED), result
    return result


def named(world, word):
    return [path for path in world.mail() if f"_{word}_" in path]


def test_a_send_killed_at_any_step_arrives_once_if_it_was_accepted(world, backend, frontend):
    hub, outcomes = frontend.session().hub, set()
    for step in count(1):
        # The hub moves first, so that the send goes through a lost push and a fetch.
        world.commit({"notes.txt": str(step)})
        result = crash(frontend, step, "mail", "send", "backend", f"step{step}")
        queued, landed = bool(hub.outbox.names()), bool(named(world, f"step{step}"))
        outcomes.add((queued, landed))
        assert frontend.json("mail", "flush")["queued"] == 0
        assert len(named(world, f"step{step}")) == (queued or landed), step
        if result.status == 0:
            break
    assert outcomes == {(False, False), (True, False), (True, True), (False, True)}
    assert step > 15
    git(world.hub, "fsck", "--strict")


def test_a_check_killed_at_any_step_reads_nothing_unseen(world, backend, frontend):
    outcomes = set()
    for step in count(1):
        message_id = frontend.send("backend", f"step{step}")
        result = crash(backend, step, "mail", "check")
        shown = message_id in result.out
        shown_again = message_id in [mail["id"] for mail in backend.check()]
        assert shown or shown_again, step
        outcomes.add((shown, shown_again))
        (path,) = named(world, f"step{step}")
        assert "/archive/" in path
        if result.status == 0:
            break
    assert outcomes == {(False, True), (True, True), (True, False)}
    assert step > 15


def test_a_first_command_killed_while_joining_needs_no_repair(world, backend):
    newcomer = world.agent("newcomer", "new", init=False)
    for step in range(1, 13):
        shutil.rmtree(newcomer.state, ignore_errors=True)
        crash(newcomer, step, "mail", "list")
        assert newcomer.json("mail", "list")["sync_age_seconds"] is not None


@pytest.mark.parametrize("victim", ["holder", "git", "both"])
def test_killing_the_holder_or_its_git_mid_push_loses_nothing(world, backend, frontend, victim):
    pushing, go_on = world.root / "pushing", world.root / "go-on"
    hook = world.hook("pre-receive", f"touch '{pushing}'; for i in $(seq 999); do [ -e '{go_on}' ] || sleep 0.05; done")
    sender = frontend.start("mail", "send", "backend", "survivor")
    wait_until(pushing.exists)
    hook.unlink()
    children = psutil.Process(sender.pid).children(recursive=True)
    for process in [sender] * (victim != "git") + children * (victim != "holder"):
        try:
            process.kill()
        except psutil.NoSuchProcess:
            continue
    go_on.touch()
    sender.wait(60)
    frontend.send("backend", "next")
    assert sorted(mail["subject"] for mail in backend.check()) == ["next", "survivor"]


def test_stale_locks_in_the_mirror_and_in_a_local_hub_are_cleared(world, backend, frontend):
    mirror = frontend.session().hub.mirror.path
    world.commit({"notes.txt": "moved"})
    for path in (mirror / "refs/heads/main.lock", mirror / "packed-refs.lock", world.hub / "refs/heads/main.lock"):
        path.touch()
        os.utime(path, (time.time() - 60,) * 2)
    frontend.send("backend")
    assert len(backend.check()) == 1


def scribble(path, start=0):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * max(100, path.stat().st_size - start))


DAMAGE = {
    "index overwritten": lambda hub: scribble(hub.index.path),
    "index pages overwritten": lambda hub: scribble(hub.index.path, 8192),
    "index emptied": lambda hub: hub.index.path.write_bytes(b""),
    "index deleted": lambda hub: hub.index.path.unlink(),
    "mirror deleted": lambda hub: hub.mirror.discard(),
    "mirror without objects": lambda hub: (hub.mirror.path / "objects").rename(hub.folder / "lost"),
    "mirror without HEAD": lambda hub: (hub.mirror.path / "HEAD").unlink(),
    "mirror's branch emptied": lambda hub: (hub.mirror.path / "refs/heads/main").write_bytes(b""),
    "mirror's objects emptied": lambda hub: [
        (path.chmod(0o600), path.write_bytes(b"")) for path in hub.mirror.path.glob("objects/??/*")
    ],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_state_is_rebuilt_and_the_queue_survives(world, backend, frontend, damage):
    frontend.send("backend", "before")
    with world.offline():
        frontend.aim("mail", "send", "backend", "queued")
    hub = frontend.session().hub
    with closing(sqlite3.connect(hub.index.path)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    DAMAGE[damage](hub)
    frontend.run("mail", "send", "backend", "after")
    assert len(world.mail()) == 3
    assert [mail["subject"] for mail in backend.run("mail", "check", "--json").json["messages"]] == [
        "before",
        "queued",
        "after",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="children do not inherit the lock on Windows")
def test_a_grandchild_of_a_killed_holder_cannot_keep_the_lock(world, backend, frontend, monkeypatch):
    monkeypatch.setattr(lock, "_ORPHAN_GRACE", 0.2)
    noted = world.root / "pid"
    hook = world.hook(
        "post-receive", f"sleep 120 >/dev/null 2>&1 & echo $! > '{noted}.tmp'; mv '{noted}.tmp' '{noted}'; sleep 1"
    )
    sender = frontend.start("mail", "send", "backend", "first")
    wait_until(noted.exists)
    sender.kill()
    hook.unlink()
    grandchild = psutil.Process(int(noted.read_text()))
    try:
        assert any("lock-children" in file.path for file in grandchild.open_files())
        frontend.send("backend", "second")
    finally:
        grandchild.kill()
    assert len(world.mail()) == 2
