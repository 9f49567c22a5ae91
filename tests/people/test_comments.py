"""Approval by a comment, against the stand-in for GitHub."""

import pytest

from chalkboard.base import clock, ids
from chalkboard.format import layout
from tests.people.typing_person import as_person, ask
from tests.support.github import GitHub
from tests.trust.tools import document

pytestmark = pytest.mark.slow


@pytest.fixture
def github(lead):
    with GitHub() as github:
        lead.env |= {"AIM_API_URL": github.api_url, "GITHUB_TOKEN": github.token}
        lead.aim("hub", "policy", "bridge.repository", github.repository)
        lead.aim("hub", "policy", "bridge.assignees", "oncall")
        yield github


def answer_after(lead, **question):
    lead.aim("postmaster", "sweep")
    return ask(lead, status=None, **question)["answer"]


def test_only_a_plain_unedited_word_through_an_empowered_bridge_answers(lead, github):
    asked = ask(lead)["id"]
    lead.aim("postmaster", "sweep")
    github.add_comment(1, "yes")
    assert answer_after(lead) is None
    as_person(lead, "person", "bridge", "@OnCall")
    for unclear in ("yes, but not yet", "> yes", "yes please", "yes?", "Not yet\nyes"):
        github.add_comment(1, unclear)
    github.add_comment(1, "yes")
    github.comments[-1]["updated_at"] = clock.stamp(github.now() + 5)
    assert answer_after(lead) is None

    lead.send("human", "Is it raining?", "--thread", asked)
    lead.aim("postmaster", "sweep")
    github.add_comment(1, "yes")
    assert answer_after(lead) is None
    github.add_comment(1, f"`yes {asked}`")
    assert answer_after(lead) == "yes"

    as_person(lead, "person", "bridge", "oncall", "--undo")
    github.add_comment(1, f"no {asked}")
    assert answer_after(lead) == "yes"


def test_a_yes_on_one_issue_cannot_be_led_to_another_question(world, lead, github):
    as_person(lead, "person", "bridge", "oncall")
    ask(lead, "May I tidy up?", key="mild")
    lead.aim("postmaster", "sweep")
    filed = {"id": ids.new_id(), "kind": "escalation", "actor": "postmaster", "target": ask(lead)["id"], "issue": 1}
    world.commit(document(layout.event_path(clock.stamp(), "filed"), filed | {"repository": github.repository}))
    github.add_comment(1, "Approved.")
    assert answer_after(lead) is None
    assert ask(lead, "May I tidy up?", key="mild", status=0)["answer"] == "yes"
