"""Random histories of sends, checks, outages, crashes, plain Git and restores, against a simple model of the mail.

The model of trust, with the same person and a dishonest member, is in tests/trust/test_trust_model.py.
"""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule

from chalkboard.operations.send import SendPayload
from tests.spine.person import Person, choices, while_online
from tests.support import crashing
from tests.support.world import World, git

TEAMS = ("red", "blue")
teams = st.sampled_from(TEAMS)
OTHER = dict(zip(TEAMS, reversed(TEAMS), strict=True))


class PostOffice(Person):
    """The model: `owed` maps each accepted message to its recipient, and `seen` holds those that a reader was shown."""

    @initialize()
    def start(self):
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name)).__enter__()
        self.agents = {team: self.world.agent(team, team) for team in TEAMS}
        self.owed, self.ever, self.seen = {}, {}, set()
        self.sent = {}  # by whom, for what a command reported as sent
        self.arrive()

    def remember(self):
        return None

    def recall(self, model):
        """What the hub has lost comes back to its sender. What a sender never saw land is still queued."""
        there = {subject: recipient for subject, recipient, _ in self.on_hub()}
        lost = self.take_stock()
        for team, agent in self.agents.items():
            agent.aim("mail", "list")
            returned = {
                item["subject"] for item in agent.json("mail", "outbox")["items"] if item["status"] == "returned"
            }
            assert {subject for subject in lost if self.sent.get(subject) == team} <= returned
            assert returned.isdisjoint(there)

    def take_stock(self):
        """After the person has taken mail off the hub, or put it back. Gives what is gone, which must not return."""
        there, before = {subject: recipient for subject, recipient, _ in self.on_hub()}, self.owed
        self.ever |= before
        assert there.items() <= self.ever.items()
        queued = self.queued("red") | self.queued("blue")
        self.owed = there | {subject: recipient for subject, recipient in before.items() if subject in queued}
        return set(before) - set(self.owed)

    def settle(self):
        """A killed sender's mail may be both on the hub and queued, and what a deletion then means is moot."""
        for agent in self.agents.values():
            agent.aim("mail", "flush")

    @while_online
    @rule(choice=choices)
    def person_reverts(self, choice):
        self.settle()
        super().person_reverts(choice)
        self.take_stock()

    @while_online
    @rule(choice=choices)
    def person_deletes_a_folder(self, choice):
        self.settle()
        super().person_deletes_a_folder(choice)
        self.take_stock()

    def on_hub(self):
        """Each file as (subject, recipient, archived)."""
        paths = git(self.world.hub if self.online else self.away, "ls-tree", "-r", "--name-only", "HEAD").split()
        return [(path.split("_")[2], path.split("/")[1], "/archive/" in path) for path in paths if "_" in path]

    def queued(self, team):
        return {each.payload.subject for each in self.agents[team].session().hub.outbox.queued(SendPayload)}

    @rule(team=teams)
    def send(self, team):
        subject = self.name()
        sent = self.agents[team].json("mail", "send", OTHER[team], subject)
        assert sent["status"] == ("sent" if self.online else "queued")
        self.owed[subject] = OTHER[team]
        self.sent[subject] = team if self.online else None

    @rule(team=teams)
    def check(self, team):
        waiting = {subject for subject, recipient, archived in self.on_hub() if recipient == team and not archived}
        shown = {mail["subject"] for mail in self.agents[team].check(status=0 if self.online else 75)}
        if self.online:
            assert waiting - self.seen <= shown <= waiting
            self.seen |= shown

    @rule(team=teams, step=st.integers(1, 14))
    def crash_while_sending(self, team, step):
        subject = self.name()
        self.agents[team].run(step, "mail", "send", OTHER[team], subject, program=crashing.PROGRAM, status=None)
        if subject in self.queued(team) or any(subject == file[0] for file in self.on_hub()):
            self.owed[subject] = OTHER[team]

    @rule(team=teams, step=st.integers(1, 30))
    def crash_while_checking(self, team, step):
        result = self.agents[team].run(step, "mail", "check", "--json", program=crashing.PROGRAM, status=None)
        self.seen |= {mail["subject"] for mail in result.json["messages"]} if result.out else set()

    @rule()
    def toggle_outage(self):
        self.away = self.world.root / "away.git"
        self.world.hub.rename(self.away) if self.online else self.away.rename(self.world.hub)
        self.online = not self.online

    @while_online
    @rule(team=teams)
    def plain_git_writes(self, team):
        subject = self.name()
        self.world.commit({f"inbox/{team}/20260101_000000_{subject}_x.md": f"**Subject:** {subject}\n\n---\n\nHi\n"})
        self.owed[subject] = team

    @while_online
    @rule(team=teams)
    def plain_git_archives(self, team):
        moves = {}
        for path in self.world.clone().glob(f"inbox/{team}/*.md"):
            moves |= {f"inbox/{team}/{path.name}": None, f"inbox/{team}/archive/{path.name}": path.read_bytes()}
            self.seen.add(path.name.split("_")[2])
        if moves:
            self.world.commit(moves)

    @while_online
    @rule()
    def owner_rewinds(self):
        if self.world.tip() not in self.pulled and git(self.world.hub, "log", "-1", "--format=%P").count(" ") == 0:
            git(self.world.hub, "update-ref", "refs/heads/main", "HEAD~")
            self.take_stock()

    @invariant()
    def nothing_is_doubled_invented_lost_or_read_unseen(self):
        files = self.on_hub()
        subjects = [subject for subject, _, _ in files]
        assert len(subjects) == len(set(subjects))
        assert all(self.owed.get(subject) == recipient for subject, recipient, _ in files)
        assert all(subject in self.seen for subject, _, archived in files if archived)
        assert set(self.owed) <= set(subjects) | self.queued("red") | self.queued("blue")

    def teardown(self):
        if not hasattr(self, "world"):
            return
        try:
            if not self.online:
                self.toggle_outage()
            for agent in self.agents.values():
                agent.aim("mail", "flush")
            assert sorted(file[0] for file in self.on_hub()) == sorted(self.owed)
        finally:
            self.world.__exit__()
            self.folder.cleanup()


TestPostOffice = PostOffice.TestCase
TestPostOffice.settings = settings(max_examples=6, stateful_step_count=20)
