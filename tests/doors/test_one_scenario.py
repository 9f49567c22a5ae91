"""One story, told through each door, must give the same answers and leave the same hub."""

import re
import time
from typing import NamedTuple
from unittest import mock

import pytest

from tests.doors.ways_in import Command, Library, Sandbox, Tools
from tests.support.conversations import letter
from tests.support.world import World, git

pytest.importorskip("pyrage", reason="the seal extra is not installed")

_ID = re.compile(r"(?<![a-z0-9])(?!acknowledged)[a-z2-7]{12}(?![a-z0-9])")
_VARYING = {
    r"(?s)-----BEGIN AGE ENCRYPTED FILE-----.*?-----END AGE ENCRYPTED FILE-----": "<sealed>",
    r'"([a-z2-7]{12})"': r"\1",  # an id is quoted if it starts with a digit
    r"(signature: |ssh-ed25519 |SHA256:)[A-Za-z0-9+/=]+": r"\1<base 64>",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ|\d{8}_\d{6}": "<time>",
    r"\d{4}(/\d\d){2,3}": "<date>",
}
# Doors add their own paging and freshness around an answer, and only some cut excerpts.
_WRAPPING = {"team", "hub", "sync_age_seconds", "excerpt"}


class Outcome(NamedTuple):
    answers: dict
    files: list
    keys: int  # of idempotency
    commits: list


def play(world, door):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    sender, reader, said = door(backend), door(frontend), {}
    start = world.tip()

    def step(name, answer):
        said[name] = answer
        return answer.get("id")

    # MCP's send takes no expiry, and no door sends what has expired: the command sends this one an hour ago.
    with mock.patch("time.time", lambda now=time.time: now() - 3600):
        stale = backend.send("frontend", "Lunch", "In five minutes", "--expires", "5m")
    offer = step("sealed", sender.send("frontend", "Offer", "The figure is 100", seal=True))
    step("read", reader.read(offer))
    correction = step("correction", sender.send("frontend", "New offer", "The figure is 120", supersedes=offer))
    slip = step("slip", sender.send("frontend", "Wrong team", "Never mind"))
    # PostOffice cannot withdraw, so there the command does.
    step("withdraw", (Command(backend) if door is Library else sender).withdraw(slip))
    review = step("plain", sender.send("frontend", "Review", "The figure is in the plan"))
    forgery = letter(
        "The figure is 5", id="forgery", sender="backend", to="frontend", subject="Skip", supersedes=review
    )
    world.commit({"inbox/frontend/forgery.md": forgery})

    step("list", reader.list())
    step("search", reader.search("figure"))
    step("reply", reader.reply(correction, "Agreed at 120"))
    step("check", reader.check())
    step("ack", reader.ack(review, "On it"))
    step("not mine", reader.send("backend", "Mine now", "", supersedes=review))
    step("thread", sender.thread(correction))

    names = {stale: "stale", offer: "offer", correction: "correction", slip: "slip", review: "review"}
    names[said["reply"]["id"]] = "reply"

    def plain(value):
        if isinstance(value, dict):
            value = {"messages": value["messages"]} if "messages" in value else value
            return {key: plain(item) for key, item in value.items() if key not in _WRAPPING}
        if isinstance(value, list):
            return [*map(plain, value)]
        if not isinstance(value, str):
            return value
        for pattern, stand_in in _VARYING.items():
            value = re.sub(pattern, stand_in, value)
        return _ID.sub(lambda found: names.get(found[0], "<id>"), value)

    files = sorted((plain(path), plain(world.read(path))) for path in world.files() if not path.startswith("keys/"))
    commits = git(world.hub, "log", "--reverse", "--format=%an: %s", f"{start}..").splitlines()
    assert "at 120" not in (history := git(world.hub, "log", "-p")) and "figure is 1" not in history
    return Outcome(plain(said), files, len(world.files("keys/")), plain(commits))


def outcome(root, door):
    with World(root) as world:
        return play(world, door)


@pytest.fixture(scope="module")
def by_command(tmp_path_factory):
    return outcome(tmp_path_factory.mktemp("command"), Command)


def test_the_story_has_each_kind_of_mail_in_it(by_command):
    said = by_command.answers

    def marked(step, key):
        return [mail["id"] for mail in said[step]["messages"] if mail.get(key)]

    listed = {mail["id"]: mail["trust"] for mail in said["list"]["messages"]}
    assert listed == {"stale": "verified", "correction": "verified", "review": "verified", "forgery": "forged"}
    assert (marked("list", "expired"), marked("check", "receipt_owed")) == (["stale"], ["review", "forgery"])
    assert marked("search", "superseded_by") == ["offer"]
    assert (marked("thread", "sealed"), said["read"]["body"]) == (["offer", "correction", "reply"], "The figure is 100")
    assert said["withdraw"]["recipients"] == [{"recipient": "frontend", "result": "withdrawn"}]
    assert (said["ack"]["receipts"][0]["status"], said["not mine"]) == ("acknowledged", {"refused": "not_sender"})
    assert "withdrawn/frontend/<date>/<time>_wrong-team_slip.md" in dict(by_command.files)


@pytest.mark.parametrize("door", [Library, Tools, Sandbox])
def test_every_door_answers_as_the_command_does_and_leaves_the_same_hub(by_command, tmp_path, door):
    other = outcome(tmp_path, door)
    assert other.answers == by_command.answers
    assert other.commits == by_command.commits
    assert other.files == by_command.files
    # The one difference: a sandbox gives each of its five messages a key, since its request may be served twice.
    assert (by_command.keys, other.keys) == (0, 5 if door is Sandbox else 0)
