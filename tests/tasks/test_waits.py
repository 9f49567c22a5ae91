"""Waits that end, or say why they cannot."""

import json
import time
from unittest import mock

import pytest

from chalkboard.format.acceptance import takes_work_on
from chalkboard.roster import presence
from tests.hosts.session import Session as HostSession
from tests.support.world import wait_until

NOW = ("--timeout", "0")


def ended(process):
    out, err = process.communicate(timeout=60)
    return process.returncode, json.loads(out), err.decode()


def test_a_wait_gives_unread_mail_or_claimable_work_at_once_and_otherwise_runs_out(crew):
    lead, w1, _ = crew
    lead.send("w1", "Hello", "Body")
    assert [mail["body"] for mail in w1.json("wait")["messages"]] == ["Body"]
    assert w1.json("wait", *NOW, status=75)["messages"] == []
    lead.aim("task", "add", "Table", "--key", "T1", "--files", "x.py")
    assert [task["key"] for task in w1.json("wait")["tasks"]] == ["T1"]
    assert lead.json("wait", *NOW, status=75)["ended"] == "timed_out"
    lead.aim("reserve", "x.py")
    w1.aim("wait", *NOW, status=75)
    assert "no task and no message" in w1.aim("wait", "--for", "T2", status=1).err


def test_only_the_one_who_was_asked_ends_a_wait_for_an_answer(crew):
    lead, w1, w2 = crew
    question = w1.send("lead", "UUIDs?")
    w2.aim("mail", "reply", question, "Yes!")
    w1.aim("wait", "--for", question, *NOW, status=75)
    lead.aim("mail", "reply", question, "No.")
    for _ in range(2):  # a retry gets the same answer
        assert [mail["body"] for mail in w1.json("wait", "--for", question[:6])["messages"]] == ["No."]


def test_a_wait_for_a_task_ends_with_it(crew):
    lead, w1, _ = crew
    lead.aim("task", "plan", "-", stdin="- a: First\n- b: Second\n- c: Third (after b)\n")
    w1.aim("task", "claim", "a")
    lead.aim("wait", "--for", "a", *NOW, status=75)
    w1.aim("task", "done", "a", "--note", "Green")
    assert "Green" in lead.aim("wait", "--for", "a").out and "Green" in lead.aim("wait", "--for", "a").out
    lead.aim("task", "cancel", "b")
    assert w1.json("wait", "--for", "b", status=1)["ended"] == "cancelled"
    assert w1.json("wait", "--for", "c", status=75)["ended"] == "stranded"


@pytest.mark.slow
def test_two_who_wait_for_each_other_are_each_shown_the_others_question(world, crew):
    _, w1, w2 = crew
    first = w1.start("mail", "send", "w2", "Tabs?", "--wait", "5m", "--json")
    wait_until(world.mail)
    second = w2.start("mail", "send", "w1", "Spaces?", "--wait", "5m", "--json")
    for process, subject in ((first, "Spaces?"), (second, "Tabs?")):
        status, result, _ = ended(process)
        assert (status, result["ended"], [mail["subject"] for mail in result["messages"]]) == (
            75,
            "deadlock",
            [subject],
        )


@pytest.mark.slow
def test_a_ring_of_three_shows_in_status_and_stops_whoever_closes_it(world, crew):
    lead, w1, w2 = crew
    lead.aim("task", "add", "Table", "--key", "T1")
    w1.aim("task", "claim")
    w2.aim("reserve", "x.py")
    waiting = [lead.start("wait", "--for", "T1", "--json"), w1.start("reserve", "x.py", "--wait", "5m", "--json")]
    wait_until(lambda: len(w2.json("status")["waits"]) == 2)
    assert "w1 waits for w2 to release > x.py" in w2.aim("status").out
    stopped = w2.aim("mail", "send", "lead", "Done yet?", "--wait", "5m", status=75)
    assert "lead is waiting for w1, who is waiting for you to release the lease" in stopped.err
    assert 75 in [process.wait(60) for process in waiting[:1]]


@pytest.mark.slow
def test_a_reply_can_wait_and_a_sleeping_worker_wakes_for_new_work(world, crew):
    lead, w1, w2 = crew
    sleeper = w2.start("wait", "--json")
    asking = w1.start("mail", "reply", lead.send("w1", "Do it"), "Which way?", "--wait", "--json")
    (question,) = wait_until(lead.unread)
    lead.aim("mail", "reply", question["id"], "Left.")
    assert ended(asking)[1]["reply"]["body"] == "Left."
    lead.aim("task", "add", "Table", "--key", "T1")
    assert ended(sleeper)[1]["tasks"][0]["key"] == "T1"


def test_whoever_waits_for_one_who_has_retired_is_told_once(crew):
    lead, w1, _ = crew
    question = lead.send("w1", "When?")
    w1.aim("retire")
    assert "w1 has retired" in lead.aim("wait", "--for", question, status=75).out
    assert lead.json("resume")["awaiting"]["items"][0]["absent"] == "has retired"
    assert [mail["subject"] for mail in lead.check()] == [f"w1 has retired, leaving {question}"]
    lead.aim("wait", *NOW, status=75)


def test_when_an_agent_has_gone_its_requester_is_told_once_and_its_tasks_files_are_free(world, crew):
    lead, w1, w2 = crew
    neighbour = world.agent("w3", "w1")
    lead.aim("task", "add", "Table", "--key", "T1", "--files", "x.py")
    w1.aim("task", "claim")
    presence.note(w1.session(), "run", presence.Activity.EXITED)
    for _ in range(2):
        neighbour.check()
    assert [mail["subject"] for mail in lead.check() if not mail.get("quiet")] == ["w1 has gone, leaving T1"]
    assert lead.json("wait", "--for", "T1", status=75)["ended"] == "gone"
    assert lead.json("reservations")["leases"] == []
    assert [lease["pattern"] for lease in w2.json("task", "takeover", "w1", "--reason", "Gone")["leases"]] == ["x.py"]


def _exited(agent, seconds_ago):
    with mock.patch("time.time", return_value=time.time() - seconds_ago):
        presence.note(agent.session(), "run", presence.Activity.EXITED)


def test_a_commit_just_after_an_exit_does_not_hide_it_and_a_return_is_not_another_exit(world, crew):
    """A kill is dated by the last hook, which came before the claim. A read mark, too, can land after an exit."""
    lead, w1, _ = crew
    neighbour = world.agent("w3", "w1")
    lead.aim("task", "add", "Table", "--key", "T1")
    w1.aim("task", "claim")
    _exited(w1, 5)
    neighbour.check()
    assert [mail["subject"] for mail in lead.check() if not mail.get("quiet")] == ["w1 has gone, leaving T1"]
    w1.send("w2", "Back, without hooks")
    neighbour.check()
    assert lead.check() == []
    assert neighbour.json("wait", "--for", "T1", *NOW, status=75)["ended"] == "timed_out"


def test_an_agent_that_works_on_without_hooks_has_not_gone(world, crew):
    lead, w1, _ = crew
    _exited(w1, 3600)
    lead.aim("task", "add", "Table", "--key", "T1")
    w1.aim("task", "claim")
    assert world.agent("w3", "w1").json("wait", "--for", "T1", *NOW, status=75)["ended"] == "timed_out"
    assert "Gone: w1" not in world.log()


def test_a_request_that_was_accepted_stays_on_both_sides_until_it_is_done(crew):
    lead, w1, _ = crew
    request = lead.send("w1", "Migrate the table")

    def listed():
        return [[item["id"] for item in agent.json("resume")[part]["items"]] for agent, part in sides]

    sides = ((lead, "awaiting"), (w1, "accepted"))
    for words in ("Accepted", "Still running the tests."):
        w1.aim("mail", "reply", request, words)
        assert listed() == [[request], [request]]
        lead.aim("wait", "--for", request)
    lead.aim("wait", "--for", request, *NOW, status=75)
    w1.aim("mail", "reply", request, "Merged as 4e1c9aa.")
    assert listed() == [[], []]


def test_taking_work_on_is_told_from_settling_it():
    going_on = [
        "Accepted",
        "On it!",
        "I take T1",
        "OK, I’ll do it today",
        "Will do; I'll write when it is done",
        "ETA 3pm",
    ]
    settled = ["Done.", "Approved", "Yes", "Not accepted", "I can't take this", "Fixed, it is working now", ""]
    assert [words for words in going_on + settled if takes_work_on(words)] == going_on


def test_a_subscriber_hears_a_tasks_steps_and_other_peoples_mail_in_it_once(crew):
    lead, w1, w2 = crew
    lead.aim("task", "plan", "-", stdin="- T1: First\n- T2: Second\n")

    def heard():
        lines = w2.aim("mail", "listen", "--once", "--subscribe", "T1", "--cursor-file", "cursor").out.splitlines()
        return [event.get("step") or event["subject"] for event in map(json.loads, lines)]

    for key in ("T1", "T2"):
        w1.aim("task", "claim", key)
        w1.send("lead", f"About {key}", "--thread", key)
    assert heard() == ["claimed", "About T1"]
    w1.send("lead,w2", "Nearly", "--thread", "T1")
    w1.aim("task", "done", "T1")
    assert heard() == ["Nearly", "done"]


def test_hooks_announce_a_task_once_by_its_key_alone_and_not_to_one_who_is_busy(crew):
    lead, w1, _ = crew
    session = HostSession(w1)
    session.hear("start")
    lead.aim("task", "plan", "-", stdin="- T1: Secret title\n- T2: Second (after T1)\n")
    w1.aim("mail", "list")
    (notice,) = filter(None, (session.hear(moment) for moment in ["tool", "prompt"] * 5))
    assert "1 task that w1 could take: T1." in notice and "Secret" not in notice
    assert "could take" not in HostSession(lead).hear("start")
    w1.aim("task", "claim")
    lead.aim("task", "add", "Third", "--key", "T3")
    w1.aim("mail", "list")
    assert session.hear("prompt") == ""
    w1.aim("task", "done", "T1")
    assert "could take: T2, T3." in session.hear("prompt")


@pytest.mark.slow
def test_the_last_hook_of_an_agent_that_holds_a_task_has_its_requester_told(crew):
    lead, w1, _ = crew
    lead.aim("task", "add", "Table", "--key", "T1")
    w1.aim("task", "claim")
    HostSession(w1).hear("stop")  # which leaves a stamp
    event = json.dumps({"hook_event_name": "SessionEnd", "session_id": "one", "cwd": str(w1.folder)})
    w1.run("hook", "claude", stdin=event.encode(), env={"AIM_NO_BACKGROUND": ""})
    wait_until(lambda: "Gone: w1" in w1.world.log())
    assert lead.check()[-1]["subject"] == "w1 has gone, leaving T1"


def test_status_drops_a_wait_whose_command_was_killed_here(world, crew):
    _, w1, _ = crew
    waiter = w1.start("mail", "send", "w2", "Tabs?", "--wait", "5m")
    wait_until(lambda: w1.json("status")["waits"])
    waiter.kill()
    waiter.communicate()
    assert w1.json("status")["waits"] == []
