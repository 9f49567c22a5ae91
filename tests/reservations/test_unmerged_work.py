import pytest

from tests.reservations.shop import LINES, commit, try_git, write
from tests.support.world import Agent, git

pytestmark = pytest.mark.slow

FILE = "src/util.py"
LANDINGS = {
    "merge": [["merge", "--no-edit", "{}"]],
    "squash": [["merge", "--squash", "{}"], ["commit", "-m", "Land"]],
    "cherry-pick": [["cherry-pick", "..{}"]],
    "rebase": [["switch", "-c", "landing", "{}"], ["rebase", "main"], ["switch", "main"], ["merge", "landing"]],
}


def edit(agent, line, text):
    write(agent, FILE, (agent.folder / FILE).read_text().replace(f"line {line}\n", f"{text}\n"))


def worker(shop, lead, name, *, nearby):
    """An agent on a branch of its name: in a worktree of the lead's clone, or on another machine."""
    if not nearby:
        agent = shop.member(name)
        git(agent.folder, "switch", "-qc", name)
        return agent
    agent = Agent(shop.world, name, lead.team, shop.world.root / name)
    agent.env = agent.env | {"AIM_TEAM": name}
    git(lead.folder, "worktree", "add", "-q", "-b", name, agent.folder)
    return agent


def work(agent):
    agent.aim("reserve", "src")
    for line in (1, 5):
        edit(agent, line, f"better {line}")
        commit(agent, f"Improve line {line}")


def land(lead, how, branch):
    for step in LANDINGS[how]:
        assert (done := try_git(lead, *(word.format(branch) for word in step))).returncode == 0, done


def told(agent, pattern=FILE):
    return "\n".join(agent.json("reserve", pattern)["warnings"])


@pytest.mark.parametrize("nearby", [True, False])
@pytest.mark.parametrize("how", LANDINGS)
def test_the_holders_work_can_be_landed_and_nothing_else(shop, alice, how, nearby):
    holder = worker(shop, alice, "w2", nearby=nearby)
    edit(alice, 18, "from before the lease")
    commit(alice)
    git(alice.folder, "push", "-q")
    work(holder)
    if not nearby:
        git(alice.folder, "fetch", "-q", holder.folder, "w2:w2")
    alice.aim("guard", "install")
    land(alice, how, "w2")
    assert (done := try_git(alice, "push", "origin", "main")).returncode == 0, done
    edit(alice, 10, "the lead's idea")
    assert "held by w2" in try_git(alice, "commit", "-am", "Mine").stderr
    commit(alice)
    assert "held by w2" in try_git(alice, "push", "origin", "main").stderr


def test_an_edit_hidden_in_a_squash_and_a_third_agents_branch_are_stopped(shop, alice):
    holder, other = (worker(shop, alice, name, nearby=True) for name in ("w2", "w3"))
    work(holder)
    edit(other, 15, "not the holder's")
    commit(other)
    git(other.folder, "push", "-q", "origin", "w3")
    git(alice.folder, "merge", "--squash", "w2")
    alice.aim("guard", "check")
    edit(alice, 10, "the lead's idea")
    git(alice.folder, "add", FILE)
    alice.aim("guard", "check", status=1)
    git(alice.folder, "reset", "-q", "--hard")
    git(alice.folder, "merge", "--squash", "w3")
    alice.aim("guard", "check", status=1)
    alice.aim("guard", "check", "--range", "main..w2", status=1)


def test_work_that_was_branched_after_reserving_can_be_landed(alice, bob):
    bob.aim("reserve", "src")
    edit(bob, 1, "better")
    bob.aim("push", "Improve", "--branch", "topic")
    git(alice.folder, "fetch", "-q")
    git(alice.folder, "merge", "--squash", "origin/topic")
    alice.aim("guard", "check")
    alice.aim("guard", "check", "--range", "main..origin/topic", status=1)


@pytest.mark.parametrize("nearby", [True, False])
@pytest.mark.parametrize("how", ["merge", "squash", "cherry-pick"])
def test_the_next_holder_is_told_of_a_branch_until_it_has_that_work(shop, alice, how, nearby):
    first, second = (worker(shop, alice, name, nearby=nearby) for name in ("w2", "w3"))
    work(first)
    first.aim("release")
    assert told(second, "docs") == told(second, "src/api") == ""
    assert f"The branch w2 of w2{'' if nearby else ' ('}" in told(second) and FILE in told(second, "src")
    edit(alice, 18, "meanwhile")
    commit(alice)
    if not nearby:
        git(alice.folder, "fetch", "-q", first.folder, "w2:w2")
    land(alice, how, "w2")
    edit(alice, 2, "built on it")
    commit(alice)
    git(alice.folder, "push", "-q")
    git(second.folder, "fetch", "-q")
    assert "main has commits" in told(second) and "w2" not in told(second)
    git(second.folder, "merge", "-q", "origin/main")
    assert told(second) == ""


@pytest.mark.parametrize("where", ["worktree", "origin", "another machine"])
def test_a_deleted_branch_is_no_longer_told_of(shop, alice, where):
    first = worker(shop, alice, "w2", nearby=where == "worktree")
    work(first)
    if where == "origin":
        git(first.folder, "push", "-q", "origin", "w2")
    first.aim("release")
    assert "The branch w2" in told(alice)
    git(first.folder, "switch", "-q", "--detach", "main")
    git(first.folder, "branch", "-D", "w2")
    if where == "origin":
        git(shop.origin, "branch", "-D", "w2")
    elif where == "another machine":
        first.aim("reserve", "docs")
        first.aim("release")
    assert told(alice) == ""


@pytest.mark.parametrize("layout", ["bare", "single branch", "no remote", "shallow"])
def test_a_push_from_any_clone_is_judged_by_what_the_remote_lacks(world, shop, alice, layout):
    url, folder = shop.origin.as_uri(), world.root / "clone"
    git(alice.folder, "switch", "-qc", "base")
    write(alice, FILE, LINES)
    commit(alice)
    git(alice.folder, "push", "-q", "origin", "base")
    if layout == "bare":
        git(world.root, "clone", "-q", "--bare", url, "bare.git")
        git(world.root / "bare.git", "worktree", "add", "-q", folder, "base")
    else:
        git(world.root, "clone", "-q", "--single-branch", *["--depth=1"] * (layout == "shallow"), url, folder)
        git(folder, "pull", "-q", "origin", "base")
    if layout == "no remote":
        git(folder, "remote", "remove", "origin")
        git(folder, "config", "branch.main.remote", url)
    git(alice.folder, "commit", "-q", "--allow-empty", "-m", "The remote moves on")
    git(alice.folder, "push", "-q", "origin", "base", "base:main")
    alice.aim("reserve", "src", env={"AIM_PROJECT": "shop"})
    bob = Agent(world, "bob", "bob", folder)
    bob.env |= {"AIM_TEAM": "bob", "AIM_HUB": world.url, "AIM_PROJECT": "shop"}
    bob.aim("guard", "install")
    write(bob, "README.md")
    bob.aim("push", "Free", "--branch", "topic")
    git(shop.origin, "branch", "-D", "topic")
    assert (done := try_git(bob, "push", url, "HEAD:refs/heads/other")).returncode == 0, done
    write(bob, FILE)
    commit(bob)
    assert "held by alice" in try_git(bob, "push", url, "HEAD:refs/heads/third").stderr
