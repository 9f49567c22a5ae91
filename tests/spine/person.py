"""The steps of a person who works on the hub with plain Git, for any state machine that has a `world`."""

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from tests.support.world import git
from tests.trust.tools import commit, fork, merge

choices = st.integers(0, 5)
while_online = precondition(lambda self: self.online)


def pick(items, choice):
    """Counting from the end, so that recent things are the likeliest."""
    return items[-1 - choice % len(items)]


class Person(RuleBasedStateMachine):
    """A subclass says with `remember` and `recall` what its model holds at a backup, and makes of a restore."""

    online, serial = True, 0

    def name(self):
        self.serial += 1
        return f"m{self.serial}"

    def arrive(self):
        self.founded, self.pulled = self.world.tip(), []
        self.person_backs_up()

    def clone_from_the_past(self, choice):
        clone = fork(self.world, self.name())
        git(clone, "reset", "-q", "--hard", pick(self.pulled, choice))
        return clone

    @while_online
    @rule()
    def person_backs_up(self):
        self.pulled = [*self.pulled, self.world.tip()]
        self.backup = self.pulled, self.remember()

    @while_online
    @rule()
    def person_restores(self):
        self.pulled, model = self.backup
        git(self.world.hub, "update-ref", "HEAD", self.pulled[-1])
        self.recall(model)

    @while_online
    @rule(choice=choices, hub_first=st.booleans())
    def person_merges(self, choice, hub_first):
        clone = self.clone_from_the_past(choice)
        self.world.commit({"NOTES.md": self.name()})
        commit(clone, {f"{self.name()}.md": "Typo\n"})
        merge(self.world, clone, hub_first=hub_first)
        self.pulled = [*self.pulled, self.world.tip()]

    @while_online
    @rule(choice=choices)
    def person_reverts(self, choice):
        clone = self.world.clone()
        if commits := git(clone, "rev-list", "--no-merges", "--min-parents=1", f"{self.founded}..").split():
            git(clone, "revert", "--no-edit", pick(commits, choice), check=False)
            git(clone, "reset", "-q", "--hard")  # they give up at a conflict
            git(clone, "push", "-q", "origin", "HEAD")

    @while_online
    @rule(choice=choices)
    def person_deletes_a_folder(self, choice):
        folders = {
            "/".join(path.split("/")[: 1 + path.startswith("inbox/")]) for path in self.world.files() if "/" in path
        }
        if folders:
            self.world.commit(dict.fromkeys(self.world.files(pick(sorted(folders), choice) + "/")))
