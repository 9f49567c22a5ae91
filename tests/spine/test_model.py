"""Random histories of sends, checks, outages, crashes, plain-git clients and rewinds, against a simple model."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from chalkboard.operations.send import SendPayload
from tests.support import crashing
from tests.support.world import World, git

TEAMS = ("red", "blue")
teams = st.sampled_from(TEAMS)
OTHER = dict(zip(TEAMS, reversed(TEAMS), strict=True))


class PostOffice(RuleBasedStateMachine):
    """The model: `owed` maps each accepted message to its recipient, and `seen` holds those that a reader was shown."""

    @initialize()
    def start(self):
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name)).__enter__()
        self.agents = {team: self.world.agent(team, team) for team in TEAMS}
        self.founded = len(self.world.log())
        self.owed, self.seen, self.rewound = {}, set(), set()
        self.online, self.serial = True, 0

    def subject(self):
        self.serial += 1
        return f"m{self.serial}"

    def on_hub(self):
        """Each file as (subject, recipient, archived)."""
        paths = git(self.world.hub if self.online else self.away, "ls-tree", "-r", "--name-only", "HEAD").split()
        return [(path.split("_")[2], path.split("/")[1], "/archive/" in path) for path in paths if "_" in path]

    def queued(self, team):
        return {each.payload.subject for each in self.agents[team].session().hub.outbox.queued(SendPayload)}

    @rule(team=teams)
    def send(self, team):
        subject = self.subject()
        sent = self.agents[team].json("mail", "send", OTHER[team], subject)
        assert sent["status"] == ("sent" if self.online else "queued")
        self.owed[subject] = OTHER[team]

    @rule(team=teams)
    def check(self, team):
        waiting = {subject for subject, recipient, archived in self.on_hub() if recipient == team and not archived}
        shown = {mail["subject"] for mail in self.agents[team].check(status=0 if self.online else 75)}
        if self.online:
            assert waiting - self.seen <= shown <= waiting
            self.seen |= shown

    @rule(team=teams, step=st.integers(1, 14))
    def crash_while_sending(self, team, step):
        subject = self.subject()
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

    @precondition(lambda self: self.online)
    @rule(team=teams)
    def plain_git_writes(self, team):
        subject = self.subject()
        self.world.commit({f"inbox/{team}/20260101_000000_{subject}_x.md": f"**Subject:** {subject}\n\n---\n\nHi\n"})
        self.owed[subject] = team

    @precondition(lambda self: self.online)
    @rule(team=teams)
    def plain_git_archives(self, team):
        moves = {}
        for path in self.world.clone().glob(f"inbox/{team}/*.md"):
            moves |= {f"inbox/{team}/{path.name}": None, f"inbox/{team}/archive/{path.name}": path.read_bytes()}
            self.seen.add(path.name.split("_")[2])
        if moves:
            self.world.commit(moves)

    @precondition(lambda self: self.online)
    @rule()
    def owner_rewinds(self):
        if len(self.world.log()) > self.founded:
            before = {file[0] for file in self.on_hub()}
            git(self.world.hub, "update-ref", "refs/heads/main", "HEAD~")
            # What a sender never saw land is still queued, and goes again. The rest must not come back.
            for subject in before - {file[0] for file in self.on_hub()} - self.queued("red") - self.queued("blue"):
                del self.owed[subject]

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
