"""An agent that has every file on the machine and may push, but has no passphrase."""

import json
import sqlite3
from contextlib import closing

import pytest

from chalkboard.base import clock, ids
from chalkboard.format import documents, layout
from chalkboard.rules import approvals
from chalkboard.rules.people import People
from chalkboard.session import person_keys
from tests.people.typing_person import PASSPHRASE, as_person, ask, typing
from tests.support.world import git
from tests.trust import tools
from tests.trust.tools import document, key_of

pytestmark = pytest.mark.slow


def names(agent):
    return [person["name"] for person in agent.json("person", "list")["people"]]


def enrolling(key, signer, after=None, name="intruder", change="add"):
    record = {"kind": "person", "change": change, "name": name, "key": key and key.public, "after": after}
    return document(layout.person_path(0, name, ids.new_id()), record, signer)


def approval(session, question_id, key, **fields):
    question = approvals.question_in(session.index.copies.first(question_id))
    event = {"id": ids.new_id(), "actor": "human", **approvals.event_fields(session.index, question, "yes", None)}
    return document(layout.event_path(clock.stamp(), event["id"]), event | fields, key)


def test_an_earlier_approval_cannot_be_edited_replayed_or_readdressed(world, lead, frontend):
    first = ask(lead, key="first")["id"]
    as_person(lead, "approve", first)
    (signed,) = [text for text in map(world.read, world.files("events/")) if "kind: approval" in text]
    again, others, event_id = ask(lead)["id"], ask(frontend, key="first")["id"], documents.load(signed)["id"]
    renumbered = signed.replace(event_id, "renumbered")
    copies = [signed, renumbered, signed.replace(event_id, "edited").replace(first, again)]
    copies.append(signed.replace(event_id, "readdressed").replace(first, others).replace("backend", "frontend"))
    world.commit({f"events/copies/{number}.yaml": text for number, text in enumerate(copies)})
    session = lead.session()
    for key in (None, key_of(lead), key_of(frontend)):
        world.commit(approval(session, again, key, account="lead"))
    lead.aim("mail", "reply", again, "yes", "--as", "human")
    assert lead.json("approve", again, stdin=PASSPHRASE, status=1)["error"]["code"] == "no_terminal"
    assert [ask(lead)["answer"], ask(lead, key=None)["answer"], ask(frontend, key="first")["answer"]] == [None] * 3

    # With the key's record gone, the approved question's id can be given to other words.
    world.commit(dict.fromkeys(world.files("keys/")))
    assert ask(lead, "May I drop production?", key="first")["id"] == first


def test_a_no_survives_its_deletion(world, lead):
    asked = ask(lead)["id"]
    as_person(lead, "approve", asked)
    as_person(lead, "approve", asked, "--no")
    git(world.clone(), "revert", "--no-edit", "HEAD")
    git(world.root / "plain-clone", "push", "origin", "HEAD")
    assert ask(lead, status=1)["answer"] == "no"


def test_a_person_written_into_the_index_approves_nothing(world, lead):
    asked, session, own = ask(lead)["id"], lead.session(), key_of(lead)
    (text,) = enrolling(own, own).values()
    (digest, signature), fields = documents.fingerprint(text), json.dumps(documents.load(text))
    with closing(sqlite3.connect(session.index.path)) as database, database:
        query = "UPDATE documents SET raw_fields = ?, digest = ?, signature = ? WHERE path LIKE 'teams/human/%'"
        database.execute(query, (fields, digest, signature))
    (session.hub.folder / "first-person").unlink()
    world.commit(approval(session, asked, own))
    assert names(lead) == ["intruder"]
    result = ask(lead)
    assert result["answer"] is None
    assert "a yes that the hub does not" in result["reason"]


def test_no_key_but_a_persons_adds_or_removes_one(world, lead):
    owner, head = key_of(lead), People(lead.session().index).at().head
    (first,) = world.files("teams/human/")
    world.commit(enrolling(owner, owner) | enrolling(owner, owner, head) | enrolling(owner, None, head))
    world.commit({first: world.read(first).replace("name: lead", "name: intruder")})
    world.commit(dict.fromkeys(world.files("teams/human/")))
    world.commit(enrolling(owner, owner) | enrolling(None, owner, head, "lead", "remove"))
    newcomer = world.agent("newcomer", "other")
    with typing("an agent's own words", "an agent's own words"):
        assert newcomer.json("person", "add", "intruder", status=1)["error"]["code"] == "needs_a_person"
    assert as_person(lead, "person", "add", "intruder", passphrase="guess", status=1)["error"]
    assert names(lead) == names(newcomer) == ["lead"]
    assert any("without a person's signature" in finding for finding in tools.audit(newcomer))


def test_a_removed_person_cannot_be_copied_back(world, lead):
    with typing(PASSPHRASE, "second person's words", "second person's words"):
        lead.aim("person", "add", "deputy")
    deputy = person_keys.unlock(lead.session(), "second person's words").person
    added = next(world.read(path) for path in world.files("teams/human/") if "deputy" in path)
    as_person(lead, "person", "remove", "deputy")
    world.commit(dict.fromkeys(world.files("teams/human/0003")) | {"teams/human/again.yaml": added})
    world.commit(approval(lead.session(), ask(lead)["id"], deputy))
    assert names(lead) == ["lead"]
    assert ask(lead)["answer"] is None


@pytest.mark.parametrize("hub_first", [False, True])
def test_a_merge_from_before_the_first_person_enrols_nobody(world, backend, hub_first):
    side, owner = tools.fork(world, "side"), key_of(backend)
    with typing(PASSPHRASE, PASSPHRASE):
        backend.aim("person", "add", "lead")
    tools.commit(side, enrolling(owner, owner), tools.IMITATION)
    tools.merge(world, side, "-s", "ours", hub_first=hub_first)
    assert names(backend) == ["lead"]
    as_person(backend, "approve", ask(backend)["id"])
    ask(backend, status=0)

    newcomer, _ = tools.newcomer(world, "newcomer", "other")
    assert ask(newcomer, status=1)["error"]["code"] == "rival_claims"
    assert newcomer.json("person", "add", "intruder", status=1)["error"]["code"] == "rival_claims"
    newcomer.aim("init", "--team", "newcomer", "--invitation", backend.json("hub", "invite")["invitation"])
    assert names(newcomer) == ["lead"]


def test_a_machine_that_saw_the_first_person_accepts_no_other_after_a_force_push(world, lead):
    git(world.hub, "update-ref", "refs/heads/main", "HEAD^")
    assert lead.json("person", "add", "intruder", status=1)["error"]["code"] == "people_replaced"
    world.commit(enrolling(key_of(lead), key_of(lead)))
    assert ask(lead, status=1)["error"]["code"] == "people_replaced"
