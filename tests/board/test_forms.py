"""Writing, withdrawing, and what becomes of mail that the hub does not take."""

import re

import pytest

from chalkboard.base import limits
from tests.board.client import PIXEL, Client
from tests.support.world import git, wait_until


def envelope(page):
    return re.search(r"<output[^>]*>([^<]*)", page.html)[1]


def test_a_form_names_its_sender_and_recipients(world, board, backend, frontend):
    asked = backend.send("human,frontend", "May we deploy?")
    assert envelope(board.get("thread", at=asked)) == "From lead to backend"
    assert envelope(Client(world, backend.session()).get("thread", at=asked)) == "From backend to human, frontend"
    assert envelope(board.get("write", to="all")) == "From lead to backend, frontend"
    assert board.submit("draft", id=asked, everyone="on").text == "From lead to backend, human, frontend"
    assert "nobody" in board.submit("draft", to="backend", cc="nobody").text


def test_a_draft_is_kept_for_its_own_identity_until_it_is_sent(world, board, backend):
    form = {"draft": "write:", "key": "k", "to": "backend", "subject": "Plan", "body": "Half a thought"}
    board.submit("draft", **form)
    assert "Half a thought" in Client(world, board.session).get("write").text
    assert "Half a thought" not in Client(world, backend.session()).get("write").text
    board.submit("write", **form)
    board.submit("draft", **form)  # a save that the form overtook
    assert "Half a thought" not in board.get("write").text
    assert "Sent." in board.submit("write", **form | {"subject": "Another", "body": "From the same page"}).text
    assert len(backend.check()) == 2


def test_a_sealed_or_secret_draft_stays_off_the_disk(board):
    for more in (
        {"body": "kumquat", "sealed": "on"},
        {"body": "kumquat ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"},
    ):
        board.submit("draft", draft="write:", **more)
        assert more["body"] in board.get("write").text
        assert not list(board.session.hub.folder.glob("drafts/*"))


def test_files_are_attached_under_harmless_names(board, backend):
    files = {"plot.png": PIXEL, "../../up.sql": b"select 1", "..": b"dots", "": b""}
    assert "Sent." in board.upload("write", files, to="backend", subject="Files").text
    (mail,) = backend.check()
    assert [(one["name"], int(one["size"])) for one in mail["attachments"]] == [
        ("plot.png", len(PIXEL)),
        ("up.sql", 8),
        ("file", 4),
    ]
    refused = board.upload("reply", {"big.bin": bytes(limits.ATTACHMENT_BYTES + 1)}, id=mail["id"], body="My text")
    assert refused.status == 422 and "big.bin is over the limit" in refused.text and "My text" in refused.text


@pytest.mark.slow
def test_withdrawal_is_offered_done_and_marked_for_each_recipient(world, board, backend, frontend):
    world.agent("docs")
    sent = board.submit("write", to="backend,frontend,docs", subject="Oops").field("id")
    page = board.submit("withdraw", id=sent, to="docs")
    assert "Withdrawn from docs only." in page.text and "inactive" not in page.html
    assert "withdrawn from docs" in board.get("mail").text
    backend.check()
    offered = board.request("GET", board.get("thread", at=sent).link("Withdraw"))
    assert re.findall(r'name="to" value="(\w+)" checked', offered.html) == ["frontend"]
    assert board.submit("withdraw", id=sent).status == 422
    assert "Already read by backend." in board.submit("withdraw", id=sent, to="backend,frontend").text
    assert frontend.check() == []

    theirs = backend.send("frontend,docs", "Not for long")
    assert not board.get("thread", at=theirs).link("Withdraw")
    assert "only its sender" in board.submit("withdraw", id=theirs, to="docs").text
    backend.aim("mail", "withdraw", theirs)
    assert "Withdrawn. No recipient has it now." in board.get("thread", at=theirs).text


@pytest.mark.slow
def test_doing_it_twice_is_no_error(world, board):
    holder = world.agent("api", repository=True)
    (lease,) = holder.json("reserve", "src/**")["leases"]
    world.commit({"quarantine/api/held.md": "---\nid: held\nsubject: Held\n---\n"})
    for _ in range(2):
        assert board.submit("release", id="held").status == 200
        assert board.submit("break", lease=lease["id"], reason="It crashed").status == 200
    assert len(holder.check()) == 2


@pytest.mark.slow
def test_mail_that_came_back_is_shown_and_then_sent_again_or_dismissed(world, board, backend):
    with world.offline():
        for subject in ("Mistyped", "Needless"):
            page = board.upload("write", {"a.txt": b"a", "b.txt": b"b"}, to="bakend", subject=subject, body="My text")
        assert "Queued." in page.text and "Waiting in the outbox: 2" in page.text and "My text" in page.text
    wait_until(lambda: "Not delivered: Needless and 1 more" in board.get().text)
    outbox = board.request("GET", board.get().link("Show, resend or dismiss"))
    assert "Did you mean backend?" in outbox.text and "aim " not in outbox.text.replace("aim board", "")
    outbox = board.submit("dismiss", id=outbox.field("id"))
    form = board.request("GET", outbox.link("Edit and resend"))
    assert (form.field("to"), form.field("subject"), "My text" in form.text) == ("bakend", "Mistyped", True)
    again = {"returned": form.field("returned"), "key": "k", "keep": "1", "to": "backend", "subject": "Mistyped"}
    for _ in range(2):
        assert "Sent." in board.submit("write", **again).text
    assert "Not delivered" not in board.get().text
    assert [[one["name"] for one in mail["attachments"]] for mail in backend.check()] == [["b.txt"]]


@pytest.mark.slow
def test_mail_that_the_hub_lost_is_resent_as_it_was(world, board, backend):
    before = world.tip()
    sent = board.submit("write", to="backend", subject="Lost").field("id")
    git(world.hub, "update-ref", "HEAD", before)
    wait_until(lambda: "Not delivered: Lost" in board.get().text)
    assert "Resend" in board.get("outbox").text
    assert "Sent again." in board.submit("resend", id=sent).text
    assert [mail["id"] for mail in backend.check()] == [sent]


def test_refusals_name_the_boards_own_pages_and_none_of_gits_text(world, board, backend):
    assert "from “Mail”" in board.get("thread", 404, at="nothing").text
    world.hook("pre-receive", "echo 'error: GH001: Large files detected'; exit 1")
    refused = board.submit("write", to="backend", subject="Large")
    assert "refuses this content as too large." in refused.text and "GH001" not in refused.text
    with world.offline():
        shown = [board.submit("write", to="backend", subject="Later"), board.submit("release", id="any")]
    assert all("was not found." in page.text and "git repository" not in page.text for page in shown)
