import pytest

from chalkboard.format import EventKind
from chalkboard.operations.write import WritePayload
from chalkboard.rules import verdicts
from chalkboard.session import Door, person_keys, signing
from tests.people.typing_person import PASSPHRASE, as_person
from tests.trust.tools import key_of, letter, notes, trusts


def needs_a_person(agent):
    return agent.aim("status").out.partition("Needs a person")[2].partition("\n")[0]


def test_only_a_persons_mail_is_verified_and_only_a_person_takes_it_back(world, lead):
    stop = as_person(lead, "mail", "send", "backend", "Stop", "--as", "human")["id"]
    assert "No person signed this" in lead.aim("mail", "send", "backend", "Go on", "--as", "human").err
    world.commit(letter("human#lead", "Labelled", key_of(lead), "backend") | letter("human", "Bare", to="backend"))
    assert trusts(lead) == {"Stop": "verified", "Go on": "unsigned", "Labelled": "unsigned", "Bare": "unsigned"}
    assert notes(lead)["Stop"] == "Signed by lead."
    assert notes(lead)["Go on"].endswith(f"{key_of(lead).fingerprint}, a key of backend.")
    for attempt in (
        ["withdraw", stop],
        ["importance", stop, "low", "--expected-revision", 0],
        ["send", "backend", "Go", "--supersedes", stop],
    ):
        assert lead.json("mail", *attempt, "--as", "human", status=1)["error"]["code"] == "not_a_person"
    assert "to approve" not in needs_a_person(lead)
    as_person(lead, "mail", "withdraw", stop, "--as", "human")


def test_what_an_owner_sends_as_human_is_not_held(backend):
    backend.aim("hub", "policy", "require_signatures", "true")
    backend.send("backend", "Relayed", "--as", "human")
    backend.aim("postmaster", "sweep")
    assert [(mail["subject"], mail["trust"]) for mail in backend.unread()] == [("Relayed", "unsigned")]


@pytest.mark.slow
def test_a_question_stays_open_and_a_wait_goes_on_until_a_person_answers(lead, frontend):
    asked, acked = frontend.send("human,backend", "May I?"), frontend.send("human", "Seen this?")
    lead.aim("mail", "reply", asked, "Fine by me.")
    lead.aim("mail", "reply", asked, "Go ahead.", "--as", "human")
    lead.aim("mail", "ack", acked, "--as", "human")
    frontend.aim("wait", "--for", asked, "--timeout", "0", status=75)
    assert "2 questions" in needs_a_person(lead)
    as_person(lead, "mail", "reply", asked, "Do.", "--as", "human")
    as_person(lead, "mail", "reply", acked, "Yes.", "--as", "human")
    assert [mail["body"] for mail in frontend.json("wait", "--for", asked, "--timeout", "0")["messages"]] == ["Do."]
    assert "question" not in needs_a_person(lead)


def test_a_door_unlocks_once_and_its_events_are_the_persons(lead):
    person = person_keys.unlock(lead.session(), PASSPHRASE).through(Door())
    for session, whose in ((person, "lead"), (person.acting_as("backend").acting_as("human"), None)):
        event = signing.event(session, EventKind.DECISION, "plan")
        session.submit(WritePayload(subject="Decide", files={event.path: event.text}))
        assert verdicts.person_of(session.index, session.index.events.with_id(event.id)) == whose
