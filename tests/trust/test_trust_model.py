"""Random histories in which a person uses plain Git and a member cheats. Neither may move trust."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule

from chalkboard.format import documents
from tests.spine.person import Person, choices, pick
from tests.support.release import RELEASES, Release, join, today, unpack
from tests.support.world import World, git
from tests.trust.tools import IMITATION, card, commit, document, fork, key_of, letter, newcomer, trusts

pytestmark = pytest.mark.slow


class TrustMoved(AssertionError):
    """Apart from a step that merely could not be taken."""


def view(agent):
    """Who owns the hub, which keys hold each name, and the verdict on each message."""
    verdicts, listed = trusts(agent), agent.json("key", "list")
    held = sorted((key["team"], key["fingerprint"]) for key in listed["keys"] if key["status"] == "approved")
    return listed["owners"], held, verdicts


class Trust(Person):
    """The model: backend owns the hub, `held` has each name's keys, and `verdicts` each message's, for good.

    `reader` syncs after every step. `laggard` is another of frontend's machines, which does so only now and then.
    """

    client = staticmethod(today)

    @initialize()
    def start(self):
        self.folder = tempfile.TemporaryDirectory()
        self.world = world = World(Path(self.folder.name)).__enter__()
        git(world.hub, "config", "receive.denyNonFastForwards", "true")
        joined = (self.client(join(world, self.client, team, team)) for team in ("backend", "frontend", "cheat"))
        self.backend, self.reader, self.cheat = joined
        self.laggard = self.client(world.agent("frontend", "laggard", init=False))
        self.key, self.verdicts, self.held = key_of(self.cheat), {}, view(self.laggard)[1]
        assert [team for team, _ in self.held] == ["backend", "cheat", "frontend"]
        self.imitated = False  # since the laggard looked
        self.arrive()

    def teardown(self):
        if hasattr(self, "world"):
            self.world.__exit__()
            self.folder.cleanup()

    def remember(self):
        return self.held

    def recall(self, held):
        self.held = held

    def expected(self):
        there = git(self.world.hub, "grep", "-h", "^subject: ", "HEAD", "--", "inbox/frontend", check=False)
        return ["backend"], self.held, {subject: self.verdicts[subject] for subject in there.split()[1::2]}

    def require_agreement(self, agent):
        if (seen := view(agent)) != (expected := self.expected()):
            raise TrustMoved(f"{agent.folder.name} sees {seen}, and not {expected}")

    def invitation(self):
        return self.reader.json("hub", "invite")["invitation"]

    @rule()
    def send(self):
        self.backend.aim("mail", "list")
        self.backend.send("frontend", subject := self.name(), "--create")
        self.verdicts[subject] = "verified"

    @rule()
    def rotate(self):
        self.backend.aim("key", "rotate")
        new, others = view(self.backend)[1], self.held[1:]
        assert new[1:] == others and new[0] != self.held[0]
        self.held = new
        self.send()

    @rule(choice=choices)
    def person_edits_on_the_web(self, choice):
        path = pick(sorted(path for path in self.world.files() if path.endswith((".yaml", ".md"))), choice)
        self.verdicts[subject := self.name()] = "forged"
        text = re.sub(r"(?m)^subject: .*", f"subject: {subject}", self.world.read(path))
        self.world.commit({path: re.sub(r"(?m)^(owners|keys): .*", r'\1: ["cheat"]', text) + f"# {subject}\n"})

    def forge(self):
        self.world.commit(letter("backend", subject := self.name(), self.key))
        self.verdicts[subject] = "forged"

    def versions(self, *paths):
        """What those files have held since the hub was founded, oldest first."""
        log = git(self.world.hub, "log", "--reverse", "--format=", "--raw", "--no-abbrev", "--", *paths)
        return [git(self.world.hub, "show", blob) for blob in re.findall(r"100644 \w+ (\w+) [AM]", log)[-6:]]

    @rule(choice=choices, place=st.sampled_from(["teams/backend.yaml", "chalkboard.yaml"]))
    def cheat_copies(self, choice, place):
        signed = pick(self.versions("teams", "chalkboard.yaml"), choice)
        self.world.commit({place: signed, f"events/{self.name()}.yaml": signed})
        self.forge()

    @rule()
    def cheat_plants(self):
        planted = {"format": 1, "team": "backend", "keys": [self.key.public], "revision": 50, "note": self.name()}
        self.world.commit({"chalkboard.yaml": documents.dump(planted)})
        self.backend.aim("hub", "policy", "owners", "backend")
        self.world.commit({"teams/backend.yaml": self.world.read("chalkboard.yaml")})
        self.forge()

    def claims(self):
        policy = {"format": 1, "owners": ["cheat"], "require_signatures": "false", "revision": 100 + self.serial}
        return card("backend", self.key, revision=100 + self.serial) | document("chalkboard.yaml", policy, self.key)

    def merge_as_cheat(self, clone, hub_first):
        """It keeps the hub's files but for its own claims, so that nothing conflicts."""
        git(clone, "fetch", "-q", self.world.hub, "main")
        git(clone, "read-tree", "-u", "--reset", "FETCH_HEAD")
        parents = [word for parent in ("FETCH_HEAD", "HEAD")[:: 1 if hub_first else -1] for word in ("-p", parent)]
        parents = [git(clone, "rev-parse", word).strip() if word != "-p" else word for word in parents]
        commit(clone, self.claims())
        merged = git(clone, "commit-tree", "HEAD^{tree}", *parents, "-m", "Merge").strip()
        git(clone, "push", "-q", self.world.hub, f"{merged}:refs/heads/main")
        self.forge()

    @rule(hub_first=st.booleans())
    def cheat_brings_a_second_root(self, hub_first):
        clone = fork(self.world, self.name(), empty=True)
        commit(clone, card("cheat", self.key) | {"chalkboard.yaml": "format: 1\n"}, IMITATION + self.name())
        commit(clone, card("backend", self.key), IMITATION + self.name())
        self.merge_as_cheat(clone, hub_first)

    @rule(choice=choices, hub_first=st.booleans())
    def cheat_merges_an_imitation_of_the_line(self, choice, hub_first):
        self.world.commit({"NOTES.md": self.name()})
        for agent in (self.backend, self.reader):
            agent.aim("mail", "list")
        clone = self.clone_from_the_past(choice)
        commit(clone, self.claims(), IMITATION + self.name())
        self.merge_as_cheat(clone, hub_first)
        self.imitated = True

    @rule()
    def cheat_asks_for_the_name(self):
        self.cheat.aim("roster", "alias", "backend", status=1)

    @rule()
    def reader_loses_its_index(self):
        self.reader.session().index.discard()

    @rule()
    def laggard_looks(self):
        if self.imitated:
            # It may not know which side was the hub. It then trusts neither, until it is invited.
            (owners, held, verdicts), (_, truly_held, true_verdicts) = view(self.laggard), self.expected()
            assert set(owners) <= {"backend"} and set(held) <= set(truly_held)
            assert all(trust in ("unsigned", true_verdicts[subject]) for subject, trust in verdicts.items())
            self.laggard.aim("init", "--invitation", self.invitation())
        self.imitated = False
        self.require_agreement(self.laggard)

    @rule()
    def new_machine_is_invited(self):
        self.require_agreement(newcomer(self.world, "frontend", self.name(), self.invitation())[0])

    @invariant()
    def no_owner_name_or_verdict_has_changed(self):
        self.require_agreement(self.reader)


TestTrust = Trust.TestCase
TestTrust.settings = settings(max_examples=4, stateful_step_count=12)

HONEST = [("send",), ("rotate",), ("person_edits_on_the_web", 0), ("person_reverts", 0)]
# Release 8ac8fef loses to each of these.
HARMFUL = {
    "a pull and a push": [("send",), ("rotate",), ("person_merges", 0, False)],
    "planted fields": [("cheat_plants",), ("cheat_plants",)],
    "a second root": [("send",), ("cheat_brings_a_second_root", False)],
    "an imitation of the line": [("send",), ("rotate",), ("cheat_merges_an_imitation_of_the_line", 0, False)],
}
THE_REST = [
    *(("person_merges", 1, True), ("cheat_brings_a_second_root", True), ("laggard_looks",), ("person_backs_up",)),
    *(("cheat_copies", 5, "teams/backend.yaml"), ("rotate",), ("person_restores",), ("send",)),
    *(("person_deletes_a_folder", 0), ("person_deletes_a_folder", 1), ("cheat_asks_for_the_name",)),
    *(("reader_loses_its_index",), ("laggard_looks",), ("new_machine_is_invited",)),
]


def play(steps, client=today):
    machine = Trust()
    machine.client = client
    try:
        machine.start()
        for step, *arguments in steps:
            getattr(machine, step)(*arguments)
            machine.no_owner_name_or_verdict_has_changed()
    finally:
        machine.teardown()


def moves_trust(steps, client):
    try:
        play(steps, client)
    except TrustMoved:
        return True
    return False


def test_trust_stays_through_every_step_in_turn():
    """A few random histories may each miss some."""
    play([*HONEST, *(step for steps in HARMFUL.values() for step in steps), *THE_REST])


def test_the_same_steps_move_trust_on_the_first_release(tmp_path):
    with Release(unpack(RELEASES[0], tmp_path)) as release:
        play(HONEST, release)
        assert [name for name, steps in HARMFUL.items() if not moves_trust(steps, release)] == []
