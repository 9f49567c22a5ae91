"""A machine that starts from a checkpoint answers as one that has read everything, or says what it lacks."""

import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chalkboard.base import clock
from tests.checkpoints.conftest import OldHub, is_light
from tests.people.conftest import cheap_passphrases_and_no_terminal  # noqa: F401
from tests.people.typing_person import PASSPHRASE, typing
from tests.support.world import git
from tests.trust.tools import audit, commit, fork, key_of, letter, merge, owners, path_of

_OF_THIS_MOMENT = (
    "activity",
    "sync_age_seconds",
    "age_seconds",
    "remaining_seconds",
    "expires_in",
    "last_seen_seconds",
)


def answer(agent, *command):
    def lasting(fields):
        return {name: value for name, value in fields.items() if name not in _OF_THIS_MOMENT}

    return json.loads(agent.aim(*command, "--json").out, object_hook=lasting)


def test_all_that_is_open_is_the_same_as_on_a_machine_with_the_whole_history(old):
    backend, frontend = old.backend, old.frontend
    with typing(PASSPHRASE, PASSPHRASE):
        backend.json("person", "add", "lead")
    owed = backend.send("frontend", "Read and not acknowledged")
    frontend.check()
    unread = backend.send("frontend", "Still unread")
    backend.json("mail", "importance", unread, "urgent", "--expected-revision", "0")
    old.world.commit(letter("backend", "Forged") | {"inbox/frontend/typed.md": "From: ops\n\nTyped by hand.\n"})
    backend.json("task", "add", "Schema", "--key", "t1")
    backend.json("task", "add", "Export", "--key", "t2", "--after", "t1")
    frontend.json("task", "claim", "t1")
    frontend.json("task", "done", "t1", "--note", "See the branch")
    frontend.json("task", "claim", "t2")
    backend.json("decide", "We use UTC")
    backend.json("reserve", "db/**", env={"AIM_PROJECT": "app"})
    question = frontend.json("ask", "May I drop staging?", "--wait", "0", "--idempotency-key", "k", status=75)["id"]
    with typing(PASSPHRASE):
        backend.json("approve", question)
    old.world.agent("docs", "three")
    backend.json("pause", "docs", "--reason", "Wait")
    backend.json("postmaster", "prune", "--older-than", "0")
    old.age(40)

    twin = old.twin_of(frontend)
    for command in (
        *(("mail", "list"), ("mail", "check", "--peek"), ("mail", "read", owed, "--peek"), ("task", "list")),
        *(("task", "show", "t2"), ("key", "list"), ("person", "list"), ("log", "--limit", "5"), ("status",)),
    ):
        ours, theirs = answer(twin, *command), answer(frontend, *command)
        if command == ("key", "list"):
            ours, theirs = ours["owners"], theirs["owners"]
        assert ours == theirs, command
        assert is_light(twin), command
    assert owed in twin.aim("resume").out
    assert twin.json("ask", "May I drop staging?", "--wait", "0", "--idempotency-key", "k")["answer"] == "yes"
    twin.json("mail", "ack", owed)
    assert len(twin.check()) >= 3
    twin.json("task", "done", "t2")
    assert is_light(twin)
    assert frontend.unread() == []
    assert [line for line in audit(backend) if "forged mail" not in line] == []


def test_an_invitation_may_be_older_or_newer_than_the_checkpoint_and_can_be_used_again(old):
    old.age()
    for team, invitation in (("docs", old.invitation), ("ops", old.invite())):
        agent = old.newcomer(team, invitation)
        assert "warning: The hub" not in agent.joined.err
        agent.aim("init", "--team", team, "--invitation", invitation)
        assert is_light(agent) and owners(agent) == ["backend"]
        agent.send("backend", f"From {team}")
    assert [mail["trust"] for mail in old.backend.check()] == ["verified"] * 2


def test_such_a_machine_can_invite_another(old):
    clone = fork(old.world, "person")
    old.backend.send("frontend")
    commit(clone, {"NOTES.md": "Typo\n"})
    merge(old.world, clone)
    old.age()
    first = old.newcomer()
    assert is_light(old.newcomer("ops", first.json("hub", "invite")["invitation"])) and is_light(first)


@pytest.mark.parametrize(
    "command",
    [
        ("mail", "search", "ABC-3"),
        ("mail", "read", "OLD", "--peek"),
        ("mail", "thread", "OLD", "--peek"),
        ("mail", "thread", "bd-7", "--peek"),
        ("mail", "list", "--all", "--limit", "100"),
        ("mail", "list", "--sent", "--limit", "100"),
        ("log", "--limit", "500"),
        ("task", "show", "t1"),
        ("status", "--since", "30d"),
    ],
    ids=" ".join,
)
def test_older_history_comes_on_demand_and_is_never_taken_for_absent(old, command):
    command = [old.past.ids[2] if word == "OLD" else word for word in command]
    old.backend.send("frontend", "Plan", "--thread", "bd-7", "--no-ack")
    old.backend.json("task", "add", "Schema", "--key", "t1")
    old.frontend.json("task", "claim")
    old.frontend.json("task", "done", "t1", "--note", "Merged")
    old.frontend.check()
    old.age()
    twin = old.twin_of(old.frontend)
    with old.world.offline():
        result = twin.aim(*command, status=None)
    assert "has not fetched the history from before" in result.out + result.err
    assert "Fetching older history" in twin.aim(*command).err
    assert not is_light(twin)
    assert answer(twin, *command) == answer(old.frontend, *command)


def test_the_audit_an_export_a_listener_and_a_move_see_everything(old, tmp_path):
    old.age()
    assert audit(old.newcomer("auditor")) == []
    assert old.newcomer("exporter").json("export", tmp_path / "site")["messages"] == 50
    heard = old.twin_of(old.frontend).aim("mail", "listen", "--max-events", "1").out
    assert json.loads(heard)["id"] in old.past.ids[:2]
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "new.git")
    old.newcomer("mover").json("hub", "move", tmp_path / "new.git")
    assert git(tmp_path / "new.git", "rev-list", "HEAD") == git(old.world.hub, "rev-list", "HEAD")


def test_old_mail_that_is_put_back_is_not_taken_for_new(old):
    ancient = min(old.world.mail("inbox/frontend/"))
    old.past.add(5)
    late = max(old.world.mail("inbox/frontend/"))
    old.age(10)
    twin = old.twin_of(old.frontend)
    old.world.commit({f"inbox/frontend/{path.rpartition('/')[2]}": old.world.read(path) for path in (ancient, late)})
    assert old.frontend.unread() == []
    (shown,) = twin.unread()
    assert shown["id"] in ancient and "may be a replay" in shown["trust_note"]


def test_an_overflow_ref_that_outlasts_its_fold_is_not_folded_again(old):
    sent = old.backend.send("frontend", "Once", "--no-ack")
    path = path_of(old.world, sent)
    stray = fork(old.world, "stray", empty=True)
    commit(stray, {path: old.world.read(path)}, f"Mail\n\nChalkboard-Operation: {sent}")
    old.frontend.check()
    old.age(8)
    git(stray, "push", "-q", old.world.hub, "HEAD:refs/chalkboard/overflow/left")
    twin = old.twin_of(old.frontend)
    twin.send("backend")
    assert twin.unread() == [] and path not in old.world.mail()


def test_it_follows_merges_from_before_its_checkpoint_and_rewrites(old):
    clone, backup = fork(old.world, "person"), old.world.tip()
    old.age()
    agent = old.newcomer()
    commit(clone, letter("backend", "Merged in", key_of(old.backend), to="docs"))
    merge(old.world, clone)
    assert [(mail["subject"], mail["trust"]) for mail in agent.check()] == [("Merged in", "verified")]
    assert owners(agent) == owners(old.newcomer("ops")) == ["backend"]

    sent = agent.send("backend", "Lost in the restore")
    git(old.world.hub, "update-ref", "HEAD", backup)
    agent.aim("mail", "flush", status=None)
    assert not is_light(agent) and owners(agent) == ["backend"]
    assert sent in agent.aim("mail", "outbox").out


@pytest.mark.parametrize("lost", ["index-*", "mirror.git", "line-start.json index-*"])
def test_it_recovers_from_the_loss_of_its_own_files(old, lost):
    old.age()
    agent = old.newcomer()
    sent = old.backend.send("docs")
    agent.unread()
    for path in (path for pattern in lost.split() for path in agent.session().hub.folder.glob(pattern)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    if lost == "index-*":
        with old.world.offline():
            assert [mail["id"] for mail in agent.json("mail", "list", status=75)["messages"]] == [sent]
    assert [(mail["id"], mail["trust"]) for mail in agent.check()] == [(sent, "verified")]
    assert owners(agent) == ["backend"]


def test_a_grant_that_was_spent_long_ago_stays_spent(old, tmp_path):
    old.backend.json("delegate", "grant", "job", "--once")
    old.backend.send("frontend", "First", "--as", "backend~job", "--no-ack")
    old.frontend.check()
    old.age()
    twin = old.twin_of(old.frontend)
    old.world.commit(letter("backend~job", "Second", key_of(old.backend, "backend~job"), date=clock.stamp()))
    assert [mail["trust"] for mail in twin.unread()] == ["forged"] and is_light(twin)


def test_a_host_that_makes_no_shallow_clones_still_works(old):
    old.age()
    git(old.world.hub, "update-server-info")

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=old.world.root)) as files:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        agent = old.world.agent("docs", "new", init=False)
        url = f"http://127.0.0.1:{files.server_port}/hub.git"
        agent.aim("init", "--team", "docs", "--hub", url, "--invitation", old.invitation)
        assert not is_light(agent) and agent.json("mail", "search", "ABC-3")["messages"]
        files.shutdown()


def test_over_http_it_joins_with_one_fetch(world):
    server = world.serve()
    old = OldHub(world)
    old.age()
    before = server.connections
    assert is_light(old.newcomer())
    assert server.connections - before == 2  # and one to publish its card


@pytest.mark.parametrize("drops", [1, 2])
def test_a_dropped_connection_does_not_cost_a_newcomer_the_whole_history(world, drops):
    server = world.serve()
    old = OldHub(world)
    old.age()
    coming = ["drop"] * drops

    def drop(path):
        if coming and coming.pop():
            raise ConnectionResetError

    server.before_request = drop
    assert is_light(old.newcomer()) and not coming


def test_a_process_that_has_the_index_open_sees_the_history_that_another_fetched(old):
    old.age()
    agent = old.newcomer()
    index = agent.session().index
    with index.snapshot():
        assert index.start
    before = index.path.stat().st_ino
    agent.run("mail", "search", "ABC-3")
    assert index.start is None and index.path.stat().st_ino == before  # Windows would not let the file be replaced
