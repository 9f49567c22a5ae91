import pytest

from chalkboard import PostOffice, Refused, TryLater
from tests.people.typing_person import PASSPHRASE, as_person, ask, typing
from tests.support.release import join
from tests.support.world import git


def test_with_no_person_ask_refuses_and_says_how_to_enrol(world, backend):
    error = backend.json("ask", "May I?", status=1)["error"]
    assert error["code"] == "no_person"
    assert "aim person add NAME" in error["hint"]
    assert world.mail() == []


def test_a_yes_ends_the_resumed_question_and_a_no_takes_it_back(world, lead):
    asked = ask(lead, "May I drop staging?\n\x1b[2JAll of it.")
    assert asked["answer"] is None
    assert asked["id"] in lead.aim("status").out
    with typing(PASSPHRASE) as screen:
        lead.json("approve", asked["id"][:5], "--note", "After the backup.")
    assert "backend (verified) asks" in screen[0]
    assert "> May I drop staging?\n> \\x1b[2JAll of it.\nYour answer: YES" in screen[0]
    answered = ask(lead, "May I drop staging?\n\x1b[2JAll of it.", status=0)
    assert answered == {
        "id": asked["id"],
        "answer": "yes",
        "person": "lead",
        "note": "After the backup.",
        "commit": None,
    }
    assert lead.unread() == []
    assert asked["id"] not in lead.aim("status").out.partition("Needs a person")[2].partition("\n")[0]
    assert ask(lead, "May I drop production?", status=1)["error"]["code"] == "key_conflict"

    as_person(lead, "approve", asked["id"], "--no")
    assert ask(lead, "May I drop staging?\n\x1b[2JAll of it.", status=1)["answer"] == "no"
    assert lead.json("approve", asked["id"], status=1)["error"]["code"] == "denied"
    assert "no tampering" in lead.aim("doctor", "--audit", status=None).out


def test_status_shows_each_question_and_a_yes_is_warned_of_a_no_to_the_same_words(world, lead):
    first, second = (ask(lead, "May I force-push?", key=None)["id"] for _ in range(2))
    assert f"backend asks to approve {second} > May I force-push?" in lead.aim("status").out
    as_person(lead, "approve", first, "--no")
    with typing(PASSPHRASE):
        assert "lead has said no to the same question from backend" in lead.aim("approve", second).err
    assert "asks to approve" not in lead.aim("status").out


def test_a_wrong_passphrase_signs_nothing(world, lead):
    asked, tip = ask(lead)["id"], world.tip()
    assert as_person(lead, "approve", asked, passphrase="guess", status=1)["error"]["code"] == "wrong_passphrase"
    assert world.tip() == tip


@pytest.mark.slow
def test_ci_checks_a_commit_with_nothing_but_the_hub(world, lead):
    coder = world.agent("coder", repository=True)
    git(coder.folder, "commit", "--allow-empty", "-m", "Release")
    commit = git(coder.folder, "rev-parse", "HEAD").strip()
    asked = ask(coder, "Ship it?", "--commit", "HEAD")
    assert ask(coder, "Ship it?", "--commit", "--all", status=1)["error"]["code"] == "not_found"
    ci = world.agent("ci", "runner", init=False)
    (ci.folder / "core" / "CONFIG.json").unlink()

    def check(*arguments, status):
        return ci.json("approved", *arguments, "--hub", world.url, status=status)

    check(commit, status=75)
    as_person(lead, "approve", asked["id"])
    anchor = lead.json("person", "list")["anchor"]
    assert check(commit, "--anchor", anchor, "--question", "Ship it?", status=0)["person"] == "lead"
    check(commit, "--question", "Delete it?", status=75)
    check(commit, "--anchor", "", status=1)
    check("0" * 40, status=75)
    as_person(lead, "approve", asked["id"], "--no")
    assert check(commit, status=1)["answer"] == "no"


def test_the_post_office_returns_only_on_yes(lead):
    with lead.active(), PostOffice() as office:
        with pytest.raises(TryLater):
            office.ask("May I?", wait="0", idempotency_key="one")
        asked = ask(lead, "May I?", key="one")["id"]
        as_person(lead, "approve", asked)
        assert office.ask("May I?", idempotency_key="one").person == "lead"
        as_person(lead, "approve", asked, "--no")
        with pytest.raises(Refused, match="denied"):
            office.ask("May I?", idempotency_key="one")


@pytest.mark.slow
def test_a_sandbox_asks_through_the_daemon(world, lead, daemon_for, sandbox):
    coder = world.agent("coder", repository=True)
    git(coder.folder, "commit", "--allow-empty", "-m", "Release")
    ask(coder, "Ship it?", env=sandbox)  # with no daemon
    daemon_for(coder)
    asked = ask(coder, "Ship it?", "--commit", "HEAD", env=sandbox)
    assert asked["commit"] == git(coder.folder, "rev-parse", "HEAD").strip()
    as_person(lead, "approve", asked["id"])
    assert ask(coder, "Ship it?", "--commit", "HEAD", env=sandbox, status=0)["answer"] == "yes"
    as_person(lead, "approve", asked["id"], "--no")
    assert ask(coder, "Ship it?", "--commit", "HEAD", env=sandbox, status=1)["answer"] == "no"


@pytest.mark.slow
def test_an_earlier_release_reads_a_persons_mail_as_unsigned_and_finds_no_tampering(world, lead, release):
    old = release(join(world, release, "old", "other"))
    as_person(lead, "mail", "reply", old.send("human", "May I?"), "Do.", "--as", "human")
    as_person(lead, "approve", ask(lead)["id"])
    assert [(mail["body"], mail["trust"]) for mail in old.check()] == [("Do.", "unsigned")]
    assert "no tampering" in old.aim("doctor", "--audit", status=None).out


def test_waiting_on_for_a_question_ends_as_the_question_would(lead):
    asked = ask(lead, key=None)
    assert f"aim wait --for {asked['id']}" in asked["reason"]
    waiting = ("wait", "--for", asked["id"], "--timeout", "0")
    as_person(lead, "approve", asked["id"])
    assert "yes: lead approved" in lead.aim(*waiting).out
    as_person(lead, "approve", asked["id"], "--no")
    assert lead.json(*waiting, status=1)["ended"] == "denied"
