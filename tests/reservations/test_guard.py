import gc
import shutil
import sys
from pathlib import Path
from unittest import mock

import pytest

from tests.reservations.shop import LINES, clock_ahead, commit, try_git, write
from tests.support.world import git, here

BLOCKED = 3


def conflicting(agent, *arguments, env=None, **options):
    patient = {"AIM_TIMEOUT": "60"} | (env or {})  # a slow machine can miss the guard's own short deadline
    result = agent.aim("guard", "check", "--json", *arguments, status=None, env=patient, **options)
    assert result.status == {"clear": 0, "conflict": 1}[result.json["outcome"]]
    return [path for conflict in result.json["conflicts"] for path in conflict["paths"]]


def test_editing_renaming_or_deleting_a_reserved_file_is_blocked(alice, bob):
    names = ["app/[id]/page.tsx", "docs/résumé.md"]
    leases = alice.json("reserve", *names, "--reason", "Redesign")["leases"]
    bob.aim("guard", "install")
    for name, lease in zip(names, leases, strict=True):
        for change in (["add", "-A"], ["mv", name, "elsewhere"], ["--literal-pathspecs", "rm", "-f", name]):
            if change[0] == "add":
                write(bob, name)
            git(bob.folder, *change)
            refused = try_git(bob, "commit", "-m", "Mine")
            assert refused.returncode == 1
            for fact in (name, "alice", "Redesign", lease["expires"], "aim mail send alice"):
                assert fact in refused.stderr
            git(bob.folder, "reset", "-q", "--hard")
    write(bob, "README.md")
    allowed = try_git(bob, "commit", "-qam", "Mine")
    assert (allowed.returncode, allowed.stderr) == (0, "")


def test_a_git_that_came_with_the_project_is_not_run(alice, bob):
    """Windows looks for a program in the current folder first."""
    alice.aim("reserve", "src")
    write(bob, "src/util.py")
    git(bob.folder, "add", "-A")
    shutil.copy(sys.executable, bob.folder / ("git.exe" if sys.platform == "win32" else "git"))
    assert conflicting(bob) == ["src/util.py"]
    with bob.active():
        assert Path(here().which("git")).absolute().parent != bob.folder


def test_adding_or_renaming_into_a_reserved_folder_conflicts(alice, bob):
    alice.aim("reserve", "src/**")
    write(bob, "src/new file.py")
    git(bob.folder, "add", "-A")
    git(bob.folder, "mv", "README.md", "src/README.md")
    (conflict,) = bob.json("guard", "check", status=1, cwd=bob.folder / "docs")["conflicts"]
    assert conflict["paths"] == ["src/README.md", "src/new file.py"]
    assert "conflict" in bob.aim("guard", "check", "--warn-only").out


def test_a_file_staged_by_the_commit_command_itself_is_seen(alice, bob):
    alice.aim("reserve", "src")
    bob.aim("guard", "install")
    write(bob, "src/util.py")
    for arguments in (["--", "src/util.py"], ["-a"]):
        assert "conflict: 1 file" in try_git(bob, "commit", "-m", "Mine", *arguments).stderr
    assert git(bob.folder, "log", "--format=%s") == "Start\n"


def test_merging_the_holders_work_is_allowed_and_editing_it_in_the_merge_is_not(alice, bob):
    write(bob, "src/util.py", LINES + "bob's ending, from before the lease")
    commit(bob)
    git(bob.folder, "push", "-q", "origin", "HEAD:refs/heads/topic")
    alice.aim("reserve", "src")
    write(alice, "src/util.py", "alice's start\n" + LINES + "src/util.py")
    write(alice, "src/api/users.py")
    commit(alice)
    git(alice.folder, "push", "-q")
    bob.aim("guard", "install")
    git(bob.folder, "pull", "-q", "--no-commit")

    git(bob.folder, "checkout", "HEAD", "--", "src/api/users.py")
    assert conflicting(bob) == ["src/api/users.py"]
    write(bob, "src/api/users.py", "bob's idea")
    assert try_git(bob, "commit", "-am", "Merge").returncode == 1
    write(bob, "src/api/users.py")
    assert try_git(bob, "commit", "-am", "Merge").returncode == 0
    assert try_git(bob, "push", "origin", "HEAD:topic").returncode == 0

    write(bob, "src/util.py")
    git(bob.folder, "commit", "-qa", "--amend", "--no-edit", "--no-verify")
    assert conflicting(bob, "--range", "origin/topic..HEAD") == ["src/util.py"]


def test_a_conflict_in_a_reserved_file_can_be_settled_by_taking_the_incoming_version(alice, bob):
    for agent in (bob, alice):
        write(agent, "src/util.py", agent.team)
        commit(agent)
    git(alice.folder, "push", "-q")
    alice.aim("reserve", "src")
    git(bob.folder, "pull", "-q", check=False)
    for side, expected in (("HEAD", ["src/util.py"]), ("MERGE_HEAD", [])):
        git(bob.folder, "checkout", side, "--", "src/util.py")
        assert conflicting(bob) == expected


def test_a_push_is_judged_by_the_commits_that_it_adds(alice, bob):
    alice.aim("reserve", "src/api/")
    bob.aim("guard", "install")
    git(bob.folder, "switch", "-qc", "topic")
    write(bob, "README.md")
    commit(bob)
    assert try_git(bob, "push", "origin", "topic").returncode == 0

    git(bob.folder, "switch", "-qc", "moving")
    git(bob.folder, "mv", "src/api/users.py", "users.py")
    commit(bob)
    refused = try_git(bob, "push", "origin", "topic", "moving")
    assert refused.returncode == 1 and "src/api/users.py" in refused.stderr
    assert conflicting(bob, "--range", "origin/main...moving") == ["src/api/users.py"]
    assert conflicting(bob, "--range", "origin/main..topic") == []
    assert bob.json("guard", "check", "--range", "nowhere..HEAD", status=75)["outcome"] == "could_not_check"
    bob.aim("guard", "check", "--range", "HEAD", status=2)
    bob.aim("guard", "hook", "pre-push", stdin=f"(delete) {'0' * 40} refs/heads/topic {'1' * 40}\n")
    bob.aim("guard", "hook", "pre-push", env={"PRE_COMMIT_TO_REF": "moving"}, status=BLOCKED)


def test_a_first_commit_and_own_expired_or_shared_leases_are_allowed(shop, alice):
    alice.aim("reserve", "docs", "--shared")
    alice.aim("reserve", "src", "--ttl", "1h")
    write(alice, "src/util.py")
    git(alice.folder, "add", "-A")
    assert conflicting(alice) == []

    carol = shop.member("carol", empty=True)
    carol.aim("guard", "install")
    write(carol, "src/new.py")
    write(carol, "docs/new.md")
    git(carol.folder, "add", "-A")
    assert conflicting(carol) == ["src/new.py"]
    with clock_ahead(3601):
        assert conflicting(carol) == []
    git(carol.folder, "rm", "-qf", "src/new.py")
    allowed = try_git(carol, "commit", "-qm", "First")
    assert (allowed.returncode, allowed.stderr) == (0, "")


def test_a_person_with_no_identity_can_commit_what_is_not_reserved(world, alice, bob):
    alice.aim("reserve", "src")
    shutil.rmtree(bob.folder / "core")
    bob.aim("guard", "install", "--hub", world.url)
    write(bob, "README.md")
    allowed = try_git(bob, "commit", "-qam", "Typo")
    assert (allowed.returncode, allowed.stderr) == (0, "")
    write(bob, "src/util.py")
    assert "You act as nobody" in try_git(bob, "commit", "-qam", "Typo").stderr


def test_with_the_hub_away_it_judges_by_what_it_has_and_says_how_old_that_is(world, alice, bob):
    alice.aim("reserve", "src")
    assert conflicting(bob) == []
    with world.offline(), clock_ahead(600):
        assert bob.json("guard", "check", status=75)["sync_age_seconds"] >= 600
        assert "10 min ago" in bob.aim("guard", "hook", "pre-commit").err
        bob.aim("guard", "hook", "pre-commit", env={"AIM_GUARD": "strict"}, status=BLOCKED)
        git(bob.folder, "rm", "-q", "src/util.py")
        assert "10 min ago" in bob.aim("guard", "check", status=1).out


@pytest.mark.parametrize("damaged", ["index-*", "*"])
def test_a_corrupt_cache_and_no_hub_is_never_clear(world, alice, bob, damaged):
    alice.aim("reserve", "src")
    assert conflicting(bob) == []
    folder = bob.session().hub.folder
    gc.collect()  # closes the index, which Windows would not let us overwrite
    for path in folder.rglob(damaged):
        if path.is_file():
            path.chmod(0o600)
            path.write_bytes(b"junk" * 100)
    with world.offline():
        assert bob.json("guard", "check", status=75)["outcome"] == "could_not_check"
        assert "could not check" in bob.aim("guard", "hook", "pre-commit").err
    git(bob.folder, "rm", "-q", "src/util.py")
    assert conflicting(bob) == ["src/util.py"]


def test_fresh_leases_are_not_fetched_and_a_hub_that_hangs_is_given_up_on(world, shop):
    server = world.serve()
    bob = shop.member("bob")
    bob.aim("reserve", "src")
    server.hang = True
    with mock.patch("time.time", return_value=bob.session().hub.synced_at + 1):
        assert bob.aim("guard", "hook", "pre-commit").err == ""
    assert "did not answer for 3 s" in bob.aim("guard", "check", status=75).out


def test_modes_decide_what_a_conflict_stops(alice, bob):
    alice.aim("reserve", "src")
    git(bob.folder, "rm", "-q", "src/util.py")
    assert bob.json("guard", "install", "--warn-only")["mode"] == "warn"
    assert "conflict" in bob.aim("guard", "hook", "pre-commit").err
    assert bob.json("guard", "install", "--block")["mode"] == "block"
    assert "not a guard mode" in bob.aim("guard", "hook", "pre-commit", env={"AIM_GUARD": "of"}, status=BLOCKED).err
    assert try_git(bob, "commit", "-m", "Anyway", env={"AIM_GUARD": "off"}).returncode == 0


def test_a_broken_config_cannot_be_mistaken_for_clear(bob):
    write(bob, "core/CONFIG.json", "{")
    assert "not valid JSON" in bob.json("guard", "check", status=75)["reason"]
    assert "could not check" in bob.aim("guard", "hook", "pre-commit").err
