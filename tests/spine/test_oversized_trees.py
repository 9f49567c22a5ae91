"""A few small Git objects can spell more paths than any machine can list."""

import time
from unittest import mock

import pytest

from chalkboard.base import limits
from chalkboard.git import commit_reader
from tests.support.world import git


def tree(world, entries):
    return git(
        world.hub, "mktree", input="".join(f"{entry}\t{name}\n" for name, entry in entries.items()).encode()
    ).strip()


def folder(world, entries):
    return f"040000 tree {tree(world, entries)}"


def file(world, text):
    return "100644 blob " + git(world.hub, "hash-object", "-w", "--stdin", input=text.encode()).strip()


def repeated(world, entry, width, depth):
    for _ in range(depth):
        entry = folder(world, {f"d{number}": entry for number in range(width)})
    return entry


def with_entries(world, path, added):
    """The hub's tree, with `added` put into the folder at `path`."""
    for depth in range(len(path), -1, -1):
        listing = git(world.hub, "ls-tree", f"HEAD:{'/'.join(path[:depth])}").splitlines()
        sha = tree(world, dict(line.split("\t")[::-1] for line in listing) | added)
        added = {path[depth - 1]: f"040000 tree {sha}"} if depth else {}
    return sha


def commit(world, sha):
    git(world.hub, "update-ref", "HEAD", git(world.hub, "commit-tree", "-p", "HEAD", "-m", "By hand", sha).strip())


@pytest.mark.parametrize("shape", ["files", "empty folders", "deep"])
def test_an_oversized_folder_is_named_and_mail_beside_it_arrives(world, backend, shape):
    leaf = folder(world, {}) if shape == "empty folders" else file(world, "Subject: Junk\n\nx\n")
    junk = repeated(world, leaf, 1, 120) if shape == "deep" else repeated(world, leaf, 60, 6)
    beside = {"note.md": file(world, "Subject: Beside\n\nx\n")}
    without = with_entries(world, ["inbox", "backend"], beside)
    commit(world, with_entries(world, ["inbox", "backend"], beside | {"archive": junk}))
    began = time.monotonic()
    assert [mail["subject"] for mail in backend.unread()] == ["Beside"]
    assert "'inbox/backend/archive/d0" in backend.aim("doctor", status=None).out
    assert "inbox/backend/archive/d0" in backend.aim("doctor", "--audit", status=1).out

    commit(world, without)
    backend.send("backend", "After")
    assert "was not read" not in backend.aim("doctor", status=None).out
    assert [mail["subject"] for mail in world.agent("backend", "newcomer", init=False).check()] == ["Beside", "After"]
    assert time.monotonic() - began < 60


def test_a_commit_dated_with_thousands_of_digits_stops_nobody(world, backend):
    who = f"p <p@example.invalid> {'9' * 5000} +0000"
    text = f"tree {with_entries(world, [], {})}\nparent {world.tip()}\nauthor {who}\ncommitter {who}\n\nBy hand\n"
    sha = git(world.hub, "hash-object", "-w", "--literally", "-t", "commit", "--stdin", input=text.encode()).strip()
    git(world.hub, "update-ref", "HEAD", sha)
    assert [backend.send("backend")] == [mail["id"] for mail in backend.check()]


def test_our_reading_of_commits_is_gits_and_spares_a_large_honest_one(world, backend):
    world.commit({"a": "file", "a.b": "x", "d/e/f": "x", "d/é\\": "x"} | {f"many/{n}.md": str(n) for n in range(50)})
    clone = world.clone()
    git(clone, "rm", "-rq", "a", "d")
    for path in ("a/inside", "d"):
        (clone / path).parent.mkdir(exist_ok=True)
        (clone / path).write_text("swapped")
    git(clone, "add", "-A")
    git(clone, "update-index", "--chmod=+x", "a.b")
    git(clone, "update-index", "--add", "--cacheinfo", f"160000,{world.tip()},module")
    git(clone, "commit", "-qm", "Swap files and folders")
    git(clone, "push", "-q")
    for subject in "abc":
        backend.send("backend", subject)
    backend.check()
    mirror = backend.session().hub.mirror
    by_git = list(mirror.log(world.tip()))
    assert [commit_reader._examined(mirror, commit.sha) for commit in by_git] == [(commit, True) for commit in by_git]
    with mock.patch.object(limits, "REPEATED_PATHS", 10):
        assert list(mirror.log(world.tip())) == by_git
    assert mirror.left_out() == {}


def test_an_oversized_folder_of_cards_on_the_side_of_a_merge_stops_no_newcomer(world, backend):
    fork = world.tip()
    junk = with_entries(world, ["teams"], {"junk": repeated(world, file(world, "x"), 60, 6)})
    side = git(world.hub, "commit-tree", "-p", fork, "-m", "Side\n\nChalkboard-Operation: side", junk).strip()
    backend.send("backend", "On the line")
    merge = git(world.hub, "commit-tree", "-p", "HEAD", "-p", side, "-m", "Merge", "HEAD^{tree}").strip()
    git(world.hub, "update-ref", "HEAD", merge)
    newcomer = world.agent("backend", "newcomer", init=False)
    assert [(mail["subject"], mail["trust"]) for mail in newcomer.unread()] == [("On the line", "verified")]
    assert list(newcomer.session().hub.mirror.left_out()) == [side]
