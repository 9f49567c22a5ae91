import signal
import sys

import pytest

from chalkboard import process
from chalkboard.actions.release import Release
from chalkboard.base import clock
from chalkboard.format import documents
from chalkboard.reservations import projects, releasing
from chalkboard.rules import leases
from chalkboard.session.workspace import discover
from tests.reservations.shop import clock_ahead, held
from tests.support import crashing, schemas
from tests.support.world import git, wait_until


def test_the_loser_learns_holder_reason_and_expiry_and_gets_none_of_its_patterns(world, alice, bob):
    (lease,) = alice.json("reserve", "src/**/*.py", "--reason", "New auth")["leases"]
    error = bob.json("reserve", "docs", "src/api/*", status=1)["error"]
    assert error["conflicts"] == [{"pattern": "src/api/*", "lease": lease}]
    assert all(fact in error["cause"] for fact in ("alice", "New auth", lease["expires"]))
    assert "aim mail send alice" in error["hint"]
    assert held(bob) == [("alice", "src/**/*.py")]

    bob.aim("reserve", "src/*.md", "README.md", "src/new.txt")
    assert world.log()[-1] == "Reserve: bob: src/*.md, README.md, src/new.txt"
    for path in world.files("reservations/"):
        schemas.validate("hub/lease", documents.load(world.read(path)))


def test_shared_leases_admit_each_other_and_keep_out_exclusive_ones(alice, bob):
    alice.aim("reserve", "src", "--shared")
    bob.aim("reserve", "src/util.py", status=1)
    bob.aim("reserve", "src/util.py", "--shared")
    alice.aim("reserve", "src", status=1)
    assert held(alice, "src/util.py") == [("alice", "src"), ("bob", "src/util.py")]
    assert held(alice, "users.py", cwd=alice.folder / "src/api") == [("alice", "src")]
    assert "Nobody holds README.md" in alice.aim("reservations", "README.md").out


def test_reserving_again_is_safe_and_a_broad_pattern_is_warned_of(alice):
    assert "very broad" in alice.aim("reserve", "**/*.py").err
    alice.aim("reserve", "**/*.py", "--reason", "Again")
    assert [lease["reason"] for lease in alice.json("reservations", "--all")["leases"]] == ["Again"]


def test_case_is_ignored_if_either_repository_ignores_it(alice, bob):
    alice.aim("reserve", "readme.MD")
    git(bob.folder, "config", "core.ignorecase", "true")
    bob.aim("reserve", "README.md", status=1)
    bob.aim("reserve", r"SRC\Api")
    alice.aim("reserve", "src/api/users.py", status=1)


def test_offline_is_never_a_grant_but_a_release_is_queued(world, alice):
    alice.aim("reserve", "docs")
    with world.offline():
        assert "Nothing is reserved" in alice.aim("reserve", "src", status=75).err
        alice.aim("renew", status=75)
        assert held(alice, status=75) == [("alice", "docs")]
        assert "Nobody" not in alice.aim("reservations", "src", status=75).out
        assert alice.json("release", "docs")["status"] == "queued"
    assert held(alice) == []
    assert world.files("reservations/") == []


def test_a_grant_whose_command_was_killed_is_undone_and_the_lease_it_replaced_returns(world, alice):
    before = alice.json("reserve", "docs", "--reason", "First")["leases"]
    landed, go_on = world.root / "landed", world.root / "go-on"
    hook = world.hook("post-receive", f"touch '{landed}'; for i in $(seq 999); do [ -e '{go_on}' ] || sleep 0.05; done")
    process = alice.start("reserve", "docs", "src", "--reason", "Second")
    wait_until(landed.exists)
    crashing.kill(process)
    go_on.touch()
    hook.unlink()
    assert len(world.files("reservations/")) == 2
    assert alice.json("reservations")["leases"] == before


def test_a_lease_passes_on_only_after_the_allowance_for_skew(alice, bob):
    alice.aim("reserve", "src", "--ttl", "1h")
    with clock_ahead(3601):
        assert held(bob) == []
        assert "expired" in bob.aim("reserve", "src/api", status=1).err
    with clock_ahead(3661):
        bob.aim("reserve", "src/api")
    # By her own slow clock, the lease is still hers.
    assert alice.json("renew", "src", status=1)["error"]["code"] == "not_held"
    assert "behind another" in alice.aim("reserve", "docs").err


def test_renewing_extends_my_leases_and_keeps_their_reason(alice):
    (before,) = alice.json("reserve", "src", "--ttl", "10m", "--reason", "Refactor")["leases"]
    alice.aim("renew", "docs", status=1)
    with clock_ahead(300):
        (after,) = alice.json("renew")["leases"]
    assert clock.seconds(after["expires"]) >= clock.seconds(before["expires"]) + 300
    assert (after["id"], after["reason"]) == (before["id"], "Refactor")
    (longer,) = alice.json("renew", "src/", "--ttl", "2h")["leases"]
    assert clock.seconds(longer["expires"]) - clock.seconds(longer["date"]) == 7200


def test_releasing_what_i_do_not_hold_is_an_error_and_releases_nothing(alice, bob):
    alice.aim("reserve", "src")
    bob.aim("reserve", "docs", "app")
    assert "held by alice" in bob.aim("release", "docs", "src", status=1).err
    assert "aim release docs" in bob.aim("release", "docs/résumé.md", status=1).err
    bob.aim("release", "nowhere", status=1)
    assert len(held(bob)) == 3
    assert len(bob.json("release")["leases"]) == 2
    assert held(bob) == [("alice", "src")]


def test_a_forced_release_needs_a_reason_and_mails_the_holder_in_the_same_commit(world, alice, bob):
    alice.aim("reserve", "src")
    assert "--reason" in bob.aim("release", "src", "--force", status=1).err
    commits = len(world.log())
    assert bob.json("release", "src", "--force", "--reason", "Hotfix")["mailed"] == ["alice"]
    assert world.log()[commits:] == ["Forced release: bob -> alice: src"]
    assert held(bob) == []
    (mail,) = alice.check()
    assert mail["from"] == "bob" and "Hotfix" in mail["body"] and "src" in mail["subject"]

    (lease,) = alice.json("reserve", "docs")["leases"]
    with bob.active():
        assert Release(lease_id=lease["id"], reason="Stuck").perform(bob.session()).value.mailed == ["alice"]
    assert held(alice) == []


def test_clearing_dead_leases_spares_one_renewed_since_the_last_sync(world, alice, bob):
    alice.aim("reserve", "src", "docs", "--ttl", "1m")
    held(bob)
    alice.aim("renew", "docs", "--ttl", "1h")
    with clock_ahead(120), bob.active():
        releasing.clear_dead(bob.session())
    assert world.log()[-1] == "Expired: bob -> alice: src"
    with alice.active():
        releasing.give_up(alice.session(), leases.held_by(alice.session().index, "alice"))
    assert world.files("reservations/") == []


def test_waiting_ends_with_the_grant_or_with_the_conflict(alice, bob):
    alice.aim("reserve", "src")
    assert bob.json("reserve", "--wait", "0.1s", "src", status=1)["error"]["code"] == "conflict"
    waiter = bob.start("reserve", "--wait", "src")
    assert waiter.stderr.readline().startswith(b"Waiting")
    alice.aim("release")
    assert waiter.wait(60) == 0
    assert held(alice) == [("bob", "src")]
    bob.aim("renew", "--ttl", "1s")
    alice.aim("reserve", "src", "--wait")
    assert held(alice) == [("alice", "src")]


def test_a_command_holds_its_lease_for_life_and_leaves_my_other_leases(world, alice):
    alice.aim("reserve", "src")
    script = "import sys; print('ready', flush=True); sys.stdin.read(); sys.exit(7)"
    running = alice.start("reserve", "src", "--ttl", "2s", "--", sys.executable, "-c", script, stdin=-1)
    assert running.stdout.readline().strip() == b"ready"
    wait_until(lambda: "Renew: alice: src" in world.log())
    running.stdin.close()
    assert running.wait(60) == 7
    assert len(world.files("reservations/")) == 1
    assert "no command" in alice.aim("reserve", "docs", "--", "no-such-program", status=1).err
    assert held(alice) == [("alice", "src")]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_two_commands_of_one_holder_exclude_each_other_and_a_stopped_one_releases(world, alice):
    script = "import sys; print('ready', flush=True); sys.stdin.read()"
    running = alice.start("reserve", "src", "--", sys.executable, "-c", script, stdin=-1)
    running.stdout.readline()
    assert "Another command of yours" in alice.aim("reserve", "src", "--", sys.executable, "-V", status=1).err
    running.terminate()
    assert running.wait(60) == 128 + signal.SIGTERM
    assert world.files("reservations/") == []


@pytest.mark.slow
def test_of_sixteen_racing_machines_exactly_one_wins(world):
    racers = [world.agent(f"racer{number}", f"machine{number}", init=False) for number in range(16)]
    spellings = ["src/**/*.py", "src/api/*", "src", "src/api/users.py"]
    processes = [
        racer.start("reserve", f"notes/{racer.team}.md", spellings[number % 4], env={"AIM_PROJECT": "shop"})
        for number, racer in enumerate(racers)
    ]
    statuses = [process.wait(120) for process in processes]
    assert sorted(statuses) == [0] + [1] * 15
    winner = racers[statuses.index(0)].team
    assert [holder for holder, _ in held(racers[0], "--all")] == [winner, winner]
    assert all(f"held by {winner} ".encode() in loser.stderr.read() for loser in processes if loser.returncode)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--ttl", "0"], "1 second to 30 days"),
        (["--ttl", "soon"], "not a duration"),
        (["--reason", "x" * 501], "at most 500"),
        (["--reason", "ghp_" + "a1B2c3" * 6], "the reason"),
        ([f"file{number}" for number in range(500)], "500 patterns"),
    ],
)
def test_bad_requests_are_refused_before_the_hub_is_touched(world, arguments, cause):
    agent = world.agent("alice", init=False)
    assert cause in agent.aim("reserve", "src", *arguments, status=1, env={"AIM_PROJECT": "shop"}).err
    assert not git(world.hub, "branch")


def test_a_lease_is_signed_and_an_altered_one_is_shown_as_forged(world, alice, bob):
    alice.aim("init", "--team", "alice")
    assert alice.json("reserve", "docs")["leases"][0]["trust"] == "verified"
    (path,) = world.files("reservations/")
    world.commit({path: world.read(path).replace("pattern: docs", "pattern: src")})
    assert "src held by alice (FORGED)" in bob.aim("reservations").out
    assert "FORGED" in bob.aim("reserve", "src", status=1).err


def test_doctor_notices_a_guard_that_another_tool_overwrote(alice):
    def guard_status():
        return [found["status"] for found in alice.json("doctor", status=None)["checks"] if found["check"] == "guard"]

    assert guard_status() == []
    alice.aim("guard", "install")
    assert guard_status() == ["ok"]
    (alice.folder / ".git/hooks/pre-commit").write_text("#!/bin/sh\n")
    assert guard_status() == ["warning"]


def test_a_file_written_by_hand_counts_if_it_can_be_read_and_is_reported_if_not(world, alice):
    alice.aim("reserve", "docs")
    folder = world.files("reservations/")[0].rpartition("/")[0]
    typed = '\ufeffpattern: src\\api\r\nholder: Carol\r\nexpires: 2999-01-01 12:00\r\nreason: "a\\nb \\e[2J"\r\n'
    world.commit({f"{folder}/carol.yaml": typed, f"{folder}/junk.yaml": "expires: [never"})
    shown = alice.aim("reservations").out
    assert "src/api held by carol until 2999-01-01T12:00:00Z" in shown and r"> a b \x1b[2J" in shown
    assert "junk.yaml cannot be read" in shown
    alice.aim("reserve", "src", status=1)
    assert "junk.yaml" in alice.json("guard", "check", status=75)["reason"]


@pytest.mark.parametrize(
    ("key", "urls"),
    [
        ("acme/shop", ["git@github.com:Acme/Shop.git", "https://me:secret@github.com/acme/shop/", "work:acme/shop"]),
        ("acme/shop", ["ssh://git@git.example.com:2222/acme/shop.git", "http://git.example.com:3000/acme/shop"]),
        ("acme/web/shop", ["git@ssh.dev.azure.com:v3/acme/web/shop", "https://dev.azure.com/acme/web/_git/shop"]),
    ],
)
def test_every_spelling_of_a_remote_gives_one_project(world, key, urls):
    folder = world.agent("alice", init=False, repository=True).folder
    for url in urls:
        git(folder, "config", "remote.origin.url", url)
        assert projects.key_of(discover(process.environment(folder))) == key


def test_worktrees_and_clones_of_a_folder_are_one_project_unless_it_is_set(world, alice):
    git(alice.folder, "remote", "remove", "origin")
    git(alice.folder, "worktree", "add", "-q", world.root / "tree")
    git(world.root, "clone", "-q", alice.folder, "copy")
    git(world.root, "clone", "-q", "copy", "second")
    folders = [alice.folder, alice.folder / "src", *(world.root / name for name in ("tree", "copy", "second"))]
    assert len({projects.key_of(discover(process.environment(folder))) for folder in folders}) == 1
    assert (
        projects.key_of(discover(process.environment(alice.folder))._replace(settings={"project": "Acme/Shop"}))
        == "acme/shop"
    )
    alice.aim("reserve", "src")
    assert held(alice, env={"AIM_PROJECT": "another"}) == []
