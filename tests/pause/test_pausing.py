"""Who may pause and lift, and what a pause refuses."""

import sys
import time
from unittest import mock

import pytest

from chalkboard import PostOffice, Refused
from chalkboard.format import EventKind
from chalkboard.rules import people
from chalkboard.session import signing
from tests.people.test_enrolling import at_a_terminal
from tests.people.typing_person import PASSPHRASE, as_person, typing
from tests.support.world import git


def is_stopped(agent, *options):
    result = agent.aim("mail", "send", "backend", f"Hello {time.time()}", "--json", *options, status=None)
    assert result.status == 0 or result.json["error"]["code"] == "paused", result
    return bool(result.status)


def standing(agent):
    return [(pause["address"], pause["person"]) for pause in agent.json("status")["pauses"]]


def signed(agent, kind, target, **fields):
    with agent.active():
        event = signing.event(agent.session(), kind, target, **fields)
    return {event.path: event.text}


def test_a_paused_agent_can_only_write_to_human_until_it_is_lifted(world, backend):
    docs = world.agent("docs", "other", repository=True)
    backend.json("task", "add", "Guide", "--key", "guide")
    asked = backend.send("docs", "Please look")
    assert backend.json("pause", "docs", "--reason", "Wrong\nbranch \x1b[2J")["status"] == "paused"
    for words in (
        ["mail", "send", "human,backend", "Hi"],
        ["mail", "reply", asked, "Looked"],
        ["mail", "ack", asked, "--note", "Looked"],
        ["decide", "Go on"],
        ["reserve", "docs/**"],
        ["task", "claim"],
        ["task", "claim", "guide"],
        ["task", "add", "More"],
        ["pause", "backend", "--reason", "Revenge"],
        ["pause", "docs", "--undo"],
    ):
        assert docs.json(*words, status=1)["error"]["code"] == "paused", words
    docs.send("human", "Why?")
    assert "not yet by docs" in backend.aim("status").out
    shown = docs.aim("mail", "check").out
    assert "PAUSED by backend" in shown and "\n> Wrong branch" in shown and "\x1b" not in shown and asked in shown
    assert backend.json("status")["pauses"][0]["seen"] == ["docs"]
    assert backend.json("pause", "docs", "--undo")["status"] == "lifted"
    assert not is_stopped(docs) and docs.json("task", "claim")["key"] == "guide"
    assert backend.json("pause", "docs", "--undo")["pauses"] == []


def test_a_pause_covers_a_team_s_labels_and_all_covers_whoever_joins(world, backend, frontend):
    frontend.json("roster", "label", "create", "bot")
    backend.json("pause", "frontend#bot", "--reason", "One")
    assert is_stopped(frontend, "--as", "frontend#bot") and not is_stopped(frontend)
    frontend.json("pause", "frontend#bot", "--undo", status=1)
    backend.json("pause", "frontend#bot", "--undo")
    backend.json("pause", "frontend", "--reason", "Team")
    assert is_stopped(frontend, "--as", "frontend#bot")
    assert "one of frontend" in backend.aim("pause", "--undo", status=1).err
    with backend.active(), PostOffice() as office:
        office.unpause("frontend")
        assert office.pause(reason="All") == office.pause(reason="All")
        late = world.agent("late", "other")
        assert is_stopped(late) and late.aim("pause", "--undo", status=1)
        with pytest.raises(Refused, match="PAUSED"):
            office.reply(backend.send("human"), "To frontend", to="frontend")
        office.unpause()
    assert not is_stopped(late)


def test_bad_pauses_are_refused(world, backend):
    backend.aim("pause", status=2)
    backend.aim("pause", "human", "--reason", "No", status=1)
    backend.aim("pause", "--reason", "x" * 501, status=1)
    assert "Did you mean backend" in backend.aim("pause", "backnd", "--reason", "Typo", status=1).err
    unapproved = world.agent("backend", "other", init=False)
    assert unapproved.json("pause", "--reason", "Mine", status=1)["error"]["code"] == "unverified"
    world.commit({"events/a.yaml": "id: aaaaaaaaaaaa\nkind: pause\nactor: human\ntarget: all\n"})
    world.commit(signed(unapproved, EventKind.PAUSE, "all"))
    assert standing(backend) == []


def test_with_the_hub_out_of_reach_only_this_machine_stops_and_queued_mail_comes_back(world, backend, frontend):
    far = world.agent("docs", "other")
    with world.offline():
        early = frontend.json("mail", "send", "backend", "Early")["id"]
        said = backend.aim("pause", "--reason", "Stop", status=75).out
        assert "only queued" in said and "NOT stopped" in said
        assert is_stopped(frontend) and not is_stopped(far)
    backend.aim("mail", "flush", status=None)
    far.aim("mail", "flush", status=None)
    assert world.mail() == [] and early in frontend.aim("mail", "outbox").out


@pytest.mark.slow
def test_leases_outlast_a_pause_and_its_end(world):
    backend, docs = (world.agent(team, repository=True) for team in ("backend", "docs"))
    for agent in (backend, docs):
        git(agent.folder, "remote", "add", "origin", "https://example.invalid/project.git")
    docs.json("reserve", "guide.md", "--ttl", "1m")
    backend.json("pause", "docs", "--reason", "Wait")
    now = time.time
    with mock.patch("time.time", lambda: now() + 3600):
        assert "pause" in backend.aim("reserve", "guide.md", status=1).err
        backend.aim("postmaster", "sweep")
        backend.json("pause", "docs", "--undo")
    with mock.patch("time.time", lambda: now() + 3800):
        backend.aim("reserve", "guide.md", status=1)
    with mock.patch("time.time", lambda: now() + 4000):
        backend.json("reserve", "guide.md")


@pytest.mark.slow
def test_the_guard_stops_a_paused_agent_s_commit_even_when_it_only_warns(world, backend):
    docs = world.agent("docs", repository=True)
    docs.json("guard", "install", "--warn-only")
    backend.json("pause", "docs", "--reason", "Wait")
    assert docs.json("guard", "check", status=1)["outcome"] == "paused"
    with docs.active():
        git(docs.folder, "commit", "--allow-empty", "-m", "One", check=False)
        assert not git(docs.folder, "branch")
        backend.json("pause", "docs", "--undo")
        git(docs.folder, "commit", "--allow-empty", "-m", "One")


def test_a_pause_is_a_person_s_only_when_typed_at_a_terminal(lead, frontend):
    assert lead.json("pause", "frontend", "--reason", "No terminal")["pauses"][0]["person"] is None
    with typing():
        assert lead.json("pause", "frontend", "--undo", "--as", "backend")["status"] == "lifted"
    assert as_person(frontend, "pause", "--reason", "Typed")["pauses"][0]["person"] == "lead"
    assert lead.json("pause", "--undo", status=1)["error"]["code"] == "not_a_person"
    assert lead.json("pause", "--undo", "--as", "human", status=1)["error"]["code"] == "no_terminal"
    as_person(lead, "pause", "--undo")
    assert not is_stopped(frontend)


@pytest.mark.slow
def test_nothing_done_to_the_hub_lifts_a_person_s_pause(world, lead, frontend):
    far = world.agent("docs", "other")
    as_person(lead, "pause", "frontend", "--reason", "First")
    as_person(lead, "pause", "frontend", "--undo")
    old_lift = next(text for text in map(world.read, world.files("events/")) if "unpause" in text)
    before = world.tip()
    pause = as_person(lead, "pause", "frontend", "--reason", "Second")["pauses"][0]["id"]
    path = next(path for path in world.files("events/") if pause in path)
    first = next(line for line in old_lift.splitlines() if line.startswith("target"))
    for files in (
        {path: world.read(path).replace("frontend", "nobody")},
        {path: None},
        {"events/replayed.yaml": old_lift},
        {"events/readdressed.yaml": old_lift.replace(first, f"target: {pause}").replace('id: "', 'id: "x')},
        signed(lead, EventKind.UNPAUSE, pause),
    ):
        world.commit(files)
    with lead.active():
        owners = signing.event(lead.session().acting_as("human"), EventKind.UNPAUSE, pause)
    world.commit({owners.path: owners.text})
    for agent in (lead, far, world.agent("late", "new")):
        assert standing(agent) == [("frontend", "lead")]
    git(world.clone(), "push", "-qf", "origin", f"{before}:main")
    assert standing(far) == standing(lead) == [("frontend", "lead")] and is_stopped(frontend)
    lost = [item["id"] for item in lead.json("mail", "outbox", "--as", "human")["items"] if "pause" in str(item)]
    lead.aim("mail", "outbox", lost[0], "--resend", "--as", "human")
    assert standing(world.agent("later", "newer")) == [("frontend", "lead")]
    as_person(lead, "pause", "frontend", "--undo")
    assert standing(far) == []


@pytest.mark.slow
def test_a_merge_that_leaves_out_a_person_s_pause_does_not_lift_it(world, lead, frontend):
    far, before = world.agent("docs", "other"), world.tip()
    as_person(lead, "pause", "frontend", "--reason", "Stop")
    clone, tip = world.clone(), world.tip()
    git(clone, "reset", "-q", "--hard", before)
    git(clone, "commit", "-q", "--allow-empty", "-m", "Aside")
    git(clone, "merge", "-q", "-s", "ours", "-m", "Merge", tip)
    git(clone, "push", "-q", "origin", "HEAD")
    for agent in (lead, far, world.agent("late", "new")):
        assert standing(agent) == [("frontend", "lead")], agent.team


@pytest.mark.slow
def test_casting_doubt_on_the_people_neither_lifts_their_pause_nor_revives_an_old_one(world, lead, frontend):
    for words in (["--reason", "Old"], ["--undo"], ["frontend", "--reason", "Stop"]):
        as_person(lead, "pause", *words)
    far = world.agent("docs", "other")
    people.anchor_file(far.session().index.path.parent).write_text("another")
    for path in far.state.rglob("index-*"):
        path.unlink()
    assert standing(far) == [("frontend", "someone")]
    assert far.json("pause", "frontend", "--undo", status=1)["error"]["code"] == "not_a_person"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's terminals")
def test_a_real_terminal_asks_a_person_and_not_a_command_that_only_inherits_it(lead, frontend):
    assert at_a_terminal(lead, "pause", "frontend", "--reason", "From a host's tool") == (0, "")
    status, screen = at_a_terminal(frontend, "pause", "--reason", "Typed", typed=[PASSPHRASE], attended=True)
    assert (status, "> Typed" in screen) == (0, True)
    assert at_a_terminal(lead, "pause", "--undo") == (1, "")
    assert standing(lead) == [("frontend", None), ("all", "lead")]
