"""A send whose last sync is old pushes beside its fetch. The server holds one back, to try each order."""

import signal
import sys
import threading
from unittest import mock

import psutil
import pytest

from chalkboard.delivery.courier import Courier
from tests.spine.test_contention import overflow_refs
from tests.spine.test_crashes import is_alive, named, runs
from tests.support.world import git, wait_until
from tests.trust.tools import key_of


@pytest.fixture
def server(world):
    return world.serve()


@pytest.fixture
def backend(world, server):
    return world.agent("backend", "other")


@pytest.fixture
def frontend(world, backend):
    agent = world.agent("frontend")
    agent.cool()
    return agent


def cost(server, action):
    """The connections and pushes that it takes."""
    connections, pushes = server.connections, server.pushes
    action()
    return server.connections - connections, server.pushes - pushes


def assert_level(world, agent):
    hub = agent.session().hub
    assert hub.index.tip == hub.mirror.refs()[hub.mirror.branch] == world.tip()
    assert not hub.rewrites.exists() and not hub.outbox.names() and not hub.outbox.returned()


def hold_fetch_until_pushed(server, *, answered, meanwhile=lambda: None):
    """The fetch sees the hub as it is after the push; or, if `answered`, before it, and hears of that late."""
    listed, pushed = threading.Event(), threading.Event()

    def before_request(path):
        if "upload-pack" in path and not answered:
            assert pushed.wait(60)

    def before_answer(method, path):
        if method == "POST" and "receive-pack" in path and not pushed.is_set():
            meanwhile()
            pushed.set()
        elif method == "POST" and answered:
            listed.set()
            assert pushed.wait(60)

    server.before_request, server.before_answer = before_request, before_answer
    server.before_push = lambda: answered and listed.wait(60)


@pytest.mark.parametrize("answered", [False, True])
def test_the_push_does_not_wait_for_the_fetch(world, server, backend, frontend, answered):
    hold_fetch_until_pushed(server, answered=answered)
    assert cost(server, lambda: frontend.send("backend", "cold")) == (2, 1)
    assert_level(world, frontend)
    assert cost(server, lambda: frontend.send("backend", "warm")) == (1, 1)
    assert [mail["subject"] for mail in backend.check()] == ["cold", "warm"]


def test_a_fetch_that_sees_past_the_push_is_not_taken_for_a_rewrite(world, server, frontend):
    hold_fetch_until_pushed(server, answered=False, meanwhile=lambda: world.commit({"inbox/frontend/a.md": "Later"}))
    frontend.send("backend")
    assert len(frontend.check()) == 1
    assert_level(world, frontend)


def test_a_hub_that_has_moved_is_fetched_once_and_takes_one_push(world, server, frontend):
    world.commit({"notes.txt": "moved"})
    assert cost(server, lambda: frontend.send("backend")) == (3, 1)
    assert (len(world.mail()), overflow_refs(world)) == (1, [])
    assert_level(world, frontend)


def test_a_hub_that_was_busy_is_fetched_first(world, server, frontend):
    for number in range(8):
        commit = f"commit refs/heads/main\ncommitter m{number} <a@b.invalid> {2**31 - 9 + number} +0000\ndata 0\n"
        git(world.hub, "fast-import", "--quiet", input=f"{commit}from refs/heads/main^0\n".encode())
    frontend.aim("who")
    world.commit({"notes.txt": "moved"})
    frontend.cool()
    assert cost(server, lambda: frontend.send("backend")) == (2, 1)


def test_mail_is_sent_though_only_the_fetch_fails(world, server, frontend):
    git(world.hub, "config", "http.uploadpack", "false")
    frontend.send("backend")
    assert_level(world, frontend)
    assert frontend.session().hub.sync_age >= 60


def test_a_fetch_from_before_the_push_does_not_say_that_it_failed(world, server, frontend):
    hold_fetch_until_pushed(server, answered=True)
    server.lost_answers = 1
    assert cost(server, lambda: frontend.send("backend")) == (3, 1)
    assert (len(world.mail()), overflow_refs(world)) == (1, [])


def test_a_pause_that_it_has_not_seen_stops_it(world, backend, frontend):
    backend.aim("pause", "frontend", "--reason", "Stop")
    assert frontend.json("mail", "send", "backend", "Hi", status=None)["error"]["code"] == "paused"
    assert world.mail("inbox/backend") == []


def test_a_refusal_from_the_old_view_is_not_final(world, backend, frontend):
    with mock.patch.object(Courier, "deliver"), world.offline():
        frontend.aim("mail", "send", "newcomer", "Queued")
    newcomer = world.agent("newcomer", "other")
    frontend.send("backend")
    assert [mail["subject"] for mail in newcomer.check()] == ["Queued"]


def test_it_is_sealed_to_a_key_that_it_has_not_seen(world, backend, frontend):
    old = key_of(backend)
    backend.aim("key", "rotate")
    frontend.send("backend", "Sealed", "For the new key", "--seal")
    old.path.unlink()
    assert [mail["body"] for mail in backend.check()] == ["For the new key"]


def test_it_does_not_put_back_what_an_owner_purged(world, backend, frontend):
    frontend.send("backend", "Leak")
    git(world.hub, "update-ref", "refs/heads/main", "HEAD~")
    frontend.cool()
    frontend.send("backend", "Clean")
    assert [mail["subject"] for mail in backend.check()] == ["Clean"]
    assert [item["status"] for item in frontend.json("mail", "outbox")["items"]] == ["returned"]


def test_it_does_not_fold_overflow_that_an_owner_purged(world, backend, frontend):
    world.commit({"inbox/backend/leak.md": "Leak"})
    git(
        world.hub, "update-ref", "refs/chalkboard/overflow/1", git(world.hub, "commit-tree", "-m", "x", "HEAD:").strip()
    )
    git(world.hub, "update-ref", "refs/heads/main", "HEAD~")
    frontend.aim("who")
    assert frontend.session().index.overflow_commits()
    git(world.hub, "update-ref", "-d", "refs/chalkboard/overflow/1")
    frontend.cool()
    frontend.send("backend", "Clean")
    assert [mail["subject"] for mail in backend.check()] == ["Clean"]


def test_it_follows_a_new_default_branch_though_the_old_one_takes_the_push(world, frontend):
    git(world.hub, "branch", "trunk", "main")
    git(world.hub, "symbolic-ref", "HEAD", "refs/heads/trunk")
    frontend.send("backend")
    assert len(world.mail()) == 1
    assert_level(world, frontend)


def test_a_host_that_throttles_both_calls_is_left_alone_for_one_pause(server, frontend):
    server.status = 429
    assert frontend.json("mail", "send", "backend", "Kept")["status"] == "queued"
    assert (frontend.session().hub.folder / "throttled").read_text().split()[1] == "60"


def test_a_silent_host_is_waited_for_once(server, frontend):
    server.hang, sent = True, []
    arguments = "mail", "send", "backend", "Kept"
    assert cost(server, lambda: sent.append(frontend.json(*arguments, env={"AIM_TIMEOUT": "1"})))[0] <= 2
    assert "did not answer" in sent[0]["reason"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_an_interrupt_stops_both_calls(world, server, frontend):
    server.hang, before = True, server.connections
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 (a background job ignores it)
    sender = frontend.start("mail", "send", "backend", "Kept", env={"AIM_TIMEOUT": "600"}, preexec_fn=default)
    wait_until(lambda: server.connections == before + 2)
    children = psutil.Process(sender.pid).children(recursive=True)
    sender.send_signal(signal.SIGINT)
    assert sender.wait(50) == 130
    wait_until(lambda: not any(map(is_alive, children)), seconds=5)
    server.hang = False
    frontend.aim("mail", "flush")
    assert len(world.mail()) == 1


@pytest.mark.parametrize("moved", [False, True])
def test_killed_at_any_step_it_arrives_once_and_nothing_looks_lost(world, server, frontend, moved):
    hub, outcomes = frontend.session().hub, set()
    for step, run in runs(frontend, more_than=15):
        if moved:
            world.commit({"notes.txt": step})
        frontend.cool()
        run("mail", "send", "backend", step)
        queued, landed = bool(hub.outbox.names()), bool(named(world, step))
        outcomes.add((queued, landed))
        assert frontend.json("mail", "flush")["queued"] == 0
        assert len(named(world, step)) == (queued or landed), step
        assert_level(world, frontend)
    assert outcomes == {(False, False), (True, False), (True, True), (False, True)}
    git(hub.mirror.path, "fsck", "--strict")
