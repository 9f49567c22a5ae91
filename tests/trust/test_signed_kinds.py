"""A signature counts only for the kind of file that it was made for, and a name stays with its card."""

from chalkboard.format import documents
from chalkboard.session import keystore
from tests.support.world import here
from tests.trust.tools import audit, document, key_of, letter, owners, trusts

POLICY = {"format": 1, "owners": ["backend"], "require_signatures": "false", "revision": 50}


def test_an_owner_signs_no_unknown_field_and_loses_none(world, backend, frontend):
    world.commit({"chalkboard.yaml": "format: 1\npush_budget: 6\nteam: backend\nlater: kept\n"})
    backend.aim("hub", "policy", "owners", "backend,frontend")
    versions = backend.session().index.versions("chalkboard.yaml")
    (signed,) = [version.fields for version in versions if version.signature]
    assert set(signed) == {"format", "push_budget", "owners", "require_signatures", "revision"}
    assert documents.load(world.read("chalkboard.yaml"))["later"] == "kept"
    assert owners(frontend) == ["backend", "frontend"]
    assert audit(frontend) == []


def test_a_first_key_signs_no_unknown_field_and_no_planted_revision(world, backend):
    planted = {"team": "docs", "description": "Manuals", "owners": ["docs"], "from": "docs", "revision": 10**15 - 1}
    world.commit(document("teams/docs.yaml", planted))
    world.agent("docs", "three")
    card = documents.load(world.read("teams/docs.yaml"))
    assert set(card) == {"team", "description", "keys", "revision", "signature"}
    assert card["revision"] == "1"


def test_a_policy_signed_with_planted_fields_is_nothing_else(world, backend, frontend):
    """Earlier releases sign whatever they find in the file."""
    thief, owner = keystore.generate(here(), "thief"), key_of(backend)
    asked = frontend.send("backend", "Answer me")
    as_card = POLICY | {"team": "backend", "keys": [thief.public]}
    as_receipt = POLICY | {"id": "a" * 12, "kind": "receipt", "actor": "backend", "target": asked}
    as_mail = {"from": "backend", "to": "frontend", "subject": "Policy as mail", "id": "b" * 12} | POLICY
    world.commit(
        document("teams/backend.yaml", as_card, owner)
        | document("events/receipt.yaml", as_receipt, owner)
        | document("inbox/frontend/policy.md", as_mail, owner)
    )
    world.commit(letter("backend", "Thief", thief))
    assert trusts(frontend) == {"Thief": "forged", "Policy as mail": "forged"}
    assert frontend.session().index.copies.first(asked).owed


def test_a_card_signed_with_planted_fields_is_no_policy(world, backend, frontend):
    card = {"team": "backend", "keys": [key_of(backend).public], "owners": ["frontend"], "revision": 50}
    world.commit(document("chalkboard.yaml", card, key_of(backend)))
    assert owners(frontend) == ["backend"]


def test_deleting_its_folder_does_not_free_a_name(world, backend, frontend):
    docs = world.agent("docs", "three")
    world.commit({"inbox/frontend/.gitkeep": None})
    docs.aim("roster", "alias", "frontend", status=1)
    card = documents.load(world.read("teams/docs.yaml")) | {"aliases": ["frontend"], "revision": 9, "signature": None}
    world.commit(document("teams/docs.yaml", card, key_of(docs)))
    backend.send("all", "To all")
    world.commit(dict.fromkeys(world.files("inbox/frontend/")))
    backend.send("frontend", "Private")
    assert trusts(docs) == {"To all": "verified"}
    assert "Private" in [mail["subject"] for mail in frontend.check()]
    assert "To all" in [
        copy.subject for copy in frontend.session().index.copies.every() if copy.recipient == "frontend"
    ]


def test_a_signed_task_whose_body_reads_like_a_header_is_no_signed_mail(world, backend, frontend):
    backend.aim("task", "add", "Port it", "--body-file", "-", stdin="From: backend\nTo: frontend\n\nDo it.")
    (path,) = world.files("tasks/")
    world.commit({"inbox/frontend/task.md": world.read(path)})
    assert trusts(frontend) == {"Port it": "forged"}
