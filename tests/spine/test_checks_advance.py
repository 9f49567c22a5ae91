"""Mail that a check must leave unread hides nothing behind it."""

import re

from chalkboard import Draft
from chalkboard.mail import sending, unread_report


def subjects(messages):
    return [mail["subject"] for mail in messages]


def shown(agent, *options):
    """Only as text is a long body cut."""
    return re.findall(r"(?m)^## .*\n(?:[^>].*\n)?> (.*)", agent.aim("mail", "check", *options).out)


def test_checks_reach_all_long_mail_and_what_is_behind_it(backend, frontend):
    logs = [Draft("backend", f"Log {n}", "line of log\n" * 2000, ack=False) for n in range(20)]
    sending.send_many(frontend.session(), [*logs, Draft("backend", "Stop", "now")])
    first = shown(backend)
    assert "Stop" not in first
    assert shown(backend, "--peek") == shown(backend, "--peek")
    assert {*first, *shown(backend)} == {"Stop", *(log.subject for log in logs)}
    assert "> Stop" in backend.unread_file.read_text(encoding="utf-8")

    again = shown(backend) + shown(backend)
    assert set(again) == set(subjects(backend.unread())) == {log.subject for log in logs}


def test_checks_reach_what_is_behind_mail_that_does_not_open_here(world, backend, frontend, monkeypatch):
    monkeypatch.setattr(unread_report, "MOST", 2)
    unapproved = world.agent("backend", "other")
    for n in range(3):
        frontend.send("backend", f"Sealed {n}", "x", "--seal", "--no-ack")
    frontend.send("backend", "Plain")
    assert subjects(unapproved.check()) == ["Sealed 0", "Sealed 1"]
    assert subjects(unapproved.check()) == ["Sealed 2", "Plain"]
    assert subjects(backend.unread()) == ["Sealed 0", "Sealed 1", "Sealed 2"]
