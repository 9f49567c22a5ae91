"""Answers that the bridge does not expect, from the stand-in for GitHub."""

import re

import pytest
import yaml

from aim_postmaster import workflow
from tests.postmaster.post import actions, letter
from tests.support.github import GitHub


def test_a_renamed_repository_is_followed(post, github):
    github.moved_to = f"{github.api_url}/repositories/1"
    post.drop(letter("ana", "bo", "[URGENT] Disk full"))
    assert actions(post.sweep()) == {"file": 1}
    assert len(github.issues) == 1


def test_the_token_does_not_follow_a_redirect_to_another_server(post, github):
    post.drop(letter("ana", "bo", "[URGENT] Disk full"))
    with GitHub() as other:
        github.moved_to = f"{other.api_url}/repositories/1"
        result = post.say("postmaster", "sweep", status=75)
        assert "It has moved" in result.out + result.err
        assert other.requests == []


@pytest.mark.parametrize(
    "asked", ["GET /user", "GET .*/tickets", "GET .*/assignees", "GET .*/issues", "POST .*/issues"]
)
def test_json_of_another_shape_is_a_plain_error_and_the_mail_waits(post, github, asked):
    post.drop(letter("ana", "bo", "[URGENT] Disk full"))
    route = github._route
    for answer in ({"private": True}, [{"number": None}], "text"):
        github._route = lambda request, *rest, odd=answer: (
            (200, odd, {}) if re.fullmatch(asked, request) else route(request, *rest)
        )
        result = post.say("postmaster", "sweep", status=75)
        assert "did not answer as an issue tracker" in result.out + result.err
        github.clock_offset += 3600  # past the claim that the failed sweep holds
    github._route = route
    post.sweep()
    assert len(github.issues) == 1


def test_only_those_who_may_write_or_were_asked_speak_as_human(post, github):
    github.collaborators, github.readers = {"robot", "oncall", "writer"}, {"reader"}
    post.drop(letter("ana", "human", "May I?"))
    post.sweep()
    github.collaborators.remove("oncall")
    github.readers.add("oncall")
    for user in ("reader", "writer", "oncall"):
        github.add_comment(1, "Yes.", user=user)
    post.sweep()
    assert sorted(mail.body.split()[0] for mail in post.inbox("ana") if mail.sender == "human") == ["oncall", "writer"]


def test_the_workflow_keeps_the_state_of_a_sweep_that_failed():
    """Actions cannot run here. Its plain cache step saves only after success, which would forget a pause."""
    *_, restore, sweep, save = yaml.safe_load(workflow.render("main", None))["jobs"]["sweep"]["steps"]
    assert (save["if"], save["uses"].partition("@")[0]) == ("always()", "actions/cache/save")
    assert restore["with"]["path"] == save["with"]["path"] == sweep["env"]["AIM_STATE_DIR"]
    assert save["with"]["key"].startswith(restore["with"]["restore-keys"])
