"""Working beside the first-generation clients. Plain Git stands in for them, and writes what they write."""

import json
import shlex

import pytest

from chalkboard.mail import tracking
from tests.support.conversations import old_letter, standings, states


@pytest.fixture
def api(world):
    world.commit({f"inbox/{team}/.gitkeep": "" for team in ("api", "docs", "web")})
    return world.agent("api")


def test_a_config_with_its_keys_at_the_top_works_and_is_kept_up(world, api):
    docs = world.agent("docs", init=False)
    path = docs.folder / "core" / "CONFIG.json"
    path.write_text(json.dumps({"hub_repo": world.url, "team_id": "docs", "model": "any"}))
    sent = api.send("docs")
    assert [mail["id"] for mail in docs.check()] == [sent]
    assert docs.json("init")["hub"] == docs.json("init", "--team", "web")["hub"] == world.url
    config = json.loads(path.read_text())
    assert (config["team_id"], config["hub_repo"], config["model"]) == ("web", world.url, "any")
    docs.send("api")
    assert [mail["from"] for mail in api.check()] == ["web"]


def test_the_section_overrides_the_top_and_another_tools_team_is_not_ours(world, api):
    path = api.folder / "core" / "CONFIG.json"
    path.write_text(json.dumps({"hub_repo": world.url, "team_id": "web", "swarm_settings": {"team_id": "docs"}}))
    assert api.session().address == "docs"
    path.write_text(json.dumps({"team_id": 7}))
    assert api.session().workspace.config_path is None


def test_a_nameless_receipt_settles_the_one_message_that_it_fits(world, api):
    one, both = api.send("docs", "Review it"), api.send("docs,web", "Freeze")
    receipts = {"a.md": "Receipt:  review IT", "b.md": "Receipt: Freeze", "c.md": "Receipt: Other"}
    world.commit({f"inbox/api/{name}": old_letter(subject) for name, subject in receipts.items()})
    for reader in (api, world.agent("api", "later", init=False)):
        standing = standings(reader, one)["docs"]
        assert standing["state"] == "acknowledged"
        assert "unsigned and names no sender" in standing["warning"]
        assert states(reader, both) == {"docs": "unread", "web": "unread"}
    assert {copy.id for copy in tracking.awaited(api.session())} == {both}


def test_leaving_the_name_out_settles_nothing_for_a_team_that_signs(world, backend, frontend):
    asked = frontend.send("backend", "Review it")
    world.commit({"inbox/frontend/a.md": old_letter("Receipt: Review it")})
    assert states(frontend, asked) == {"backend": "unread"}


def test_our_mail_tells_an_old_client_how_to_give_a_receipt(world, api):
    def lesson(*arguments):
        sent = api.send("docs", *arguments)
        (path,) = [path for path in world.mail("inbox/docs") if sent in path]
        return next((line for line in world.read(path).split("\n") if line.startswith("receipt: ")), None)

    told = shlex.split(lesson("Review: the API (v2)", "Text.").partition("with its: ")[2].removesuffix('"'))
    assert told == ["mail", "send", "api", "Receipt: Review: the API (v2)", "CONFIRMED"]
    assert "'Receipt: SUBJECT'" in lesson("It's $(date)")
    assert lesson("Just so you know", "--no-ack") is None
    assert world.agent("docs").check()[0]["body"] == "Text."
    api.aim("hub", "upgrade")
    assert lesson("After the upgrade") is None


def test_upgrading_names_the_teams_still_on_old_clients(world, api):
    world.commit({f"inbox/{team}/old.md": old_letter("Hello", team) for team in ("moved", "reads", "web")})
    moved, _, _ = (world.agent(team) for team in ("moved", "reads", "web"))
    moved.check()
    world.commit({"inbox/api/new.md": old_letter("Still here", "WEB")})
    world.commit({"inbox/reads/old.md": None, "inbox/reads/archive/old.md": old_letter("Hello", "reads")})
    assert "on old clients: docs, reads, web" in api.aim("doctor", status=None).out
    done = api.aim("hub", "upgrade", "--json")
    assert done.json["old_clients"] == ["docs", "reads", "web"]
    assert "docs, reads, web" in done.err
    assert api.json("hub", "upgrade")["old_clients"] == []


@pytest.mark.parametrize(
    ("readme", "is_replaced"), [("Run `./mail.sh send TEAM SUBJECT`.\n", True), ("# Our shop\n", False), (None, True)]
)
def test_upgrading_puts_aside_a_readme_that_teaches_the_old_scripts(world, api, readme, is_replaced):
    if readme:
        world.commit({"README.md": readme})
    api.aim("hub", "upgrade")
    assert ("aim init" in world.read("README.md")) == is_replaced
    assert not readme or world.read("README.first-generation.md" if is_replaced else "README.md") == readme


def test_only_the_postmasters_settings_come_before_an_upgrade(world, api):
    api.aim("hub", "policy", "moderator.repeat", "7")
    assert "hub upgrade" in api.aim("hub", "policy", "require_signatures", "true", status=1).err
    assert world.agent("docs").json("init")["first_generation"]
    api.aim("hub", "upgrade")
    assert api.json("hub", "policy", "moderator")["policy"] == {"moderator.repeat": "7"}
