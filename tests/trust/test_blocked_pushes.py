"""A machine that can read the hub and not write to it."""

import pytest

from tests.support import http_git
from tests.support.gitea import Gitea
from tests.support.world import git


@pytest.fixture
def proxy(world, monkeypatch):
    """The hub's server, which answers the POST of each push with 403 while `refusing` is set."""
    serve = http_git._Handler.do_POST

    def post(handler):
        if not (handler.server.refusing and handler.path.endswith("git-receive-pack")):
            return serve(handler)
        handler._body()
        return handler._answer(403)

    monkeypatch.setattr(http_git._Handler, "do_POST", post)
    server = world.serve()
    server.refusing = False
    return server


@pytest.mark.slow
def test_doctor_finds_a_proxy_that_refuses_pushes_and_leaves_nothing_on_the_hub(world, proxy):
    backend = world.agent("backend")
    before = git(world.hub, "for-each-ref"), git(world.hub, "count-objects", "-v")
    assert backend.json("doctor")["ok"]
    proxy.refusing = True
    (fault,) = [check for check in backend.json("doctor", status=1)["checks"] if check["status"] == "fault"]
    assert (fault["check"], "403" in fault["detail"], "proxy" in fault["cure"]) == ("push", True, True)
    assert (git(world.hub, "for-each-ref"), git(world.hub, "count-objects", "-v")) == before


@pytest.mark.slow
@pytest.mark.skipif(not Gitea.available(), reason="needs gitea on PATH")
def test_a_real_host_passes_the_push_check_and_gains_no_ref(world):
    with Gitea() as gitea:
        world.url = gitea.create_repository("hub")
        backend = world.agent("backend")
        backend.env["AIM_HUB"] = world.url  # the config does not keep its credential
        before = git(world.root, "ls-remote", world.url)
        assert backend.json("doctor")["ok"]
        assert git(world.root, "ls-remote", world.url) == before


@pytest.mark.slow
def test_a_sender_that_requires_the_hub_exits_75_and_its_retries_arrive_once(world, proxy):
    backend, frontend = world.agent("backend"), world.agent("frontend")
    send = ("mail", "send", "frontend", "Built", "--require-hub")
    proxy.refusing = True
    first = backend.json(*send, status=75)
    assert first["status"] == "queued"
    assert f"{first['id']} is NOT on the hub. It is still queued" in backend.aim(*send, status=75).out
    proxy.refusing = False
    backend.aim("mail", "flush")
    assert backend.json(*send)["id"] == first["id"]
    assert len(frontend.unread()) == 1
    second = backend.json(*send)["id"]
    assert len(frontend.unread()) == 2, "once it has been confirmed, the same words are a new message"

    with world.offline():
        for parent in (first["id"], first["id"], second):
            frontend.aim("mail", "reply", parent, "Thanks", env={"AIM_REQUIRE_HUB": "1"}, status=75)
    frontend.aim("mail", "flush")
    assert len(backend.unread()) == 2
