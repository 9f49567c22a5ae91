import os
import shutil
import sys
from pathlib import Path

import pytest

from chalkboard.reservations import git_hooks
from tests.reservations.shop import commit, try_git, write
from tests.support.world import git

pytestmark = pytest.mark.usefixtures("hook_scripts")

NOTE = 'echo "$(basename "$0")" >> .git/theirs\n'
# How each version of husky reaches the user's script; stand-ins, as npm may be missing.
HUSKY_8 = 'if [ -z "$husky_skip_init" ]; then export husky_skip_init=1; sh -e "$0" "$@"; exit $?; fi\n'
HUSKY_9 = 's=$(dirname "$(dirname "$0")")/$(basename "$0")\n[ ! -f "$s" ] && exit 0\nsh -e "$s" "$@"\nexit $?\n'
LAYOUTS = {
    "plain": (None, {".git/hooks/pre-commit": f"#!/bin/sh\n{NOTE}exit 0\n"}),
    "python": (
        None,
        {".git/hooks/pre-commit": f"#!{sys.executable}\nprint('pre-commit', file=open('.git/theirs', 'a'))"},
    ),
    "local path": ("tools/hooks", {"tools/hooks/pre-commit": f"#!/usr/bin/env bash\n{NOTE}"}),
    "husky 8": (
        ".husky",
        {".husky/_/husky.sh": HUSKY_8, ".husky/pre-commit": f'#!/bin/sh\n. "$(dirname -- "$0")/_/husky.sh"\n\n{NOTE}'},
    ),
    "husky 9": (
        ".husky/_",
        {".husky/_/h": HUSKY_9, ".husky/_/pre-commit": '#!/bin/sh\n. "$(dirname "$0")/h"', ".husky/pre-commit": NOTE},
    ),
}


def script(agent, name, text):
    path = write(agent, name, text)
    path.chmod(0o755 if text.startswith("#!") else 0o644)
    return path


def snapshot(agent):
    found = [*agent.folder.rglob("pre-*"), *agent.folder.rglob("aim-guard"), agent.folder / ".git" / "config"]
    return {path: (path.read_bytes(), path.lstat().st_mode) for path in found}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_their_hook_and_ours_both_run_and_uninstalling_restores_theirs(alice, layout):
    hooks_path, scripts = LAYOUTS[layout]
    for name, text in scripts.items():
        script(alice, name, text)
    if hooks_path:
        git(alice.folder, "config", "core.hooksPath", hooks_path)
    alice.aim("reserve", "src", "--as", "carol")
    before = snapshot(alice)
    alice.aim("guard", "install", "--warn-only")
    once = snapshot(alice)
    alice.aim("guard", "install")
    assert snapshot(alice) == once and git_hooks.is_installed(alice.session().workspace.checkout)

    folders = [name for name in os.environ["PATH"].split(os.pathsep) if not shutil.which("aim", path=name)]
    write(alice, "src/util.py")
    done = try_git(alice, "commit", "-am", "Work", env={"PATH": os.pathsep.join(folders)})
    assert done.returncode == 0 and done.stderr.count("conflict: 1 file") == 1
    assert (alice.folder / ".git/theirs").read_text() == "pre-commit\n"
    assert all(
        str(Path(sys.executable).parent).encode() not in once[path][0] for path in once if "husky" in path.parent.name
    )

    assert len(alice.json("guard", "uninstall")["hooks"]) == 2
    assert snapshot(alice) == before and not git_hooks.is_installed(alice.session().workspace.checkout)


def test_their_push_hook_still_gets_the_refs_and_can_still_refuse(alice):
    script(alice, ".git/hooks/pre-push", '#!/bin/sh\n{ echo "$1"; cat; } > .git/theirs\nexit 1\n')
    alice.aim("guard", "install")
    assert try_git(alice, "push", "origin", "main:refs/heads/a$b").returncode == 1
    tip = git(alice.folder, "rev-parse", "HEAD").strip()
    assert (alice.folder / ".git/theirs").read_text() == f"origin\nrefs/heads/main {tip} refs/heads/a$b {'0' * 40}\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and file modes")
def test_a_linked_hook_keeps_its_target_and_a_disabled_one_stays_disabled(alice):
    target = script(alice, "tools/lint", "#!/bin/sh\necho linted >&2\n")
    write(alice, ".git/hooks/pre-push", "#!/bin/sh\nexit 1\n")
    (alice.folder / ".git/hooks/pre-commit").symlink_to("../../tools/lint")
    before = snapshot(alice)
    alice.aim("guard", "install")
    assert target.read_text() == "#!/bin/sh\necho linted >&2\n"
    assert "linted" in try_git(alice, "commit", "--allow-empty", "-m", "Work").stderr
    assert try_git(alice, "push").returncode == 0
    alice.aim("guard", "uninstall")
    assert snapshot(alice) == before


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_a_linked_dispatcher_keeps_its_name_and_its_neighbours(alice):
    script(alice, ".git/hooks/dispatch", '#!/bin/sh\nexec "$0.d/check" "$(basename "$0")"\n')
    script(alice, ".git/hooks/pre-commit.d/check", '#!/bin/sh\necho "refused in $1" >&2\nexit 1\n')
    (alice.folder / ".git/hooks/pre-commit").symlink_to("dispatch")
    before = sorted((alice.folder / ".git").glob("hooks*/*"))
    alice.aim("guard", "install")
    assert try_git(alice, "commit", "--allow-empty", "-m", "Work").stderr == "refused in pre-commit\n"
    alice.aim("guard", "uninstall")
    assert sorted((alice.folder / ".git").glob("hooks*/*")) == before


@pytest.mark.slow
def test_a_shell_that_switches_hooks_off_is_told_so_and_offered_a_check(alice):
    off = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": ""}
    (warning,) = alice.json("guard", "install", env=off)["warnings"]
    assert "runs no hooks" in warning and "aim guard check" in warning
    assert git_hooks.is_installed(alice.session().workspace.checkout)
    alice.aim("reserve", "src", "--as", "carol")
    write(alice, "README.md", "free")
    alice.aim("guard", "check", env=off)
    for name in ("src/new.py", "src/util.py"):
        write(alice, name, "not staged")
    assert alice.json("guard", "check", env=off, status=1)["conflicts"][0]["paths"] == ["src/new.py", "src/util.py"]
    alice.aim("guard", "check")  # here the hook will see what is committed


def test_installing_in_one_worktree_guards_them_all(world, alice):
    tree = world.root / "linked tree"
    git(alice.folder, "worktree", "add", "-q", "-b", "topic", tree)
    alice.aim("reserve", "src", "--as", "carol")
    alice.aim("guard", "install", cwd=tree)
    for folder in (tree, alice.folder):
        (folder / "src/util.py").write_text("mine")
        assert "held by carol" in try_git(alice, "commit", "-am", "Work", cwd=folder).stderr


def test_a_global_hooks_path_is_declined(world, alice):
    git(alice.folder, "config", "--global", "core.hooksPath", world.root / "everyones")
    error = alice.json("guard", "install", status=1)["error"]
    assert error["code"] == "global_hooks" and "every repository" in error["cause"]
    assert not (world.root / "everyones").exists()


def test_a_removed_installation_blocks_only_in_strict_mode(alice, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(alice.folder / "gone" / "python"))
    alice.aim("guard", "install")
    assert not git_hooks.is_installed(alice.session().workspace.checkout)
    for mode, status in (("strict", 1), ("block", 0)):
        done = try_git(alice, "commit", "--allow-empty", "-m", "Work", env={"AIM_GUARD": mode})
        assert done.returncode == status and "could not check" in done.stderr


def test_tracked_hooks_do_nothing_in_a_clone_without_the_guard(alice, bob):
    for agent in (alice, bob):
        git(agent.folder, "config", "core.hooksPath", "hooks")
    assert "Commit the changes" in alice.aim("guard", "install").out
    commit(alice)
    git(bob.folder, "pull", "-q", alice.folder)
    done = try_git(bob, "commit", "-q", "--allow-empty", "-m", "Work")
    assert (done.returncode, done.stderr) == (0, "")


def test_hooks_that_move_to_a_tracked_folder_are_told_of_and_left_as_they_are(alice):
    alice.aim("guard", "install")
    theirs = script(alice, "hooks/pre-commit", "#!/bin/sh\n")
    git(alice.folder, "config", "core.hooksPath", "hooks")
    assert "aim guard install" in alice.json("reserve", "docs")["warnings"][0]
    assert list(theirs.parent.iterdir()) == [theirs] and theirs.read_text() == "#!/bin/sh\n"
    assert not alice.session().workspace.checkout.may_have_lost_guard()  # so the next command spends nothing on it


def test_uninstalling_leaves_nothing_waiting_for_husky(alice):
    write(alice, "package.json", "{}\n")
    alice.aim("guard", "install")
    assert (alice.folder / ".husky").exists()
    alice.aim("guard", "uninstall")
    assert not [*alice.folder.glob(".husky"), *alice.folder.glob(".git/aim-guard*")]
