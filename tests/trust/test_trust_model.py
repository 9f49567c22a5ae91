"""Seeded histories in which a person uses plain Git and a member cheats. Neither may move trust."""

import random

import pytest

from chalkboard.format import documents
from tests.support.world import git
from tests.trust.tools import IMITATION, card, commit, fork, key_of, letter, merge, newcomer, owners, trusts

STEPS = (
    "send",
    "rotate",
    "person_merges",
    "person_reverts",
    "folder_goes",
    "cheat_copies",
    "cheat_plants",
    "cheat_roots",
)


class History:
    """The model: backend owns the hub, and `expected` holds the verdict on each message to frontend, for good."""

    def __init__(self, world, seed):
        git(world.hub, "config", "receive.denyNonFastForwards", "true")
        self.world, self.random, self.serial = world, random.Random(seed), 0
        self.backend, self.frontend, self.cheat = (world.agent(team, team) for team in ("backend", "frontend", "cheat"))
        self.key, self.expected = key_of(self.cheat), {}
        self.clones = [fork(world, "person")]

    def name(self):
        self.serial += 1
        return f"n{self.serial}"

    def send(self):
        self.backend.send("frontend", subject := self.name())
        self.expected[subject] = "verified"

    def forge(self):
        self.world.commit(letter("backend", subject := self.name(), self.key))
        self.expected[subject] = "forged"

    def rotate(self):
        self.backend.aim("key", "rotate")
        self.send()

    def person_merges(self):
        clone = self.random.choice(self.clones)
        self.clones.append(fork(self.world, self.name()))
        self.world.commit({"NOTES.md": self.name()})
        commit(clone, {f"{self.name()}.md": "Typo\n"})
        merge(self.world, clone, hub_first=self.random.random() < 0.3)

    def person_reverts(self):
        before = self.world.read("teams/backend.yaml")
        self.rotate()
        self.world.commit({"teams/backend.yaml": before}, "Revert")

    def folder_goes(self):
        self.backend.aim("init")
        self.world.commit(dict.fromkeys(self.world.files("inbox/backend/")))
        self.cheat.aim("roster", "alias", "backend", status=1)

    def cheat_copies(self):
        signed = self.world.read("teams/cheat.yaml")
        self.world.commit({"teams/backend.yaml": signed, f"events/{self.name()}.yaml": signed})
        self.forge()

    def cheat_plants(self):
        planted = {"format": 1, "team": "backend", "keys": [self.key.public], "note": self.name()}
        self.world.commit({"chalkboard.yaml": documents.dump(planted)})
        self.backend.aim("hub", "policy", "owners", "backend")
        for version in git(self.world.hub, "rev-list", "-2", "HEAD").split():
            self.world.commit({"teams/backend.yaml": git(self.world.hub, "show", f"{version}:chalkboard.yaml")})
            self.forge()

    def cheat_roots(self):
        clone = fork(self.world, self.name(), empty=True)
        commit(clone, card("cheat", self.key) | {"chalkboard.yaml": "format: 1\n"}, IMITATION + self.name())
        commit(clone, card("backend", self.key), IMITATION + self.name())
        merge(self.world, clone, "-X", "ours", hub_first=self.random.random() < 0.3)
        self.forge()

    def check(self, agent):
        assert owners(agent) == ["backend"]
        assert trusts(agent) == self.expected

    def run(self):
        for step in self.random.sample(STEPS, len(STEPS)):
            getattr(self, step)()
            self.check(self.frontend)


@pytest.mark.parametrize("seed", range(2))
def test_trust_never_moves_and_an_invited_machine_agrees(world, seed):
    history = History(world, seed)
    early = history.backend.json("hub", "invite")["invitation"]
    history.run()
    history.frontend.session().index.discard()
    history.check(history.frontend)
    late = history.backend.json("hub", "invite")["invitation"]
    for machine, text in (("early", early), ("late", late)):
        history.check(newcomer(world, "frontend", machine, text)[0])
