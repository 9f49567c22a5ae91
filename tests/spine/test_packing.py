"""The mirror stays small and quick to open, and is read and written through long-running Git commands."""

import os

import pytest

from chalkboard import Draft, PostOffice
from chalkboard.format.changes import Change, Commit
from chalkboard.git import mirror as mirrors
from chalkboard.git.failures import MirrorDamaged
from chalkboard.mail import sending
from tests.support.world import git, wait_until


def packs(agent):
    return len(list(agent.session().hub.mirror.path.glob("objects/pack/*.pack")))


def test_a_growing_mirror_is_repacked_in_the_background_and_shrinks(world, backend, frontend):
    session = frontend.session()

    def kibibytes():
        counts = dict(line.split(": ") for line in git(session.hub.mirror.path, "count-objects", "-v").splitlines())
        return int(counts["size"]) + int(counts["size-pack"])

    for batch in range(120):
        sending.send_many(session, [Draft("backend", f"n{batch} {n}", f"Body {batch} {n}") for n in range(2)])
    before = kibibytes()
    busy = PostOffice(folder=frontend.folder, environment=os.environ | {"AIM_NO_BACKGROUND": ""})
    busy.send_many([Draft("backend", f"last {n}") for n in range(10)])
    wait_until(lambda: kibibytes() < before / 4)
    assert len(backend.check("--limit", 1000)) == 250


def test_packs_do_not_pile_up_with_or_without_background_work(backend, frontend, monkeypatch):
    monkeypatch.setattr(mirrors, "_MANY_PACKS", 4)
    for number in range(12):
        frontend.send("backend", f"Note {number}")
    assert packs(frontend) == 8
    monkeypatch.setattr(mirrors, "_MANY_PACKS", 9)
    PostOffice(folder=frontend.folder, environment=os.environ | {"AIM_NO_BACKGROUND": ""}).send(
        Draft("backend", "Last")
    )
    wait_until(lambda: packs(frontend) < 4)
    assert len(backend.check("--limit", 100)) == 13


def commits(number, content=b"text"):
    return (Commit(f"op{each}", "backend", Change("Write", {"file": content + b"%d" % each})) for each in range(number))


def test_more_commits_are_written_at_once_than_a_pipe_holds_ids(backend):
    mirror = backend.session().hub.mirror
    shas = mirror.write(commits(8000), None)
    assert shas == git(mirror.path, "rev-list", "--reverse", shas[-1]).split() and len(shas) == 8000


@pytest.mark.parametrize("size", [1, 100_000])
def test_a_git_that_ends_while_it_is_fed_says_why(backend, size):
    with pytest.raises(MirrorDamaged, match="no-such-commit"):
        backend.session().hub.mirror.write(commits(3000, b"x" * size), "no-such-commit")


def test_a_failure_in_planning_is_not_hidden_by_the_git_that_it_stops(backend):
    def failing():
        yield from commits(3)
        raise FileNotFoundError("an attachment")

    with pytest.raises(FileNotFoundError, match="an attachment"):
        backend.session().hub.mirror.write(failing(), None)


def test_requests_for_blobs_may_overlap_and_be_left_unread(backend):
    mirror = backend.session().hub.mirror
    mirror.write(commits(120), None)
    contents = [b"text%d" % each for each in range(120)]
    blobs = list(map(mirror.blob_id, contents))
    with mirror.reader() as read:
        many, _, too_large = read(blobs, 100), read(blobs[:5], 100), read(blobs[9:11], 5)
        assert next(many) == contents[0] and list(read(blobs[-1:], 100)) == contents[-1:]
        assert list(many) == contents[1:] and list(too_large) == [b"text9", None]
