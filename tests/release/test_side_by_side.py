"""A release and today's code on one hub, and in one state folder. Each test runs in both directions."""

import json

import pytest

from tests.support.release import join, today


@pytest.fixture(params=["upgrade", "downgrade"])
def clients(request, release):
    """The one that writes first, and the one that takes over."""
    return (release, today) if request.param == "upgrade" else (today, release)


def seen(agent, **options):
    return [(mail["from"], mail["body"], mail["trust"]) for mail in agent.check(**options)]


def test_two_machines_exchange_verified_and_sealed_mail(world, clients):
    first, second = clients
    backend, frontend = first(join(world, first, "backend")), second(join(world, second, "frontend", "other"))
    question = backend.send("frontend", "Question", "Open")
    assert seen(frontend) == [("backend", "Open", "verified")]
    frontend.aim("mail", "reply", question, "Closed", "--seal")
    assert seen(backend) == [("frontend", "Closed", "verified")]
    assert backend.json("mail", "status", question)["recipients"][0]["state"] == "acknowledged"
    backend.aim("reserve", "src/**")
    frontend.aim("reserve", "src/a.py", status=1)


def test_keys_and_grants_pass_with_the_machine(world, clients):
    first, second = clients
    backend = join(world, first, "backend")
    first(backend).send("backend", "Before", "Under the old key", "--seal")
    first(backend).aim("key", "rotate")
    first(backend).aim("delegate", "grant", "task")
    second(backend).send("backend", "After", "Under the new key", "--seal")
    second(backend).send("backend", "Delegated", "Granted", "--as", "backend~task")
    assert sorted(seen(second(backend))) == [
        ("backend", "Under the new key", "verified"),
        ("backend", "Under the old key", "verified"),
        ("backend~task", "Granted", "verified"),
    ]


def test_they_take_turns_in_one_state_folder(world, clients):
    first, second = clients
    backend, frontend = join(world, first, "backend"), join(world, second, "frontend")
    with world.offline():
        first(backend).aim("mail", "send", "frontend", "Queued", "Needle")
        assert len(second(backend).json("mail", "outbox")["items"]) == 1
    assert second(backend).json("mail", "flush")["delivered"] == 1
    assert seen(first(frontend)) == [("backend", "Needle", "verified")]
    assert seen(second(frontend)) == []
    for client in (first, second, first):
        assert len(client(frontend).json("mail", "search", "Needle")["messages"]) == 1


def test_sessions_and_panes_stay_bound(world, clients):
    first, second = clients
    backend = join(world, first, "backend")
    first(backend).aim("roster", "label", "create", "bot")
    for env in ({"AIM_SESSION": "one"}, {"TMUX": f"{world.root / 'tmux'},1,0", "TMUX_PANE": "%3"}):
        first(backend).aim("roster", "bind", "backend#bot", env=env)
        second(backend).send("backend", "Bound", env=env)
    assert [mail["from"] for mail in second(backend).check()] == ["backend#bot"] * 2


def test_a_listener_goes_on_from_its_cursor_file(world, clients):
    first, second = clients
    backend = join(world, first, "backend")
    for client in (first, second):
        sent = client(backend).send("backend", "News")
        lines = client(backend).aim("mail", "listen", "--once", "--cursor-file", "place").out.splitlines()
        assert [json.loads(line)["id"] for line in lines] == [sent]
