"""The commands of the README and the two guides, run in order as they are printed.

The test fills in the words in capitals, plays the other agents, and types the passphrase in place of a terminal.
"""

import json
import re
import shlex
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from aim_cli import controlling_terminal
from chalkboard.session import person_keys
from tests.people.typing_person import PASSPHRASE, as_person, ask, typing
from tests.support.world import Agent, git, wait_until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


class Reader:
    """Each step runs the page's next command, which must begin as the test expects. None may be left over."""

    def __init__(self, page):
        self.left = re.findall(r"^(\w.*?)(?: <<'EOF'\n((?s:.*?))^EOF)?$", "".join(blocks(page, "sh")), re.MULTILINE)

    def __enter__(self):
        return self

    def __exit__(self, error, *details):
        assert error or self.left == []

    def take(self, start, **blanks):
        line, stdin = self.left.pop(0)
        assert line.startswith(start), line
        return [blanks.get(word, word) for word in shlex.split(line.partition(" && ")[0], comments=True)[1:]], stdin

    def run(self, agent, start, passphrases=0, **blanks):
        words, stdin = self.take(f"aim {start}", **blanks)
        if not passphrases:
            return agent.aim(*words, stdin=stdin).out
        with typing(*[PASSPHRASE] * passphrases):
            return agent.aim(*words).out


@pytest.fixture
def lead(world, monkeypatch):
    """A project in which nothing has been set up."""
    monkeypatch.setattr(person_keys, "_COST", 4)
    monkeypatch.setattr(controlling_terminal, "exists", lambda: False)  # never the developer's
    git(world.root, "init", "-q", "-b", "main", "shop")
    git(world.root / "shop", "commit", "-q", "--allow-empty", "-m", "Start")
    (world.root / "shop" / "plan.md").write_text(blocks("docs/guide.md", "markdown")[0])
    return Agent(world, "lead", "default", world.root / "shop")


def workers(world):
    return [Agent(world, f"w{number}", "default", world.root / f"shop-w{number}") for number in range(1, 5)]


def enrol(agent):
    with typing(PASSPHRASE, PASSPHRASE):
        agent.aim("person", "add", "owner")


def timeless(status):
    """Less its ids and ages, and the order of the agents, which goes by age."""
    lines = re.sub(r"\d+ (s|min) ago", "AGE", re.sub(r"\b[a-z2-7]{12}\b", "ID", status)).splitlines()
    return [*lines[:-1], sorted(re.split("[:,] ", lines[-1]))]


def test_the_readme_gives_a_fleet_with_the_status_that_it_shows(world, lead):
    with Reader("README.md") as page:
        page.take("uv tool install")  # `make test-install` runs it
        page.run(lead, "init")
        page.run(lead, "fleet add")

        w1, w2, w3, _ = workers(world)
        enrol(lead)
        lead.aim("task", "plan", "plan.md")
        w1.aim("task", "claim", "db")
        w1.aim("task", "done", "db")
        w1.aim("task", "claim", "api")
        w2.aim("task", "claim", "ui")
        w2.aim("mail", "send", "lead", "How many a page?", "--thread", "ui")
        ask(w3)
        command, shown = blocks("README.md", "console")[0].split("\n", 1)
        assert timeless(lead.aim(*command.split()[2:]).out) == timeless(shown)

        words, _ = page.take("aim demo")
        assert "Tasks: 5 done" in lead.run(*words, world.root / "demo").out


def test_the_guide_runs_a_fleet_from_setting_up_to_a_second_machine(world, lead):
    w1, w2, w3, w4 = workers(world)
    with Reader("docs/guide.md") as page:
        page.run(lead, "init")
        page.run(lead, "person add", passphrases=2, NAME="owner")
        page.run(lead, "fleet add")
        page.run(lead, "doctor")

        for start in ("task plan", "task add", "decide", "mail send"):
            page.run(lead, start)
        assert "whole cents" in w2.aim("task", "claim", "ui").out
        assert "flaky" in w4.aim("task", "claim").out
        asked = w2.send("lead", "How many a page?")

        assert "ui doing w2" in page.run(lead, "status")
        assert "> How many a page?" in page.run(lead, "mail check")
        page.run(lead, "mail reply", ID=asked)
        board = lead.start(*page.take("aim board")[0], "--json")
        with build_opener(ProxyHandler({})).open(json.loads(board.stdout.readline())["url"]) as answer:
            assert b"Show the orders" in answer.read()
        board.terminate()

        question = ask(w1)["id"]
        assert question in lead.aim("status").out
        page.run(lead, "approve", passphrases=1, ID=question)
        ask(w1, status=0)
        page.run(lead, "pause --reason", passphrases=1)
        assert "Wrong database" in w1.aim("task", "claim", status=1).err
        page.run(lead, "pause --undo", passphrases=1)

        assert "ui" in page.run(w1, "task takeover")
        page.run(lead, "fleet remove")
        assert not w3.folder.exists()

        page.run(lead, "hub move", URL=world.url)
        page.run(lead, "key backup", FILE=world.root / "keys")
        invitation = page.run(lead, "hub invite").strip()
        (world.root / "elsewhere").mkdir()
        laptop = Agent(world, "laptop", "laptop", world.root / "elsewhere")
        page.run(laptop, "init", LINE=invitation)
        world.cleanup.callback(laptop.aim, "mail", "daemon", "stop", status=None)
        page.run(laptop, "mail daemon start")
        laptop.send("w1", "From afar")
        assert "from laptop (verified)" in w1.aim("mail", "check").out


def test_the_agent_guide_takes_a_worker_through_a_day(world, lead):
    lead.aim("init", "--team", "lead")
    enrol(lead)
    lead.aim("fleet", "add", "w1")
    me = workers(world)[0]
    first, second = lead.send("w1", "Is the schema good?"), lead.send("w1", "Main is frozen")
    with Reader("docs/agent-guide.md") as page:
        assert "You are w1" in page.run(me, "resume")
        assert "> Main is frozen" in page.run(me, "mail check")
        page.run(me, "mail reply", ID=first)
        page.run(me, "mail ack", ID=second)
        assert lead.json("mail", "list", "--awaiting")["messages"] == []
        assert "lead" in page.run(me, "who")
        page.run(me, "mail send")
        assert "`db/orders.sql`" in lead.aim("mail", "check").out

        lead.aim("task", "plan", "plan.md")
        assert "db ready" in page.run(me, "wait")
        assert "db doing w1" in page.run(me, "task claim")
        page.run(me, "task done", KEY="db")
        assert "1 done" in page.run(me, "status")
        page.run(me, "reserve")
        page.run(me, "release")

        asking = me.start(*page.take("aim ask")[0], stdout=subprocess.DEVNULL)
        (question,) = wait_until(lambda: lead.json("mail", "list", "--as", "human")["messages"])
        as_person(lead, "approve", question["id"])
        assert asking.wait(120) == 0
