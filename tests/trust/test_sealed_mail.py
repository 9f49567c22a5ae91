import os
import stat
import sys

import pytest

from chalkboard.format import message
from chalkboard.mail import compose, mailbox, present
from chalkboard.mail.draft import Draft, checked
from tests.support.world import git
from tests.trust.tools import key_of, needs_age, path_of, run

WORDS = "the quokka sails at dawn"


def everything_in(hub):
    return git(hub, "cat-file", "--batch-all-objects", "--batch")


@needs_age
def test_only_sender_and_recipients_open_it_and_so_can_age(world, backend, frontend, tmp_path):
    docs = world.agent("docs", "two")
    (tmp_path / "plan.txt").write_text(WORDS)
    sent = backend.send("frontend", "Visible", WORDS, "--seal", "--attach", tmp_path / "plan.txt")
    (mail,) = frontend.check()
    assert (mail["body"], mail["sealed"], mail["trust"]) == (WORDS, True, "verified")
    assert WORDS in backend.aim("mail", "read", sent).out
    assert "no key of yours" in docs.aim("mail", "read", sent).out
    assert "quokka" not in everything_in(world.hub)
    assert not any(b"quokka" in path.read_bytes() for path in frontend.state.rglob("*") if path.is_file())

    body = message.parse("a.md", world.read(path_of(world, sent)).encode(), "").body
    assert run("age", "-d", "-i", key_of(frontend).path, data=body.encode()).decode() == WORDS
    stored = world.clone() / mail["attachments"][0]["path"]
    assert run("age", "-d", "-i", key_of(backend).path, stored).decode() == WORDS
    with frontend.active():
        session = frontend.session()
        (for_others,) = present.with_bodies(session, mailbox.find(session, sent), unseal=False)
        assert (for_others.body, for_others.locked) == ("", True)
        assert present.attachment_bytes(session, for_others, for_others.attachments[0]) == WORDS.encode()


def test_plain_text_stays_out_of_replies_and_of_another_identitys_search(world, backend, frontend):
    docs = world.agent("docs", "two")
    sent = backend.send("frontend", "Visible", WORDS, "--seal")
    frontend.aim("mail", "reply", sent, f"> {WORDS}")
    assert len(frontend.json("mail", "search", "quokka")["messages"]) == 2
    assert docs.json("mail", "search", "quokka")["messages"] == []
    assert "quokka" not in docs.aim("mail", "search", "Visible").out + docs.aim("mail", "thread", sent).out
    assert "quokka" not in everything_in(world.hub)
    assert not any(b"quokka" in path.read_bytes() for path in frontend.state.rglob("*") if path.is_file())


def test_the_largest_body_survives_sealing(backend, frontend):
    body = "é" * (1 << 19)
    sent = backend.send("frontend", "Large", "--seal", "--body-file", "-", stdin=body)
    assert frontend.json("mail", "read", sent)["body"] == body


def test_a_card_that_asks_for_sealing_gets_it_even_from_a_sender_that_has_not_synced(world, backend, frontend):
    frontend.json("key", "seal", "on")
    backend.send("frontend", "No flag given", WORDS)
    assert "quokka" not in everything_in(world.hub)
    assert frontend.check()[0]["body"] == WORDS


def test_queued_plain_mail_comes_back_rather_than_land_unsealed(world, backend, frontend):
    backend.unread()
    with world.offline():
        backend.aim("mail", "send", "frontend", "Queued", WORDS)
    frontend.aim("key", "seal", "on")
    assert "asked for sealed mail" in backend.aim("mail", "check").out
    assert "quokka" not in everything_in(world.hub)


def test_mail_is_never_sealed_to_a_key_that_was_just_revoked(backend, frontend):
    backend.unread()
    old = key_of(frontend)
    frontend.aim("key", "rotate")
    backend.send("frontend", "After", WORDS, "--seal")
    old.path.unlink()
    assert frontend.check()[0]["body"] == WORDS


def test_a_recipient_without_a_key_refuses_the_whole_send(world, backend, frontend):
    tip = world.tip()
    assert "human has no" in backend.aim("mail", "send", "frontend,human", "x", WORDS, "--seal", status=1).err
    assert world.tip() == tip


def test_what_cannot_be_opened_here_stays_unread(world, backend, frontend, monkeypatch):
    laptop = world.agent("frontend", "laptop")
    sent = backend.send("frontend", "Sealed", WORDS, "--seal")
    assert laptop.check()[0]["locked"]
    assert "Receipt" not in laptop.aim("mail", "read", sent).out
    assert "does not open here" in laptop.aim("mail", "ack", sent, status=1).err
    frontend.aim("mail", "discard", sent, status=1)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pyrage", None)
        assert "[seal]" in frontend.check()[0]["trust_note"]
    assert frontend.check()[0]["body"] == WORDS

    lost = backend.send("frontend", "To a lost key", WORDS, "--seal")
    laptop.json("mail", "discard", lost)
    assert laptop.unread() == [] and len(world.mail("inbox/frontend/archive/")) == 2


def test_an_idempotency_key_works_without_publishing_a_digest_of_the_body(world, backend, frontend):
    send = ["mail", "send", "frontend", "PIN", "--seal", "--idempotency-key", "k"]
    first, again = backend.json(*send, "1234"), backend.json(*send, "1234")
    assert (again["id"], again["repeat"]) == (first["id"], True)
    assert "other content" in backend.aim(*send, "9999", status=1).err
    guess = compose.content_digest(checked(Draft("frontend", "PIN", "1234", seal=True)), [])
    assert guess not in everything_in(world.hub)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no mode bits")
def test_local_state_is_private_to_the_user(backend, frontend):
    backend.send("frontend", "Sealed", WORDS, "--seal")
    frontend.check()
    assert WORDS in frontend.unread_file.read_text(encoding="utf-8")
    for path in (frontend.state, key_of(frontend).path, frontend.unread_file):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
