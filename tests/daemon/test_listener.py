import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from chalkboard.listening import cursors, listener
from chalkboard.mail import mailbox, sending
from chalkboard.mail.draft import Draft
from tests.support import schemas
from tests.support.world import git, wait_until


def listen(agent, *arguments, **options):
    out = agent.aim("mail", "listen", "--once", *arguments, **options).out
    events = [json.loads(line) for line in out.splitlines()]
    for event in events:
        schemas.validate("results/mail-listen", event)
    return events


def ids(events):
    return [event["id"] for event in events]


def test_a_cursor_resumes_even_after_reading_and_a_wiped_state_folder(backend, frontend):
    first, second = frontend.send("backend", "One", "Secret body"), frontend.send("backend", "Two")
    (event,) = listen(backend, "--cursor-file", "place", "--max-events", 1)
    assert (event["id"], event["event"], event["from"]) == (first, "mail", "frontend") and "body" not in event
    assert len(backend.unread()) == 2
    third = frontend.send("backend", "Three")
    backend.check()
    shutil.rmtree(backend.state)
    assert ids(listen(backend, "--cursor-file", "place")) == [second, third]
    assert listen(backend, "--cursor-file", "place") == listen(frontend) == []


def test_a_stop_inside_one_commit_loses_and_repeats_nothing(world, backend):
    world.commit({f"inbox/backend/{name}.md": f"# {name}\n" for name in "abc"})
    subjects = [listen(backend, "--cursor-file", "place", "--max-events", 2) for _ in range(3)]
    assert [[event["subject"] for event in run] for run in subjects] == [["a", "b"], ["c"], []]


def test_an_event_that_could_not_be_printed_comes_again(backend, frontend):
    sent = frontend.send("backend")

    def closed(event):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        listener.listen(backend.session(), closed, cursor_file=backend.folder / "place", timeout=0)
    assert ids(listen(backend, "--cursor-file", "place")) == [sent]


def test_from_now_skips_the_past_only_without_a_saved_place(backend, frontend):
    frontend.send("backend", "Before")
    assert listen(backend, "--from-now", "--cursor-file", "place") == []
    sent = frontend.send("backend", "Between runs")
    assert ids(listen(backend, "--from-now", "--cursor-file", "place")) == [sent]


def test_receipts_reach_the_sender_and_withdrawals_the_recipient(backend, frontend):
    kept, taken_back = frontend.send("backend", "Keep"), frontend.send("backend", "Oops")
    backend.aim("mail", "ack", kept, "--note", "On it")
    frontend.aim("mail", "withdraw", taken_back)
    (receipt,) = listen(frontend)
    assert (receipt["event"], receipt["message"], receipt["note"]) == ("receipt", kept, "On it")
    assert [(event["event"], event.get("message", event["id"])) for event in listen(backend)] == [
        ("mail", kept),
        ("withdrawal", taken_back),
    ]
    assert [event["event"] for event in listen(backend, "--event", "withdrawal,receipt")] == ["withdrawal"]


def test_mail_in_overflow_is_given_at_once_and_not_again_when_folded(world, backend):
    clone = world.clone()
    git(clone, "checkout", "-q", "--orphan", "overflow")
    git(clone, "rm", "-rqf", ".")
    (clone / "inbox" / "backend").mkdir(parents=True)
    (clone / "inbox" / "backend" / "rush.md").write_text("# In a rush\n")
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", "Mail")
    git(clone, "push", "-q", "origin", "HEAD:refs/chalkboard/overflow/one")
    assert [event["subject"] for event in listen(backend, "--cursor-file", "place")] == ["In a rush"]
    backend.aim("mail", "flush")
    assert world.mail() == ["inbox/backend/rush.md"] and listen(backend, "--cursor-file", "place") == []


def test_after_a_rewrite_nothing_is_missed(world, backend, frontend):
    frontend.send("backend", "Purged")
    listen(backend, "--cursor-file", "place")
    git(world.hub, "update-ref", "HEAD", "HEAD~")
    world.commit({"inbox/backend/new.md": "# After the purge\n"})
    result = backend.aim("mail", "listen", "--once", "--cursor-file", "place")
    assert result.json["subject"] == "After the purge" and "rewritten" in result.err


def test_a_cursor_belongs_to_its_hub_address_and_filter(world, backend):
    listen(backend, "--cursor-file", "place")
    saved = (backend.folder / "place").read_bytes()
    git(world.root, "clone", "-q", "--bare", world.hub, "other.git")
    for change in (["--as", "human"], ["--event", "mail"], ["--hub", world.root / "other.git"]):
        refusal = backend.aim("mail", "listen", "--once", "--cursor-file", "place", *change, status=1)
        assert "is the cursor of backend" in refusal.err
    assert (backend.folder / "place").read_bytes() == saved


def test_a_file_in_use_or_of_another_kind_is_refused_and_kept(backend):
    with cursors.claim(backend.folder / "place"):
        assert "Another listener" in backend.aim("mail", "listen", "--once", "--cursor-file", "place", status=1).err
    (backend.folder / "notes").write_text("My notes. Keep them.")
    assert "not a cursor" in backend.aim("mail", "listen", "--once", "--cursor-file", "notes", status=1).err
    assert (backend.folder / "notes").read_text() == "My notes. Keep them."
    assert "not a kind" in backend.aim("mail", "listen", "--event", "gossip", status=1).err


def test_running_out_of_time_differs_from_not_being_able_to_look(world, backend):
    assert backend.aim("mail", "listen", "--timeout", "0.1").out == ""
    with world.offline():
        assert "Could not look" in backend.aim("mail", "listen", "--timeout", "0.1", status=75).err


def test_a_running_listener_flushes_each_line_and_answers_pings(world, backend):
    far = world.agent("far", "elsewhere")
    process = far.start("mail", "listen", "--max-events", 2, "--interval", 10)
    sent = backend.send("far", "Line\x9bone")
    assert json.loads(process.stdout.readline())["id"] == sent
    assert backend.json("mail", "ping", "far")["seconds"] > 0
    backend.send("far", "Two")
    assert process.wait(60) == 0


def test_a_daemon_answers_a_ping_once_and_no_mail_is_made(world, backend, frontend, daemon_for):
    assert "did not answer" in frontend.aim("mail", "ping", "human", "--timeout", "0.1", status=75).err
    assert "backend" in frontend.aim("mail", "ping", "bakend", status=1).err
    daemon = daemon_for(backend)
    assert frontend.json("mail", "ping", "backend")["to"] == "backend"
    daemon.stop()
    listen(backend)
    assert world.log()[-2:] == ["Ping: frontend -> backend", "Pong: backend -> frontend"] and not world.mail()


def test_send_can_wait_for_the_reply(backend, frontend):
    session = backend.session()

    def answer():
        (question,) = wait_until(lambda: mailbox.unread(session))
        sending.send(session, Draft("frontend", "Unrelated"))
        sending.send(session, Draft("frontend", "Re: Ready?", "Yes.", in_reply_to=question.id))

    with ThreadPoolExecutor() as pool:
        answering = pool.submit(answer)
        result = frontend.json("mail", "send", "backend", "Ready?", "--wait")
        answering.result()
    assert (result["reply"]["body"], result["reply"]["in_reply_to"]) == ("Yes.", result["id"])
    assert [mail["subject"] for mail in frontend.unread()] == ["Unrelated"]


def test_a_wait_that_runs_out_has_still_sent(backend, frontend):
    result = frontend.json("mail", "send", "backend", "Ready?", "--wait", "0.1s", status=75)
    assert (result["status"], result["reply"]) == ("sent", None)
    frontend.aim("mail", "send", "backend", "Again?", "--wait", "a while", status=1)
    assert len(backend.unread()) == 1
