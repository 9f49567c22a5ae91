"""Many senders, lost races, overflow, and hubs that reject what they are sent."""

import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from unittest import mock

import pytest

from chalkboard import Draft
from chalkboard.base import ids
from chalkboard.delivery import chores, crowding, push_sharing
from chalkboard.delivery.courier import Courier
from chalkboard.mail import sending
from chalkboard.operations import Operation, UnknownPayload
from chalkboard.operations.write import WritePayload
from tests.support.world import git, wait_until

# The whole command, ten times in one process: starting Python 160 times would only slow the suite.
TEN_SENDS = """import sys
from aim_cli import boundary
sys.exit(max(boundary.run(["mail", "send", "backend", f"{sys.argv[1]} n{n}", "--json"]) for n in range(10)))"""


def overflow_refs(world):
    return git(world.hub, "for-each-ref", "--format=%(refname)", "refs/chalkboard").split()


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["path", "http"])
@pytest.mark.parametrize("machines", [1, 16])
def test_sixteen_processes_send_ten_each_and_all_arrive_once(world, transport, machines):
    if transport == "http":
        world.serve()
    backend = world.agent("backend", "reader")
    senders = [world.agent(f"sender{n}", f"machine{n % machines}", init=False) for n in range(16)]
    program, patient = [sys.executable, "-c", TEN_SENDS], {"AIM_TIMEOUT": "100"}
    processes = [agent.start(agent.team, program=program, env=patient) for agent in senders]
    outputs = [process.communicate(timeout=280) for process in processes]
    assert [out.count(b'"status": "sent"') for out, _ in outputs] == [10] * 16, outputs
    expected = sorted(f"sender{sender} n{n}" for sender in range(16) for n in range(10))
    assert sorted(mail["subject"] for mail in backend.unread()) == expected
    backend.aim("mail", "flush")
    assert len(world.mail()) == 160
    assert sorted(line.split(": ")[2] for line in world.log() if line.startswith("Mail")) == expected
    assert overflow_refs(world) == []


def test_threads_that_share_a_machine_share_pushes(world):
    server = world.serve()
    world.agent("backend")
    session = world.agent("frontend").session()
    server.pushes, server.push_delay = 0, 0.3
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: sending.send(session, Draft("backend", f"n{n}")), range(8)))
    assert {result.status for result in results} == {"sent"}
    assert len(world.mail()) == 8
    assert server.pushes < 8


@pytest.fixture
def contended(world):
    """A host on which someone else wins the next `rivals[0]` pushes."""
    server, rivals = world.serve(), [0]

    def rival():
        if rivals[0]:
            rivals[0] -= 1
            world.commit({"notes.txt": ids.new_id()})

    server.before_push = rival
    return rivals


def test_mail_that_loses_a_race_overflows_is_readable_and_is_folded(world, contended):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    contended[0] = 2
    message_id = frontend.send("backend", "Overflowed")
    (ref,) = overflow_refs(world)
    assert git(world.hub, "rev-list", "--count", ref).strip() == "1"
    assert world.mail() == []
    assert [mail["id"] for mail in backend.unread()] == [message_id]

    assert [mail["id"] for mail in backend.check()] == [message_id]
    assert world.log()[-2:] == ["Mail: frontend -> backend: Overflowed", "Read: backend: Overflowed"]
    assert git(world.hub, "log", "-1", "--format=%an", "HEAD~").strip() == "frontend"
    frontend.aim("mail", "flush")
    assert (len(world.mail()), overflow_refs(world), backend.check()) == (1, [], [])


def test_mail_right_after_a_lost_race_does_not_race(world, contended):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    contended[0] = 2
    sent = [frontend.send("backend", subject) for subject in ("first", "second")]
    assert len(overflow_refs(world)) == 2
    assert [mail["id"] for mail in backend.check()] == sent


def leave_signs(world, count, age=0):
    """Spent refs, as that many senders would have left `age` seconds ago."""
    when = time.time_ns() - age * 10**9
    refs = "".join(f"create refs/chalkboard/overflow/{when + n:020}-{ids.new_id()} HEAD\n" for n in range(count))
    git(world.hub, "update-ref", "--stdin", input=refs.encode())


@pytest.fixture
def patient_crowd(monkeypatch):
    """Signs that last however slowly the test runs."""
    monkeypatch.setattr(crowding, "_RECENT_SECONDS", 1000)
    monkeypatch.setattr(crowding, "_SECONDS_BETWEEN_FOLDERS", 2000)


@pytest.mark.parametrize(("count", "age", "races"), [(5, 0, False), (4, 0, True), (9, 2000, True), (9, -2000, True)])
def test_in_a_crowd_mail_does_not_race(world, patient_crowd, count, age, races):
    server = world.serve()
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    leave_signs(world, count, age)
    frontend.aim("who")
    frontend.cool()
    server.connections = server.pushes = 0
    sent = frontend.send("backend")
    assert (server.connections, server.pushes, len(world.mail())) == (2, 1, races)
    assert [mail["id"] for mail in backend.check()] == [sent]


def test_in_a_crowd_mail_is_still_judged_by_a_fresh_fetch(world, patient_crowd):
    world.serve()
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    leave_signs(world, 9)
    frontend.aim("who")
    backend.aim("pause", "frontend", "--reason", "Stop")
    assert frontend.json("mail", "send", "backend", "Hi", status=None)["error"]["code"] == "paused"
    assert len(overflow_refs(world)) == 9


def test_few_of_a_crowd_fold_and_they_leave_its_signs(world, patient_crowd, backend, frontend):
    leave_signs(world, 9)
    leave_signs(world, 3, age=2000)
    hub = frontend.session().hub
    with mock.patch.object(chores, "start") as start, mock.patch.object(crowding, "should_fold", return_value=False):
        frontend.cool()
        frontend.send("backend")
    assert (start.called, world.mail()) == (False, [])
    with mock.patch("os.urandom", side_effect=[n.to_bytes(4) for n in range(100)]):
        assert sum(crowding.should_fold(hub.index) for _ in range(100)) == 5
    hub.sync(fold=True)
    assert (len(world.mail()), len(overflow_refs(world))) == (1, 10)
    frontend.aim("mail", "flush")
    assert overflow_refs(world) == []


@pytest.mark.parametrize(("rivals", "folded_after"), [(0, 1), (2, 3), (5, 5)])
def test_a_fold_gives_way_to_another_in_a_crowd_but_not_for_ever(world, patient_crowd, backend, rivals, folded_after):
    frontend, unfolded = world.agent("frontend", "two"), []
    leave_signs(world, 9)
    frontend.cool()
    frontend.send("backend")

    def sleep(seconds):
        unfolded.append(not world.mail())
        if len(unfolded) <= rivals:
            world.commit({"notes.txt": ids.new_id()})

    with mock.patch.multiple(chores, _LULL_SECONDS=0, time=mock.Mock(sleep=sleep)):
        chores.fold(frontend.session().hub)
    assert (sum(unfolded), len(world.mail())) == (folded_after, 1)


def test_a_heap_of_spent_refs_is_deleted_a_few_at_a_time(world, backend):
    """Gitea runs a silent hook for each ref, so one push for them all would time out, and do so every time."""
    refs = "".join(f"create refs/chalkboard/overflow/{n} HEAD\n" for n in range(45))
    git(world.hub, "update-ref", "--stdin", input=refs.encode())
    world.hook("pre-receive", "test $(wc -l) -le 20")
    backend.aim("mail", "flush")
    assert overflow_refs(world) == []


def test_the_sender_folds_its_overflow_in_the_background(world, contended):
    world.agent("backend")
    frontend = world.agent("frontend")
    contended[0] = 2
    frontend.run("mail", "send", "backend", "Hi", env={"AIM_NO_BACKGROUND": ""})
    wait_until(lambda: len(world.mail()) == 1 and not overflow_refs(world))


def test_a_host_that_refuses_overflow_refs_gets_retries_on_the_branch(world, contended):
    world.agent("backend")
    frontend = world.agent("frontend")
    world.hook("update", 'case "$1" in refs/heads/*) ;; *) exit 1;; esac')
    contended[0] = 4
    frontend.send("backend")
    assert (len(world.mail()), overflow_refs(world)) == (1, [])


@pytest.mark.parametrize("setting", ["uploadpack.hideRefs", "transfer.hideRefs"])
def test_a_host_that_hides_overflow_refs_gets_retries_on_the_branch(world, contended, setting):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    git(world.hub, "config", setting, "refs/chalkboard")
    contended[0] = 3
    sent = frontend.send("backend")
    assert ([mail["id"] for mail in backend.check()], overflow_refs(world)) == ([sent], [])


@pytest.mark.parametrize("why", ["keyed", "first generation"])
def test_some_mail_never_overflows(world, contended, why):
    if why == "first generation":
        world.commit({"inbox/backend/.gitkeep": ""})
    world.agent("backend")
    frontend = world.agent("frontend")
    contended[0] = 3
    frontend.send("backend", "Hi", *["--idempotency-key", "k"] * (why == "keyed"))
    assert (len(world.mail()), overflow_refs(world)) == (1, [])


def test_a_push_that_lands_but_reports_failure_is_one_sent_message(world):
    server = world.serve()
    world.agent("backend")
    frontend = world.agent("frontend")
    server.lost_answers = 1
    frontend.send("backend")
    assert (server.lost_answers, len(world.mail())) == (0, 1)


def test_a_retry_finds_its_mail_even_after_that_was_read_and_deleted(world, backend):
    frontend = world.agent("frontend", "other")
    with world.offline():
        frontend.aim("mail", "send", "backend", "Once")
    (entry,) = (frontend.session().hub.folder / "outbox").glob("*.json")
    saved = entry.read_bytes()
    frontend.aim("mail", "flush")
    backend.check()
    world.commit(dict.fromkeys(world.mail()))
    entry.write_bytes(saved)
    gc.collect()  # the connections of commands that ran in this process; Windows deletes no open file
    frontend.session().hub.index.path.unlink()
    assert frontend.json("mail", "flush")["queued"] == 0
    assert world.mail() == []


def test_what_an_owner_purged_is_not_pushed_back_or_kept(world, backend, frontend):
    frontend.send("backend", "Leak", "hunter2-hunter2")
    (path,) = world.mail()
    blob = git(world.hub, "rev-parse", f"HEAD:{path}").strip()
    git(world.hub, "update-ref", "refs/heads/main", "HEAD~")
    frontend.send("backend", "Clean")
    assert [mail["subject"] for mail in backend.check()] == ["Clean"]
    assert "Leak" not in "".join(world.log())
    assert git(frontend.session().hub.mirror.path, "cat-file", "-t", blob, check=False) == ""


def test_a_merge_that_makes_our_tip_a_second_parent_hides_and_doubles_nothing(world, backend, frontend):
    clone = world.clone()
    (clone / "inbox/backend/note.md").write_text("By hand")
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", "Note")
    message_id = frontend.send("backend", "Ours")
    git(clone, "pull", "-q", "--no-rebase", "--no-edit")
    git(clone, "push", "-q")
    assert sorted(mail["subject"] for mail in backend.check()) == ["By hand", "Ours"]
    assert frontend.session().index.has_operation(message_id)


def test_only_the_operation_that_a_hub_objects_to_comes_back(world, backend, frontend):
    world.hook("pre-receive", "read old new ref; ! git log --format=%s $old..$new | grep forbidden")
    with world.offline():
        sent = [frontend.json("mail", "send", "backend", word, "Keep me") for word in ("a", "forbidden", "b", "c")]
    assert frontend.json("mail", "flush") == {"delivered": 3, "queued": 0, "returned": 1}
    assert [mail["subject"] for mail in backend.check()] == ["a", "b", "c"]
    assert "NOT DELIVERED" in frontend.aim("mail", "check").out
    assert sent[1]["id"] in frontend.unread_file.read_text(encoding="utf-8")
    (item,) = frontend.json("mail", "outbox", sent[1]["id"][:5])["items"]
    assert (item["status"], item["body"]) == ("returned", "Keep me")
    assert "forbidden" in item["reason"]
    frontend.aim("mail", "outbox", item["id"], "--drop")
    assert frontend.json("mail", "outbox")["items"] == []
    assert "NOT DELIVERED" not in frontend.unread_file.read_text(encoding="utf-8")


@pytest.mark.parametrize("words", ["GH006: Protected branch update failed", "closed for maintenance"])
def test_a_hub_that_rejects_everything_bounces_nothing(world, backend, frontend, words):
    hook = world.hook("pre-receive", f"echo '{words}'; exit 1")
    for subject in "abc":
        sent = frontend.json("mail", "send", "backend", subject)
        assert sent["status"] == "queued"
        assert words in sent["reason"]
    assert frontend.json("mail", "flush", status=75)["queued"] == 3
    hook.unlink()
    assert [mail["subject"] for mail in backend.check()] == ["a", "b", "c"]


def test_mail_queued_while_the_hub_rejected_everything_is_not_held_up_by_a_bad_one(world, backend, frontend):
    world.hook("pre-receive", "exit 1")
    for subject in ("forbidden", "good"):
        frontend.aim("mail", "send", "backend", subject)
    world.hook("pre-receive", "read old new ref; ! git log --format=%s $old..$new | grep forbidden")
    for _ in range(2):
        frontend.aim("mail", "flush", status=None)
    assert [mail["subject"] for mail in backend.check()] == ["good"]
    assert [item["status"] for item in frontend.json("mail", "outbox")["items"]] == ["returned"]


def test_a_race_while_a_rejected_batch_is_bisected_ends(world, contended):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    hub = frontend.session().hub
    with mock.patch.object(Courier, "deliver"):
        for words in (["a"], ["b", "--idempotency-key", "k"], ["forbidden"], ["c"]):
            frontend.aim("mail", "send", "backend", *words)
    world.hook("pre-receive", "read old new ref; ! git log --format=%s $new | grep forbidden")
    bisect, fetch, fetches = Courier._bisect, Courier.fetch, count()

    def bisect_against_a_rival(courier, entries, *, sure):
        contended[0] = int(len(entries) == 2 and entries[0].operation.payload.subject == "a")
        bisect(courier, entries, sure=sure)

    def bounded_fetch(courier):
        assert next(fetches) < 30
        fetch(courier)

    with mock.patch.multiple(Courier, _bisect=bisect_against_a_rival, fetch=bounded_fetch):
        hub.sync()
    assert sorted(mail["subject"] for mail in backend.check()) == ["a", "b", "c"]


def test_overflow_mail_read_beside_a_rejected_operation_stays_read(world, contended):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    contended[0] = 2
    frontend.send("backend", "Overflowed")
    world.hook("pre-receive", "read old new ref; ! git log --format=%s $old..$new | grep forbidden")
    with mock.patch.object(Courier, "deliver"):
        backend.aim("mail", "send", "frontend", "forbidden")
        assert len(backend.check()) == 1
    assert backend.check() == []
    assert backend.check() == []
    assert len(world.mail()) == 1


def test_an_operation_that_cannot_be_applied_comes_back_and_blocks_nothing(world, backend, frontend):
    unwritable = WritePayload(subject="Broken", files={"notes.txt": "\ud800"})
    frontend.session().hub.accept([Operation("broken", "frontend", unwritable)])
    frontend.send("backend")
    (item,) = frontend.json("mail", "outbox")["items"]
    assert (item["id"], item["status"]) == ("broken", "returned")


def test_a_fault_after_acceptance_answers_queued(world, backend, frontend):
    with mock.patch.object(Courier, "deliver", side_effect=RuntimeError("can't start new thread")):
        assert frontend.json("mail", "send", "backend", "Once")["status"] == "queued"
    assert len(backend.check()) == 1


def test_operations_from_a_later_version_stay_queued_and_block_nothing(world, backend, frontend):
    hub = frontend.session().hub
    hub.accept([Operation("future", "frontend", UnknownPayload(name="teleport", data={}))])
    (hub.outbox.queue / "0.send.later.json").write_text('{"version": 2}')
    frontend.send("backend")
    assert len(hub.outbox.names()) == 2
    assert "later version" in frontend.json("mail", "outbox")["items"][0]["reason"]
    assert "0.send.later.json" in frontend.aim("doctor", status=1).out


@pytest.mark.parametrize(("apart", "waited"), [(0.015, 0.225), (0.06, 0.6), (5, 0.2)])
def test_the_next_push_waits_while_the_last_ones_senders_keep_coming_but_not_for_long(backend, apart, waited):
    hub, now = backend.session().hub, [0.0]
    (hub.folder / "crowd").write_text("16 0 0.6")
    with (
        mock.patch("time.time", lambda: now[0]),
        mock.patch("time.sleep", lambda seconds: now.append(now.pop() + seconds)),
        mock.patch.object(hub.outbox, "names", lambda: ["entry"] * (1 + int(now[0] / apart))),
    ):
        push_sharing.await_senders(hub)
    assert now[0] == pytest.approx(waited, abs=0.011)
