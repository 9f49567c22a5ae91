"""The guard beside the real programs, which `.ci/hook-tools` installs."""

import os
import shutil
import subprocess

import pytest

from chalkboard.reservations import git_hooks
from tests.hosts.session import Session as HostSession
from tests.reservations.shop import commit, try_git, write
from tests.support.world import git

pytestmark = pytest.mark.slow

NOTE = "echo {} >> .git/theirs"
LEFTHOOK = "".join(f"{name}:\n  commands:\n    note:\n      run: {NOTE.format(name)}\n" for name in git_hooks.HOOKS)
PRE_COMMIT = "repos:\n- repo: local\n  hooks:\n" + "".join(
    f"  - {{id: {name}, name: note, language: system, always_run: true, stages: [{name}],\n"
    f"     entry: \"sh -c '{NOTE.format(name)}'\"}}\n"
    for name in git_hooks.HOOKS
)
MANAGERS = {
    "lefthook": ({"lefthook.yml": LEFTHOOK}, ["install"]),
    "pre-commit": ({".pre-commit-config.yaml": PRE_COMMIT}, ["install", "-t", "pre-commit", "-t", "pre-push"]),
    "husky": ({f".husky/{name}": NOTE.format(name) + "\n" for name in git_hooks.HOOKS}, []),
}


def run(agent, program, *arguments, check=True):
    if not (found := shutil.which(program)):
        pytest.skip(f"{program} is not installed")
    variables = os.environ | agent.env | {"JJ_USER": "tester", "JJ_EMAIL": "tester@example.invalid"}
    done = subprocess.run([found, *arguments], cwd=agent.folder, env=variables, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr


def configure(agent, manager):
    for name, text in MANAGERS[manager][0].items():
        write(agent, name, text)
    commit(agent)


def install(agent, manager):
    run(agent, manager, *MANAGERS[manager][1])


def assert_guarded(agent, cwd=None):
    ((cwd or agent.folder) / "src/util.py").write_text("mine")
    for words in (["commit", "-am", "Held"], ["push", "origin", "HEAD:refs/heads/held"]):
        refused = try_git(agent, *words, cwd=cwd)
        assert refused.returncode == 1 and (refused.stdout + refused.stderr).count("held by carol") == 1, refused
        try_git(agent, "commit", "--no-verify", "-am", "Held", cwd=cwd)
    git(cwd or agent.folder, "reset", "-q", "--hard", "HEAD~")


def assert_theirs_run(agent):
    write(agent, ".git/theirs", "")
    write(agent, "README.md", os.urandom(4).hex())
    for words in (["commit", "-am", "Free"], ["push", "origin", "main"]):
        assert (done := try_git(agent, *words)).returncode == 0, done
    assert (agent.folder / ".git/theirs").read_text().split() == list(git_hooks.HOOKS)


@pytest.fixture
def alice(alice):
    alice.aim("reserve", "src", "--as", "carol")
    return alice


@pytest.mark.parametrize("guard_first", [True, False])
@pytest.mark.parametrize("manager", MANAGERS)
def test_both_work_in_either_order_and_after_the_manager_installs_again(alice, manager, guard_first):
    configure(alice, manager)
    if not guard_first:
        install(alice, manager)
    alice.aim("guard", "install")
    if git(alice.folder, "status", "--short"):
        commit(alice)
    install(alice, manager)
    assert_guarded(alice)
    assert_theirs_run(alice)
    assert git_hooks.is_installed(alice.session().workspace.checkout)
    alice.aim("guard", "uninstall")
    assert_theirs_run(alice)
    assert not [path for path in alice.folder.glob(".[gh]*/**/p*") if path.is_file() and b"aim_" in path.read_bytes()]


def test_the_guard_outlives_adopting_lefthook_and_editing_its_config(alice):
    alice.aim("guard", "install")
    configure(alice, "lefthook")
    install(alice, "lefthook")
    write(alice, "lefthook.yml", LEFTHOOK + "    more:\n      run: 'true'\n")
    os.utime(alice.folder / "lefthook.yml", (2**31 - 1,) * 2)  # it looks only at a file from a later second
    assert "sync hooks" in (done := try_git(alice, "commit", "-am", "More")).stdout + done.stderr
    assert_guarded(alice)


@pytest.mark.usefixtures("hook_scripts")
def test_a_node_project_adopts_husky_with_no_step_and_no_change_to_its_files(alice):
    write(alice, "package.json", "{}\n")
    commit(alice)
    alice.aim("guard", "install")
    assert git(alice.folder, "status", "--short") == ""
    run(alice, "husky", "init")
    configure(alice, "husky")
    for _ in range(2):  # the second as at the next `npm install`
        assert_guarded(alice)
        assert_theirs_run(alice)
        install(alice, "husky")
    assert git(alice.folder, "status", "--short") == ""
    assert not [path for path in alice.folder.glob(".husky/p*") if b"aim" in path.read_bytes()]


@pytest.mark.usefixtures("hook_scripts")
@pytest.mark.parametrize("noticed_by", ["command", "host hook"])
def test_husky_in_any_project_is_noticed_and_its_worktrees_stay_guarded(world, alice, noticed_by):
    alice.aim("guard", "install")
    assert not (alice.folder / ".husky").exists()
    git(alice.folder, "worktree", "add", "-q", tree := world.root / "tree")
    host = HostSession(alice)
    for moment in ("start", "tool", "tool"):  # until it has left a stamp that holds
        host.hear(moment)
    configure(alice, "husky")
    install(alice, "husky")
    alice.aim("mail", "check") if noticed_by == "command" else host.hear("tool")
    for folder in (alice.folder, tree):
        assert git(folder, "status", "--short") == ""
        assert_guarded(alice, folder)
    assert_theirs_run(alice)
    alice.aim("guard", "install")
    commit(alice)
    assert len([path for path in alice.folder.glob(".husky/**/pre-commit") if b"aim_" in path.read_bytes()]) == 1
    alice.aim("guard", "uninstall")
    assert_theirs_run(alice)
    assert not (tree / ".husky").exists()


@pytest.mark.usefixtures("hook_scripts")
def test_a_fleet_in_a_husky_project_is_guarded_with_nothing_to_commit(world, alice):
    configure(alice, "husky")
    install(alice, "husky")
    (worker,) = alice.json("fleet", "add", "w1")["agents"]
    for folder in (alice.folder, world.root / worker["folder"]):
        assert git(folder, "status", "--short") == ""
        assert_guarded(alice, folder)
    assert_theirs_run(alice)


@pytest.mark.usefixtures("hook_scripts")
def test_the_guard_outlives_being_overwritten_by_pre_commit(alice):
    alice.aim("guard", "install")
    configure(alice, "pre-commit")
    run(alice, "pre-commit", *MANAGERS["pre-commit"][1], "--overwrite")
    assert_guarded(alice)
    assert_theirs_run(alice)


@pytest.mark.parametrize("order", ["lfs guard", "guard lfs", "guard forced", "guard"])
def test_large_files_are_uploaded_and_the_guard_holds(shop, alice, order):
    run(alice, "git-lfs", "install", "--skip-repo")
    for step in order.split():
        if step == "guard":
            alice.aim("guard", "install")
        else:
            run(alice, "git-lfs", "install", *["--force"] * (step == "forced"))
    run(alice, "git-lfs", "track", "*.bin")
    write(alice, "model.bin", "weights")
    commit(alice)
    guarded = (hook := alice.folder / ".git/hooks/pre-push").read_bytes()
    for again in ("install", "update"):
        run(alice, "git-lfs", again)
    assert hook.read_bytes() == guarded and hook.with_name("post-checkout").exists()
    assert (done := try_git(alice, "push", "-q", "origin", "main")).returncode == 0 and "hooks" not in done.stderr, done
    assert [path.read_text() for path in shop.origin.glob("lfs/objects/*/*/*")] == ["weights"]
    assert_guarded(alice)
    alice.aim("guard", "uninstall")
    left = hook.read_bytes()
    run(alice, "git-lfs", "update", "--force")
    assert hook.read_bytes() == left


def test_under_jj_it_says_that_no_hook_runs_and_its_check_sees_what_jj_would_push(alice):
    run(alice, "jj", "git", "init", "--colocate")
    (warning,) = alice.json("guard", "install")["warnings"]
    assert "jj runs no Git hooks" in warning and "aim guard check" in warning
    assert "jj runs no Git hooks" in alice.aim("doctor", status=None).out
    alice.aim("guard", "check")
    write(alice, "src/new.py")
    for step in (["version"], ["commit", "-m", "Held"], ["bookmark", "create", "topic", "-r", "@-"], ["new", "main"]):
        run(alice, "jj", *step)
        assert alice.json("guard", "check", status=1)["conflicts"][0]["paths"] == ["src/new.py"]
