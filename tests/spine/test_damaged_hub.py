"""A hub that is damaged or emptied costs no machine its copy."""

import re
import shlex
import subprocess

import pytest

from chalkboard.git.mirror import remove_tree
from tests.support.world import git


def empty_object(repository, sha):
    packs = [path.read_bytes() for path in repository.glob("objects/pack/*.pack")]
    remove_tree(repository / "objects/pack")
    for pack in packs:
        git(repository, "unpack-objects", "-q", input=pack)
    path = repository / "objects" / sha[:2] / sha[2:]
    path.chmod(0o600)
    path.write_bytes(b"")


def mend_as_told(world, said):
    new = world.root / "new.git"
    git(world.root, "init", "-q", "--bare", "-b", "main", new)
    words = shlex.split(re.search(r"`(git -C .*?)`", said)[1])
    subprocess.run([new if word == "NEW" else word for word in words], check=True)
    remove_tree(world.hub)
    new.rename(world.hub)


def test_a_damaged_hub_is_named_and_can_be_mended_from_a_mirror(world):
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    frontend.send("backend", "first")
    backend.unread()
    frontend.send("backend", "last")
    empty_object(world.hub, world.tip())

    seen = backend.aim("mail", "check", status=75).out
    assert "first" in seen
    assert f"The hub {world.url} is damaged" in seen
    queued = frontend.json("mail", "send", "backend", "next")
    assert queued["status"] == "queued"
    mend_as_told(world, frontend.aim("doctor", status=1).out)
    frontend.aim("mail", "flush")
    assert [mail["subject"] for mail in backend.check()] == ["first", "last", "next"]


def test_a_damaged_mirror_stays_until_its_replacement_is_whole(world, backend):
    sent = backend.send("backend")
    hub, (path,) = backend.session().hub, world.mail()
    empty_object(hub.mirror.path, git(world.hub, "rev-parse", f"HEAD:{path}").strip())
    tip = world.tip()
    with world.offline():
        backend.aim("mail", "check", status=75)
        hub.index.discard()
        backend.aim("mail", "check", status=75)
        assert "commit\n" in [git(copy, "cat-file", "-t", tip, check=False) for copy in hub.folder.glob("*.git")]
    assert [mail["id"] for mail in backend.check()] == [sent]
    assert list(hub.folder.glob("*.git")) == [hub.mirror.path]


@pytest.mark.parametrize("founded_again", [False, True])
def test_a_history_that_the_hub_has_lost_altogether_is_kept(world, backend, founded_again):
    sent = backend.send("backend")
    git(world.hub, "update-ref", "-d", "refs/heads/main")
    if founded_again:
        world.agent("newcomer", "other")
    backend.aim("mail", "check")
    mend_as_told(world, backend.aim("doctor", status=None).out)
    assert [mail["id"] for mail in backend.check()] == [sent]


@pytest.mark.parametrize("lost", ["HEAD", "HEAD^{tree}", "the branch"])
def test_a_damaged_hub_is_named_over_http_too(world, lost):
    world.serve()
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    frontend.send("backend", "last")
    if lost == "the branch":
        (world.hub / "refs/heads/main").write_bytes(b"")
    else:
        empty_object(world.hub, git(world.hub, "rev-parse", lost).strip())

    assert f"The hub {world.url} is damaged" in backend.aim("mail", "check", status=75).out
    queued = frontend.json("mail", "send", "backend", "next")
    assert queued["status"] == "queued"
    mend_as_told(world, queued["reason"])
    frontend.aim("mail", "flush")
    assert [mail["subject"] for mail in backend.check()] == ["last", "next"]
