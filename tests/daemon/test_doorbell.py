import json
import os
import socket
import sys
import threading

import pytest

from chalkboard.delivery import doorbell
from chalkboard.delivery.doorbell import calls
from chalkboard.roster import presence
from tests.support import nats
from tests.support.world import here, wait_until

pytest.importorskip("nats")
pytestmark = pytest.mark.skipif(not nats.PROGRAM, reason="nats-server is not installed")


@pytest.fixture
def bell(world):
    world.serve()
    server = world.cleanup.enter_context(nats.NatsServer(world.root, "--user", "agents", "--pass", "hunter2"))
    os.environ["AIM_DOORBELL"] = server.url.replace("//", "//agents:hunter2@")
    return server


def holds(agent, text):
    return text in agent.unread_file.read_text(encoding="utf-8")


def test_a_ring_brings_mail_and_receipts_at_once(world, bell, daemon_for):
    backend, frontend = world.agent("backend"), world.agent("frontend", "elsewhere")
    daemon = daemon_for(backend, interval=600)
    wait_until(lambda: daemon.watcher.ear.connected)
    sent = frontend.send("backend")
    wait_until(lambda: holds(backend, sent))
    question = backend.send("frontend")
    frontend.aim("mail", "ack", question, "--note", "On it")
    wait_until(lambda: holds(backend, "On it"))
    assert frontend.json("mail", "ping", "backend")["seconds"] < 60


def test_only_those_concerned_are_rung(backend, frontend, monkeypatch):
    rung = []
    monkeypatch.setattr(doorbell, "ring", lambda hub, commits: rung.append(calls.concerned(hub, commits)))
    sent = backend.send("frontend", "Hello", "--cc", "human")
    frontend.check()
    frontend.aim("mail", "ack", sent)
    assert rung == [{"frontend", "human"}, set(), {"backend"}]


def test_presence_crosses_machines_and_a_daemon_alone_is_not_online(world, bell, daemon_for):
    backend, docs, frontend = world.agent("backend"), world.agent("docs"), world.agent("frontend", "elsewhere")
    daemon, hub = daemon_for(backend), frontend.session().hub

    def seen():
        members = frontend.json("who")["members"]
        return {each["address"]: (each.get("presence"), each["online"]) for each in members}

    wait_until(lambda: doorbell.who_is_there(hub).listening == {"backend"})
    assert seen()["backend"] == (None, False)
    presence.note(backend.session(), "run", presence.Activity.WORKING)
    presence.note(docs.session(), "run", presence.Activity.EXITED)
    wait_until(lambda: seen() == {"backend": ("working", True), "docs": ("exited", False), "frontend": (None, False)})
    daemon.stop()
    assert doorbell.who_is_there(hub) == (set(), [])


def test_mail_sent_while_the_doorbell_is_down_is_fetched_when_it_returns(world, bell, daemon_for):
    backend, frontend = world.agent("backend"), world.agent("frontend", "elsewhere")
    daemon = daemon_for(backend, interval=600)
    wait_until(lambda: daemon.watcher.ear.connected)
    bell.__exit__()
    sent = frontend.send("backend")
    assert doorbell.who_is_there(frontend.session().hub) is None
    wait_until(lambda: backend.json("mail", "daemon", "status")["doorbell"] == "disconnected")
    bell.__enter__()
    wait_until(lambda: holds(backend, sent))
    assert "hunter2" not in daemon.post.log.read_text()


def test_a_silent_doorbell_is_given_up_on_after_its_patience(backend, frontend, monkeypatch):
    waits, join = [], threading.Thread.join

    def noting_join(thread, timeout=None):
        if thread.name == "doorbell-call":
            waits.append(timeout)
        join(thread, timeout)

    assert calls.PATIENCE <= 2
    monkeypatch.setattr(calls, "PATIENCE", 0.2)
    monkeypatch.setattr(threading.Thread, "join", noting_join)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        sent = backend.send("frontend", "Hello", "--doorbell", f"127.0.0.1:{silent.getsockname()[1]}")
        silent.settimeout(30)
        with silent.accept()[0] as call:
            call.settimeout(30)
            assert call.recv(1) == b""  # the sender has hung up, though the server never said a word
    assert waits == [0.2]
    assert [mail["id"] for mail in frontend.unread()] == [sent]


def test_doctor_names_a_wrong_password_without_showing_it(world, bell):
    backend = world.agent("backend")
    wrong = {"AIM_DOORBELL": bell.url.replace("//", "//agents:letmein@")}
    report = backend.aim("doctor", env=wrong, status=None).out
    assert "Authorization" in report and "letmein" not in report


def test_the_server_comes_from_the_user_and_never_from_a_clone(world, backend):
    config = backend.folder / "core" / "CONFIG.json"
    section = json.loads(config.read_text())["swarm_settings"] | {"doorbell": "nats://127.0.0.1:1"}
    config.write_text(json.dumps({"swarm_settings": section}))
    with backend.active():
        assert doorbell.configured(here()) is None
        settings = world.root / "machines" / "default" / "config" / "settings.json"
        settings.parent.mkdir(exist_ok=True)
        settings.write_text('{"doorbell": {"url": "nats://token@127.0.0.1:2"}}')
        assert doorbell.configured(here()).name == "nats://127.0.0.1:2"
    with backend.active(env={"AIM_DOORBELL": "off"}):
        assert doorbell.configured(here()) is None


def test_without_a_doorbell_a_send_loads_nothing_for_it(backend, frontend):
    program = [sys.executable, "-X", "importtime", "-m", "aim_cli"]
    loaded = backend.run("mail", "send", "frontend", "Hello", program=program).err
    assert "chalkboard.session" in loaded
    assert not [name for name in ("nats", "asyncio", "doorbell.calls", "watchdog", "relay") if name in loaded]
