"""Whose the board's acts are."""

import pytest

from chalkboard.reports import overview
from tests.board.client import Client
from tests.people.typing_person import PASSPHRASE, ask

MAIL = {"to": "backend", "subject": "Stop", "key": "k"}


def test_the_address_and_either_secret_alone_do_not_act_as_the_person(world, unlocked, backend):
    cookie, proof, tip = unlocked.cookie, unlocked.proof, world.tip()
    for unlocked.cookie, unlocked.proof in (
        ("", ""),
        (cookie, ""),
        (cookie, "guess"),
        ("", proof),
        ("person=x", proof),
    ):
        assert unlocked.submit("write", **MAIL).status == 403
    assert world.tip() == tip
    unlocked.cookie, unlocked.proof = cookie, proof
    assert "Sent." in unlocked.submit("write", **MAIL).text
    assert [(mail["from"], mail["trust"]) for mail in backend.check()] == [("human", "verified")]
    stored = b"".join(path.read_bytes() for path in world.root.rglob("*") if path.is_file())
    assert not any(secret.encode() in stored for secret in (cookie.partition("=")[2], proof, PASSPHRASE))
    unlocked.submit("lock")
    assert unlocked.submit("write", **MAIL).status == 403


def test_a_form_waits_whole_for_the_passphrase_and_without_the_script_unlocks_nothing(locked, backend):
    page = locked.upload("write", {"a.txt": b"words"}, **MAIL)
    page = locked.submit("write", waiting=page.field("waiting"), passphrase="not the right one")
    assert "opens no person's key" in page.text and backend.unread() == []
    assert "Sent." in locked.submit("write", waiting=page.field("waiting"), passphrase=PASSPHRASE).text
    (mail,) = backend.check()
    assert (mail["trust"], mail["attachments"][0]["name"]) == ("verified", "a.txt")
    assert locked.submit("write", **MAIL | {"subject": "More"}).status == 403


def test_only_the_question_that_was_shown_is_signed_and_only_by_a_person(world, unlocked, backend):
    asked = ask(backend)["id"]
    shown = unlocked.get("thread", at=asked).field("shown")
    assert "Nothing was signed" in unlocked.submit("answer", id=asked, shown="another", answer="yes").text
    assert "Nothing was signed" in unlocked.submit("answer", id=asked, shown=shown).text
    agents = Client(world, backend.session())
    assert "Only a person" in agents.submit("answer", id=asked, shown=shown, answer="yes").text
    unlocked.submit("reply", id=asked, body="Why?")
    assert "1 thing needs a person" in unlocked.get().text
    ask(backend, status=75)


@pytest.mark.slow
def test_a_question_stays_listed_whatever_an_agent_does_as_human(unlocked, backend, frontend):
    first, second = (backend.send("human", subject) for subject in ("Which schema?", "Which port?"))
    frontend.aim("--as", "human", "mail", "reply", first, "The old one.")
    frontend.aim("--as", "human", "mail", "ack", second)
    assert set(unlocked.get("mail", view="human").rows()) == {first, second}
    unlocked.submit("reply", id=first, body="The new one.")
    assert unlocked.get("mail", view="human").rows() == [second]
    unlocked.submit("reply", id=second, body="8400.")
    assert overview.attention(unlocked.session).total == 0


def test_a_person_cannot_acknowledge_for_an_agent(unlocked, backend, frontend):
    sent = frontend.send("backend", "For backend")
    assert unlocked.submit("acknowledge", id=sent).status >= 400
    assert [mail["receipt_owed"] for mail in backend.check()] == [True]


@pytest.mark.slow
def test_enrolling_is_refused_with_the_reason(world, backend, cheap_keys):
    board = Client(world, backend.session().acting_as("human"))

    def enrol(name="owner", passphrase=PASSPHRASE, again=PASSPHRASE):
        return board.submit("enrol", name=name, passphrase=passphrase, again=again).text

    assert "passphrases differ" in enrol(again="another")
    assert "too easy" in enrol(passphrase="short", again="short")
    assert "cannot be a person's name" in enrol("human")
    assert "Enrolled." in enrol()
    assert "already has a person" in enrol("second")
    elsewhere = Client(world, world.agent("remote", "another-machine").session().acting_as("human"))
    assert "have owner sign for it" in elsewhere.get("person").text
    assert "From human (unsigned)" in elsewhere.get("write").text
