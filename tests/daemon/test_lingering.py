"""Read marks and receipts share a push with what follows, while a daemon can see to them."""

from unittest import mock

import pytest

from chalkboard.base import files
from chalkboard.operations.read import ReadPayload
from chalkboard.operations.receipt import ReceiptPayload
from tests.support import crashing
from tests.support.serving import freeze
from tests.support.world import wait_until


def pledged(agent):
    wait_until(lambda: any(map(files.is_locked, agent.session().hub.pledges.glob("*"))))


def linger(monkeypatch, *, mark, receipt):
    monkeypatch.setattr(ReadPayload, "may_linger", lambda self: mark)
    monkeypatch.setattr(ReceiptPayload, "may_linger", lambda self: 0 if self.note else receipt)


@pytest.fixture
def office(world, daemon_for):
    """Two machines, each with a daemon."""
    server = world.serve()
    sender, reader = world.agent("frontend"), world.agent("backend", "other")
    daemons = [daemon_for(agent) for agent in (sender, reader)]
    pledged(reader)
    server.pushes = 0
    return server, sender, reader, daemons[1]


def test_a_message_sent_read_and_acknowledged_costs_two_pushes(world, office, monkeypatch):
    linger(monkeypatch, mark=600, receipt=0.3)
    server, sender, reader, _ = office
    sent = sender.send("backend")
    assert [mail["id"] for mail in reader.check()] == [sent]
    assert reader.check() == [] and server.pushes == 1
    assert reader.json("mail", "ack", sent)["receipts"][0]["status"] == "acknowledged"
    wait_until(lambda: world.log()[-1].startswith("Receipt") and not reader.session().hub.outbox.names())
    assert server.pushes == 2 and "acknowledged" in sender.aim("mail", "status", sent).out


def test_both_go_with_the_next_mail_and_a_note_or_a_flush_does_not_wait(world, office, monkeypatch):
    linger(monkeypatch, mark=600, receipt=600)
    server, sender, reader, _ = office
    first, second, third = (sender.send("backend", subject) for subject in ("One", "Two", "Three"))
    reader.check()
    for status in ("acknowledged", "already_acknowledged"):
        assert reader.json("mail", "ack", first)["receipts"][0]["status"] == status
    assert server.pushes == 3
    reader.send("frontend", "Next")
    assert server.pushes == 4 and [line.split(":")[0] for line in world.log()[-3:]] == ["Read", "Receipt", "Mail"]
    reader.aim("mail", "ack", second, "--note", "On it")
    assert server.pushes == 5
    reader.aim("mail", "ack", third)
    assert reader.json("mail", "flush")["delivered"] == 1 and server.pushes == 6


def test_a_mark_that_nothing_follows_goes_when_its_time_is_up(world, office, monkeypatch):
    linger(monkeypatch, mark=0.5, receipt=0.5)
    _, sender, reader, _ = office
    sender.send("backend")
    reader.check()
    wait_until(lambda: world.log()[-1].startswith("Read"))


def test_a_daemon_that_is_stopped_delivers_first(world, office):
    _, sender, reader, daemon = office
    sender.send("backend")
    reader.check()
    assert world.log()[-1].startswith("Mail")
    daemon.stop()
    assert world.log()[-1].startswith("Read")


def test_nothing_waits_for_a_daemon_that_cannot_reach_the_hub_or_where_the_hub_is_required(world, office):
    server, sender, reader, daemon = office
    sender.send("backend", "Required")
    reader.check(env={"AIM_REQUIRE_HUB": "1"})
    assert world.log()[-1].startswith("Read")
    sent = sender.send("backend", "Unreachable")
    daemon.session.hub.sync = mock.Mock(side_effect=OSError("This daemon has no credentials"))
    daemon.watcher.expect_news()
    wait_until(lambda: not any(map(files.is_locked, daemon.session.hub.pledges.glob("*"))))
    reader.check()
    assert world.log()[-1].startswith("Read")
    server.status = 503
    assert reader.json("mail", "ack", sent)["receipts"][0]["status"] == "queued"


def test_a_mark_goes_out_when_its_daemon_is_killed(world, backend, frontend):
    daemon = backend.daemon()
    pledged(backend)
    frontend.send("backend")
    backend.check()
    assert world.log()[-1].startswith("Mail")
    crashing.kill(daemon)
    wait_until(lambda: world.log()[-1].startswith("Read"), seconds=25)  # and no command has run


def test_any_command_delivers_what_a_frozen_daemon_has_left_too_long(world, backend, frontend, monkeypatch):
    daemon = backend.daemon()
    pledged(backend)
    frontend.send("backend")
    freeze(daemon, backend)
    backend.check()
    backend.unread()
    assert world.log()[-1].startswith("Mail")
    linger(monkeypatch, mark=0.001, receipt=0.001)
    backend.unread()
    assert world.log()[-1].startswith("Read")
