"""Rules that once had a copy behind each door, and whose copies disagreed."""

import re
import shlex

import pytest

from chalkboard import Draft, Refused
from tests.doors.ways_in import mcp_tools, post_office
from tests.hosts.session import Session
from tests.support.conversations import ids_of, letter, refusal, states
from tests.support.world import git
from tests.trust.tools import trusts


def forge(world, **header):
    """Mail in backend's name, by someone who can push and has no key."""
    text = letter(id="forgery", sender="backend", to="frontend", subject="Forged", **header)
    world.commit({"inbox/frontend/forgery.md": text})


def test_a_correction_of_sealed_mail_is_sealed(world, backend, frontend):
    pytest.importorskip("pyrage", reason="the seal extra is not installed")
    offer = backend.send("frontend", "Offer", "one quokka", "--seal")
    backend.send("frontend", "Offer", "two quokkas", "--supersedes", offer)
    assert "quokka" not in git(world.hub, "cat-file", "--batch-all-objects", "--batch")
    assert [(mail["body"], mail["sealed"]) for mail in frontend.check()] == [("two quokkas", True)]


def test_a_forged_correction_does_not_silence_the_hook(world, backend, frontend):
    urgent = backend.send("frontend", "Stop the deploy", "--importance", "urgent")
    forge(world, supersedes=urgent, quiet="true")
    assert trusts(frontend) == {"Stop the deploy": "verified", "Forged": "forged"}
    assert urgent in Session(frontend).hear("prompt")


@pytest.mark.parametrize("where", ["no workspace", "another's workspace"])
def test_a_printed_hint_runs_as_printed(world, backend, frontend, where):
    sent = backend.send("frontend")
    folder = backend.folder if where == "another's workspace" else world.root / "home"
    shown = frontend.aim("--hub", world.url, "--as", "frontend", "mail", "check", cwd=folder).out
    (printed,) = re.findall(r"`aim ([^`]*mail ack[^`]*)`", shown)
    frontend.aim(*shlex.split(printed), cwd=folder)
    assert states(backend, sent) == {"frontend": "acknowledged"}


def test_an_answer_sent_as_a_draft_marks_its_parent_read(backend, frontend):
    question = backend.send("frontend", "Ready?")
    with post_office(frontend) as office:
        office.send(Draft("backend", "Re: Ready?", "Yes", in_reply_to=question))
    assert frontend.unread() == []


def test_a_batch_is_paced_like_the_command(world, backend, frontend):
    backend.aim("hub", "policy", "pacing.max_unanswered", "2")
    drafts = [Draft("frontend", subject) for subject in "abc"]
    with post_office(backend) as office:
        with pytest.raises(Refused) as refused:
            office.send_many(drafts)
        assert (refused.value.code, world.mail()) == ("pacing", [])
        assert [sent.status for sent in office.send_many(drafts[:2])] == ["sent", "sent"]
    assert refusal(backend, "mail", "send", "frontend", "c")["code"] == "pacing"


def test_a_receipt_by_a_key_that_is_turned_down_settles_nothing(world, backend, frontend):
    stranger = world.agent("frontend", "three")
    sent = backend.send("frontend", "Review")
    stranger.aim("mail", "ack", sent)
    assert states(backend, sent) == {"frontend": "acknowledged"}
    (waiting,) = re.findall(r"(?m)^(?=.*waiting).*?(SHA256:[\w+/]+)", frontend.aim("key", "list").out)
    frontend.aim("key", "revoke", "frontend", waiting)
    assert ids_of(backend.json("mail", "list", "--awaiting")["messages"]) == [sent]
    assert states(backend, sent) != {"frontend": "acknowledged"}


def test_a_forged_reply_does_not_end_an_mcp_wait(world, backend, frontend):
    question = frontend.send("backend", "May I deploy?")
    forge(world, in_reply_to=question)
    with mcp_tools(frontend) as call:
        (forgery,) = call("inbox")["messages"]
        assert (forgery["trust"], forgery["in_reply_to"]) == ("forged", question)
        waited = call("wait", reply_to=question, seconds=0.2)
        assert (waited["timed_out"], waited["messages"]) == (True, [])
        reply = backend.json("mail", "reply", question, "No")["id"]
        waited = call("wait", reply_to=question, seconds=30)
        assert (waited["timed_out"], ids_of(waited["messages"])) == (False, [reply])
