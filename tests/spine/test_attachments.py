"""Large attachments wait beside the outbox, and go wherever their entry goes."""

import os
import random
import sys

import pytest

from chalkboard.delivery import losses
from tests.support.world import git

SIZE = 1_100_000
CONTENTS = {"binary": random.Random(1).randbytes(SIZE), "text": b"task-runner: npm_config is fine\n" * (SIZE // 32)}


def attach(agent):
    for name, content in CONTENTS.items():
        (agent.folder / name).write_bytes(content)
    return [word for name in CONTENTS for word in ("--attach", name)]


def saved(agent, message_id):
    agent.aim("mail", "save", message_id, "--into", folder := agent.folder / message_id)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def spool(agent):
    return list(agent.state.glob("hubs/*/spool/*"))


def queue(world, agent, *options):
    with world.offline():
        return agent.json("mail", "send", "backend", "Files", *attach(agent), *options)["id"]


@pytest.mark.parametrize("options", [(), ("--seal",)])
def test_what_was_accepted_arrives_though_the_files_have_changed(world, backend, frontend, options):
    sent = queue(world, frontend, *options)
    (entry,) = frontend.state.glob("hubs/*/outbox/*.json")
    assert entry.stat().st_size < 10_000
    assert any(path.read_bytes() == CONTENTS["text"] for path in spool(frontend)) == (not options)
    for name in CONTENTS:
        (frontend.folder / name).write_text("Changed")
    frontend.session().hub.mirror.discard()
    frontend.aim("mail", "flush")
    assert saved(backend, sent) == CONTENTS


def test_they_follow_a_move_and_can_be_resent_after_a_restore(world, backend, frontend):
    sent, before = queue(world, frontend), world.tip()
    git(world.root, "clone", "-q", "--bare", world.hub, moved := world.root / "moved.git")
    with world.offline():
        for agent in (frontend, backend):
            agent.aim("hub", "move", moved)
    assert len(spool(frontend)) == len(CONTENTS)
    frontend.aim("mail", "flush")
    git(moved, "update-ref", "HEAD", before)
    git(moved, "gc", "-q", "--prune=now")
    for path in spool(frontend):
        os.utime(path, (1, 1))
    frontend.aim("mail", "check")
    assert frontend.json("mail", "outbox", sent, "--resend")
    assert saved(backend, sent) == CONTENTS


def test_nothing_is_kept_of_what_is_refused_dropped_or_long_delivered(world, backend, frontend):
    (frontend.folder / "leak").write_bytes(CONTENTS["binary"] + b" ghp_" + b"a1B2" * 9)
    refused = frontend.aim("mail", "send", "backend", "Files", *attach(frontend), "--attach", "leak", status=1)
    assert "the attachment 'leak' looks like a GitHub token" in refused.err
    assert spool(frontend) == []
    frontend.aim("mail", "outbox", queue(world, frontend), "--drop")
    assert spool(frontend) == []

    frontend.send("backend", "Files", *attach(frontend))
    hub = frontend.session().hub
    for path in (*spool(frontend), *hub.outbox.deliveries.iterdir()):
        os.utime(path, (1, 1))
    about_to_be_accepted = hub.outbox.spool.add(b"new")
    losses.forget_old_deliveries(hub)
    assert [path.name for path in spool(frontend)] == [about_to_be_accepted.name]


def test_mail_whose_attachment_is_damaged_comes_back_and_holds_nothing_up(world, backend, frontend):
    queue(world, frontend)
    spool(frontend)[0].write_bytes(b"cut short")
    frontend.send("backend", "Next")
    assert [mail["subject"] for mail in backend.check()] == ["Next"]
    assert "is missing or damaged" in frontend.aim("mail", "outbox").out


@pytest.mark.slow
def test_a_release_with_no_spool_leaves_them_queued_and_in_order(world, backend, frontend, release):
    sent = queue(world, frontend)
    with world.offline():
        frontend.aim("mail", "send", "backend", "Behind")
    release(frontend).aim("mail", "flush", status=75)
    assert "later version" in release(frontend).aim("mail", "outbox").out
    assert world.mail() == []
    release(frontend).send("backend", "Its own")
    frontend.aim("mail", "flush")
    assert [mail["subject"] for mail in backend.check()] == ["Its own", "Files", "Behind"]
    assert saved(release(backend), sent) == CONTENTS


@pytest.mark.slow
def test_a_fetch_that_is_slow_and_prints_nothing_is_not_taken_for_silence(world, frontend):
    backend = world.agent("backend", "far away")
    frontend.send("backend", "Files", *attach(frontend))
    drip = "while chunk := sys.stdin.buffer.read(20_000): sys.stdout.buffer.write(chunk); time.sleep(0.1)"
    (script := world.root / "drip.py").write_text(f"import sys, time\n{drip}\n")
    hook = world.hook("drip", f"\"$@\" | '{sys.executable}' '{script}'")
    git(world.root, "config", "--global", "uploadpack.packObjectsHook", hook)
    assert len(backend.check(env={"AIM_TIMEOUT": "3"})) == 1
    assert not list(backend.state.rglob("git.pack"))
