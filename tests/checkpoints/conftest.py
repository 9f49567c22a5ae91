import shutil
from pathlib import Path

import pytest

from chalkboard.checkpoints import joining
from chalkboard.index import open_rows
from chalkboard.rules import checkpoint_rules
from tests.support.history import Past


@pytest.fixture(autouse=True)
def small_numbers(monkeypatch):
    """So that a hub of tens of messages is old. `test_full_size.py` has the real ones."""
    monkeypatch.setattr(checkpoint_rules, "FIRST_DUE", 30)
    monkeypatch.setattr(checkpoint_rules, "INTERVAL", 15)
    monkeypatch.setattr(joining, "_DEPTHS", (20, 45))
    monkeypatch.setattr(open_rows, "_WHOLE_COMMITS", 12)
    monkeypatch.setattr(open_rows, "_KNOWN_COPIES", 20)


class OldHub:
    """`backend` owns it, and `frontend` is on another machine. Both hold the whole history."""

    def __init__(self, world):
        self.world = world
        self.backend, self.frontend = world.agent("backend", "one"), world.agent("frontend", "two")
        self.invitation = self.invite()
        self.past = Past(world, [self.backend, self.frontend], 20_000)  # days ago, so the moderator leaves it alone
        self.past.add(30)

    def invite(self):
        return self.backend.json("hub", "invite")["invitation"]

    def sweep(self):
        """Gives the number of checkpoints that there have been."""
        self.backend.aim("postmaster", "sweep")
        return sum(subject.startswith("Checkpoint: ") for subject in self.world.log())

    def age(self, messages=20):
        """Let mail pass, so that what came before is old, and write a checkpoint."""
        before = self.sweep()
        self.past.add(messages)
        assert self.sweep() == before + 1

    def newcomer(self, team="docs", invitation=None, machine=None):
        agent = self.world.agent(team, machine or f"new-{team}", init=False)
        agent.joined = agent.aim("init", "--team", team, "--invitation", invitation or self.invitation)
        return agent

    def twin_of(self, agent):
        """The same team and key on a machine that starts from the checkpoint."""
        name = f"twin-{agent.team}"
        shutil.copytree(*(Path(env["AIM_CONFIG_DIR"], "keys") for env in (agent.env, self.world.machine(name))))
        twin = self.newcomer(agent.team, machine=name)
        assert is_light(twin), twin.joined
        return twin


def is_light(agent):
    """Whether it lacks the history before a checkpoint, in its index and in its mirror."""
    hub = agent.session().hub
    assert bool(hub.index.start) == hub.mirror.is_cut_short(hub.mirror.branch)
    return bool(hub.index.start)


@pytest.fixture
def old(world):
    return OldHub(world)
