"""Real processes, killed at every durable step and in the middle of Git's own work."""

import os
import re
import shutil
import sqlite3
import sys
import threading
import time
from contextlib import closing, suppress
from functools import partial

import psutil
import pytest

from chalkboard.delivery import lock
from tests.support import crashing
from tests.support.world import git, wait_until


def crash(agent, step, *arguments):
    result = agent.run(step, *arguments, program=crashing.PROGRAM, status=None)
    assert (result.status, result.err.splitlines()[-1:]) == (crashing.KILLED, [f"killed at step {step}"]), result
    return result


def rehearse(agent, *arguments):
    """Run the command to its end. Gives its result and its number of steps."""
    result = agent.run(0, *arguments, program=crashing.PROGRAM)
    return result, int(re.fullmatch(r"finished after (\d+) steps", result.err.splitlines()[-1])[1])


def runs(agent, more_than):
    """Ways to run a command: to its end, which counts its steps, and killed at each of those. Each has a name."""
    counts = []

    def whole(*arguments):
        result, steps = rehearse(agent, *arguments)
        counts.append(steps)
        return result

    yield "first", whole  # a machine's first run does more than the later ones
    yield "counted", whole
    assert counts[1] > more_than
    for step in range(1, counts[1] + 1):
        yield f"step{step}", partial(crash, agent, step)
    yield "last", whole
    assert counts[2] == counts[1], "the kills did not cover a whole run"


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def named(world, word):
    return [path for path in world.mail() if f"_{word}_" in path]


def test_a_kill_that_never_happens_fails(backend):
    _, steps = rehearse(backend, "--version")
    with pytest.raises(AssertionError, match="finished after"):
        crash(backend, steps + 1, "--version")
    process = backend.start("--version")
    process.communicate()
    with pytest.raises(AssertionError, match="already ended"):
        crashing.kill(process)


@pytest.mark.slow
def test_a_send_with_a_large_attachment_killed_at_any_step_arrives_whole_or_not_at_all(world, backend, frontend):
    outcomes = set()
    for step, run in runs(frontend, more_than=12):
        (frontend.folder / "large.txt").write_text(content := step.ljust(1_100_000))
        run("mail", "send", "backend", step, "--attach", "large.txt")
        accepted = bool(frontend.session().hub.outbox.names() or named(world, step))
        outcomes.add(accepted)
        assert frontend.json("mail", "flush")["queued"] == 0
        assert len(named(world, step)) == accepted, step
        for path in named(world, step):
            assert world.read(re.search(r"attachments/[\w/.]+", world.read(path))[0]) == content
    assert outcomes == {False, True}


@pytest.mark.slow
def test_a_send_killed_at_any_step_arrives_once_if_it_was_accepted(world, backend, frontend):
    hub, outcomes = frontend.session().hub, set()
    for step, run in runs(frontend, more_than=15):
        # The hub moves first, so that the send goes through a lost push and a fetch.
        world.commit({"notes.txt": step})
        run("mail", "send", "backend", step)
        queued, landed = bool(hub.outbox.names()), bool(named(world, step))
        outcomes.add((queued, landed))
        assert frontend.json("mail", "flush")["queued"] == 0
        assert len(named(world, step)) == (queued or landed), step
    assert outcomes == {(False, False), (True, False), (True, True), (False, True)}
    git(world.hub, "fsck", "--strict")


@pytest.mark.slow
def test_a_check_killed_at_any_step_reads_nothing_unseen(world, backend, frontend):
    outcomes = set()
    for step, run in runs(backend, more_than=15):
        # Receipts owed would pile up, and add steps to the later checks.
        message_id = frontend.send("backend", step, "--no-ack")
        shown = message_id in run("mail", "check").out
        shown_again = message_id in [mail["id"] for mail in backend.check()]
        assert shown or shown_again, step
        outcomes.add((shown, shown_again))
        (path,) = named(world, step)
        assert "/archive/" in path
    assert outcomes == {(False, True), (True, True), (True, False)}


@pytest.mark.slow
def test_a_first_command_killed_while_joining_needs_no_repair(world, backend):
    newcomer = world.agent("newcomer", "new", init=False)
    for step, run in runs(newcomer, more_than=12):
        shutil.rmtree(newcomer.state, ignore_errors=True)
        run("mail", "list")
        assert newcomer.json("mail", "list")["sync_age_seconds"] is not None, step


@pytest.mark.parametrize("victim", ["holder", "git", "both"])
def test_killing_the_holder_or_its_git_mid_push_loses_nothing(world, backend, frontend, victim):
    pushing, go_on = world.root / "pushing", world.root / "go-on"
    hook = world.hook("pre-receive", f"touch '{pushing}'; for i in $(seq 999); do [ -e '{go_on}' ] || sleep 0.05; done")
    sender = frontend.start("mail", "send", "backend", "survivor")
    wait_until(pushing.exists)
    hook.unlink()
    holder = psutil.Process(sender.pid)
    (push,) = [child for child in holder.children() if "push" in child.cmdline()]
    below = push.children(recursive=True)
    assert below and world.mail() == []
    if victim != "git":
        crashing.kill(sender)
    assert is_alive(push)
    if victim != "holder":
        push.kill()
        for process in below:
            with suppress(psutil.NoSuchProcess):  # the hook's sleeps come and go
                process.kill()
        wait_until(lambda: not any(map(is_alive, [push, *below])), seconds=20)  # sooner than the hook gives up
    go_on.touch()
    assert (sender.wait(60) == 0) == (victim == "git")
    frontend.send("backend", "next")
    assert sorted(mail["subject"] for mail in backend.check()) == ["next", "survivor"]


@pytest.fixture
def orphan(world, backend, frontend):
    """A push whose command has been killed, and that goes on once this function is called."""
    pushing, go_on = world.root / "pushing", world.root / "go-on"
    world.hook("pre-receive", f"touch '{pushing}'; for i in $(seq 999); do [ -e '{go_on}' ] || sleep 0.05; done")
    sender = frontend.start("mail", "send", "backend", "survivor")
    wait_until(pushing.exists)
    crashing.kill(sender)
    yield go_on.touch
    go_on.touch()
    wait_until(world.mail)


def test_the_next_holder_waits_for_the_git_of_one_that_was_killed(world, frontend, orphan, monkeypatch):
    monkeypatch.setattr(lock, "_ORPHAN_GRACE", 60)
    hub = frontend.session().hub
    threading.Timer(0.5, orphan).start()
    with hub.locked():
        assert len(world.mail()) == 1


def test_only_one_holder_waits_for_a_git_that_stays(world, frontend, orphan, monkeypatch):
    for grace in (0.1, 600):  # the hook gives up before the second
        monkeypatch.setattr(lock, "_ORPHAN_GRACE", grace)
        with frontend.session().hub.locked():
            assert world.mail() == []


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


def empty(folder, pattern):
    """As a power cut leaves what had not been flushed."""
    paths = list(folder.glob(pattern))
    assert paths
    for path in paths:
        path.chmod(0o600)
        path.write_bytes(b"")


DAMAGE = {
    "index overwritten": lambda hub: scribble(hub.index.path),
    "index pages overwritten": lambda hub: scribble(hub.index.path, 8192),
    "index emptied": lambda hub: hub.index.path.write_bytes(b""),
    "index deleted": lambda hub: hub.index.path.unlink(),
    "mirror deleted": lambda hub: hub.mirror.discard(),
    "mirror without objects": lambda hub: (hub.mirror.path / "objects").rename(hub.folder / "lost"),
    "mirror without HEAD": lambda hub: (hub.mirror.path / "HEAD").unlink(),
    "mirror's branch emptied": lambda hub: (hub.mirror.path / "refs/heads/main").write_bytes(b""),
    "mirror's objects emptied": lambda hub: empty(hub.mirror.path, "objects/*/*"),
    "mirror's packs emptied": lambda hub: empty(hub.mirror.path, "objects/pack/*.pack"),
    "mirror's pack indexes emptied": lambda hub: empty(hub.mirror.path, "objects/pack/*.idx"),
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
    noted, go_on = world.root / "pid", world.root / "go-on"
    linger = f"sleep 120 >/dev/null 2>&1 & echo $! > '{noted}.tmp'; mv '{noted}.tmp' '{noted}'"
    hook = world.hook("post-receive", f"{linger}; for i in $(seq 999); do [ -e '{go_on}' ] || sleep 0.05; done")
    sender = frontend.start("mail", "send", "backend", "first")
    wait_until(noted.exists)
    crashing.kill(sender)
    hook.unlink()
    go_on.touch()
    grandchild = psutil.Process(int(noted.read_text()))
    try:
        assert any("lock-children" in file.path for file in grandchild.open_files())
        frontend.send("backend", "second")
    finally:
        grandchild.kill()
    assert len(world.mail()) == 2
