"""Work gets through, and a recipient learns of what does not."""

import asyncio

import pytest

from chalkboard import PostOffice
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft
from tests.hosts.session import Session
from tests.postmaster import score
from tests.postmaster.post import actions, letter

PROGRESS = ("Starting.", "The parser is in place.", "Two tests fail on zsh.", "Fixed; docs next.", "DONE. Merge w4.")

pytestmark = pytest.mark.slow


def sweep(agent):
    return actions(agent.json("postmaster", "sweep"))


@pytest.fixture
def held(backend, frontend):
    """Four of frontend's five messages, which backend had no chance to see."""
    sent = sending.send_many(frontend.session(), [Draft("backend", "Secret subject", "Secret body", ack=False)] * 5)
    first, *rest = (each.id for each in sent)
    backend.aim("mail", "read", first)
    assert sweep(frontend)["hold"] == 4
    return rest


def test_progress_on_one_request_is_neither_warned_about_nor_held(backend, frontend):
    asked = backend.send("frontend", "Add shell completion")
    assert not any("loop" in frontend.aim("mail", "reply", asked, report).err for report in PROGRESS)
    assert sweep(backend) == {}
    assert [mail["body"].strip() for mail in backend.check()] == list(PROGRESS)


def test_replies_that_say_nothing_are_held_and_refused_but_the_result_is_not(backend, frontend):
    asked = backend.send("frontend", "Add shell completion")
    first, *_ = (frontend.json("mail", "reply", asked, "Still working on it.")["id"] for _ in range(6))
    done = frontend.json("mail", "reply", asked, "Done.")["id"]
    assert sweep(backend) == {"hold": 5, "warn": 1}
    assert frontend.json("mail", "reply", asked, "done.", status=1)["error"]["code"] == "loop"
    late = frontend.json("mail", "reply", asked, "The branch is w4.")["id"]
    assert sweep(backend) == {}
    assert [mail["id"] for mail in backend.unread()] == [first, done, late]


@pytest.mark.parametrize("naming", [("Progress", "--thread", "T1"), ("t1: progress",)])
def test_mail_about_a_task_is_not_counted_while_the_task_lives(backend, frontend, naming):
    backend.aim("task", "add", "Completion", "--key", "T1")
    backend.aim("hub", "policy", "moderator.rate", "2")
    frontend.aim("task", "claim")
    for number in range(9):
        assert "loop" not in frontend.aim("mail", "send", "backend", *naming, f"Part {number} is in.").err
    frontend.aim("task", "done", "T1")
    assert sweep(backend) == {}
    frontend.aim("mail", "send", "backend", *naming, "Part 9 is in.")
    assert sweep(backend)["hold"] == 1


def test_the_same_words_over_and_over_are_a_loop_in_a_live_task_too(backend, frontend):
    backend.aim("task", "add", "Completion", "--key", "T1")
    sending.send_many(frontend.session(), [Draft("backend", "Progress", "No news.", thread="t1")] * 5)
    assert sweep(backend) == {"hold": 4, "warn": 1}


@pytest.mark.parametrize(
    ("earlier", "said"),
    [
        (0, "Delivered: 1. Unread, and now put in quarantine: 4."),
        (1, "Delivered: none. Unread, and now put in quarantine: 5."),
    ],
)
def test_the_warning_says_how_many_were_really_delivered(world, post, earlier, said):
    subjects = ["Schema"] * earlier + ["Need it"] * 5
    post.drop(*(letter("ana", "bo", subject, "Send the schema.", ago=99 - n) for n, subject in enumerate(subjects)))
    post.sweep()
    (warning,) = post.inbox("ana")
    assert said in warning.body
    assert len(post.held()) == 4 + earlier
    assert "delivered" not in world.agent("ana", init=False).aim("mail", "send", "bo", "Need it", status=1).err


def test_ten_turns_of_needing_no_reply_are_held_whatever_the_words(world):
    wanted = ("no_reply_needed", "ever_new_words", "ten_turns_of_closing")
    patterns = [each for each in score.load(score.LABELLED / "development.txt") if each["name"] in wanted]
    held = score.held_in(world, patterns)
    assert [name for name in wanted if not held[name]] == []


def test_check_tells_once_and_resume_goes_on_listing_what_can_be_read(backend, frontend, held):
    assert "HELD" in backend.aim("mail", "check", "--peek").out
    said = backend.aim("mail", "check").out
    assert all(each in said for each in held)
    assert "Secret" not in said.partition("HELD")[2]
    assert "HELD" in backend.unread_file.read_text(encoding="utf-8")
    assert "HELD" not in backend.aim("mail", "check").out + frontend.aim("mail", "check").out
    assert {item["id"] for item in backend.json("resume")["held"]["items"]} == set(held)
    mail = backend.json("mail", "read", held[0])
    assert (mail["state"], mail["body"].strip()) == ("held", "Secret body")
    backend.aim("postmaster", "release", "--all")
    assert backend.json("resume")["held"]["total"] == 0


def test_each_sweep_that_holds_more_is_told_of(world, backend, held):
    backend.check()
    world.commit(letter("frontend", "backend", "Secret subject", ago=-5))
    assert sweep(backend) == {"hold": 1}
    (notice,) = backend.json("mail", "check")["notices"]
    assert (notice["kind"], "5 messages" in notice["text"]) == ("held", True)


def test_a_hook_tells_each_session_once_and_not_between_tools(backend, held):
    session = Session(backend)
    assert session.hear("tool") == ""
    said = session.hear("prompt")
    assert held[0] in said and "Secret" not in said
    assert session.hear("prompt") == ""
    assert held[0] in Session(backend, name="another").hear("start")
    backend.check()
    assert "HELD" not in Session(backend, name="a third").hear("start")


def test_a_wait_ends_once_for_held_mail(backend, held):
    waited = backend.json("wait", "--timeout", "30s")
    assert (waited["ended"], waited["messages"], waited["notices"][0]["kind"]) == ("held", [], "held")
    assert backend.json("wait", "--timeout", "0s", status=75)["ended"] == "timed_out"


def test_the_library_gives_held_mail_when_its_wait_ends(backend, held):
    with PostOffice(folder=backend.folder, environment=backend.env) as office:
        assert {mail.id for mail in office.wait(timeout="30s").held} == set(held)
        assert office.read(held[0]).body.strip() == "Secret body"


def test_a_wait_for_one_answer_tells_of_other_held_mail_but_is_not_ended_by_it(backend, held):
    waited = backend.json("wait", "--for", backend.send("frontend", "Ready?"), "--timeout", "0s", status=75)
    assert (waited["ended"], waited["notices"][0]["kind"]) == ("timed_out", "held")


def test_a_wait_whose_answer_is_held_says_so(backend, frontend):
    backend.aim("hub", "policy", "moderator.thanks", "2")
    asked = backend.json("mail", "reply", frontend.send("backend", "Thanks"), "Thank you.")["id"]
    answer = frontend.json("mail", "reply", asked, "Thanks again.")["id"]
    assert sweep(backend)["hold"]
    waited = backend.json("wait", "--for", asked, "--timeout", "30s", status=75)
    assert (waited["ended"], answer in waited["reason"]) == ("held", True)


def test_mcp_tells_of_held_mail_and_reads_it(backend, held):
    pytest.importorskip("mcp", reason="the mcp extra is not installed")
    from tests.hosts.mcp_client import call, in_process

    async def converse():
        async with in_process(backend) as client:
            assert (await call(client, "start"))["held"]["total"] == 4
            assert held[0] in (await call(client, "inbox"))["notices"][0]["text"]
            waited = await call(client, "wait")
            assert (waited["ended"], held[0] in waited["notices"][0]["text"]) == ("held", True)
            assert (await call(client, "wait", seconds=0.1))["timed_out"]
            assert (await call(client, "read", id=held[0]))["messages"][0]["body"].strip() == "Secret body"

    asyncio.run(converse())


def test_what_a_paused_agent_sent_is_counted_but_wakes_nobody(world, backend, frontend):
    backend.aim("pause", "frontend", "--reason", "Stop")
    world.commit(letter("frontend", "backend", "Sent anyway"))
    assert "HELD: 1 message sent to you in a pause" in backend.aim("mail", "check", "--peek").out
    assert backend.json("wait", "--timeout", "0s", status=75)["ended"] == "timed_out"
    assert "HELD" not in Session(backend).hear("start")
