import subprocess
import sys
from unittest import mock

import pytest

from chalkboard.operations.reserve import ReservePayload
from chalkboard.reservations import projects, reserving
from chalkboard.reservations.other_names import FileNames
from tests.reservations.shop import commit, held, write
from tests.support import release
from tests.support.world import git

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
SHOP = "https://example.invalid/acme/shop.git"


@pytest.fixture
def linked(alice, bob):
    for link, target in (("GUIDE.md", "README.md"), ("lib", "src"), ("docs/tool.py", "../lib/util.py")):
        (alice.folder / link).symlink_to(target)
    commit(alice)
    git(bob.folder, "pull", "-q", alice.folder)


def spell_origin_privately(world, agent):
    settings = (
        f'[url "https://example.invalid/acme/"]\ninsteadOf = work:\n[include]\npath = {world.root.as_posix()}/more\n'
    )
    write(agent, ".git/short", settings)
    git(agent.folder, "config", "include.path", "short")
    git(agent.folder, "remote", "set-url", "origin", "work:shop.git")


@needs_links
@pytest.mark.slow
def test_a_file_has_one_holder_through_any_link(world, alice, bob, linked):
    for mine, same, other in (
        ("GUIDE.md", "README.md", "src"),
        ("lib/api/*.py", "src/api/users.py", "src/util.py"),
        ("src/util.py", "docs/*.py", "lib/api"),
        ("docs", "lib/util.py", "src/api"),
    ):
        alice.aim("reserve", mine)
        assert held(bob) == [("alice", mine)] and held(bob, same)[0][0] == "alice" and held(bob, other) == []
        assert "held by alice" in bob.aim("reserve", same, status=1).err
        assert [lease["pattern"] for lease in alice.json("renew", "--ttl", "2h")["leases"]] == [mine]
        assert len({world.read(path).split("expires")[1][:24] for path in world.files("reservations/")}) == 1
        alice.aim("release", mine)
        assert world.files("reservations/") == []


@pytest.mark.slow
def test_a_submodules_file_has_one_holder_and_its_folder_covers_a_bump(world, alice, bob):
    git(world.root, "clone", "-q", alice.folder, "part")
    git(world.root / "part", "remote", "remove", "origin")
    for agent in (alice, bob):
        git(
            agent.folder,
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            "-q",
            world.root / "part",
            "vendor/part",
        )
        commit(agent)
    inside = bob.folder / "vendor/part"
    alice.aim("reserve", "vendor/*/src/*.py")
    bob.aim("reserve", "src/util.py", cwd=inside, status=1)
    bob.aim("reserve", "README.md", cwd=inside)
    alice.aim("reserve", "vendor/part/README.md", status=1)
    bob.aim("release", cwd=inside)
    alice.aim("reserve", "README.md", "vendor/part/")
    git(inside, "commit", "-q", "--allow-empty", "-m", "Newer")
    git(bob.folder, "add", "vendor/part")
    assert bob.json("guard", "check", status=1)["conflicts"][0]["paths"] == ["vendor/part"]


def test_git_is_asked_for_the_origin_once_and_again_when_any_of_its_files_changes(world):
    agent = world.agent("alice", init=False, repository=True)
    git(agent.folder, "remote", "add", "origin", "https://me:secret@example.invalid/acme/shop.git")
    checkout = agent.session().workspace.checkout
    assert checkout.origin == SHOP
    spell_origin_privately(world, agent)
    assert checkout.origin == SHOP
    with mock.patch.object(subprocess, "Popen", side_effect=AssertionError):
        assert checkout.origin == SHOP
    (world.root / "more").write_text('[url "git@example.invalid:acme/store"]\ninsteadOf = work:shop\n')
    assert checkout.origin == "git@example.invalid:acme/store.git"


@needs_links
@pytest.mark.slow
def test_the_last_release_and_this_one_exclude_each_other_under_every_name(world, alice, bob, linked, tmp_path):
    git(alice.folder, "remote", "set-url", "origin", SHOP)
    spell_origin_privately(world, bob)
    with release.Release(release.unpack(release.RELEASES[0], tmp_path)) as old:
        old(bob).aim("reserve", "GUIDE.md")
        bob.aim("reserve", "README.md", "--as", "carol", status=1)
        bob.aim("release", "GUIDE.md")
        bob.aim("reserve", "lib/api", "--as", "carol")
        for client in (alice, old(alice), old(bob)):
            for name in ("src/api/users.py", "lib/api/users.py"):
                assert "held by carol" in client.aim("reserve", name, status=1).err


def test_two_worktrees_that_act_as_one_address_are_warned(world, alice):
    git(alice.folder, "worktree", "add", "-q", tree := world.root / "tree")
    assert alice.json("reserve", "src/util.py")["warnings"] == alice.json("reserve", "src/util.py")["warnings"] == []
    assert alice.json("reserve", "docs", cwd=tree)["warnings"] == []
    for pattern in ("src", "src/util.py"):
        (warning,) = alice.json("reserve", pattern, cwd=tree)["warnings"]
        assert "another worktree" in warning and "aim init --team NAME" in warning


def test_a_tasks_lease_ends_only_with_its_task_or_by_force(alice, bob):
    session = alice.session()
    wanted = reserving.leases_for(session, FileNames(projects.of(session), None), ["src"], 86400, task="t1")
    session.decide(ReservePayload(files={lease.path: lease.text() for lease in wanted}, renewal=False))
    assert "src held by alice for task t1\n" in alice.aim("reservations").out
    for command in ("renew", "release"):
        assert "ends with its task" in alice.aim(command, "src", status=1).err
    alice.aim("reserve", "src")
    for command in ("renew", "release"):
        assert ["task" in lease for lease in alice.json(command)["leases"]] == [False]
    assert "but for tasks" in alice.aim("release").out
    assert bob.json("release", "src", "--force", "--reason", "Stuck")["leases"][0]["task"] == "t1"
    assert held(bob) == []
