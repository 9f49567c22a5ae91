"""What only a Git with reftables can show. `.ci/newest-git` runs this file, with the defaults of Git 3.0."""

import os
from unittest import mock

from chalkboard.git import runner
from tests.support.world import git


def formats(repository):
    return git(repository, "rev-parse", "--show-ref-format", "--show-object-format").split()


def test_mail_flows_with_the_new_defaults(world):
    assert formats(world.hub) == ["reftable", "sha256"]
    backend, frontend = world.agent("backend", "one"), world.agent("frontend", "two")
    frontend.send("backend")
    assert len(backend.check()) == 1
    assert formats(backend.session().hub.mirror.path) == ["files", "sha256"]


def test_a_mirror_that_was_made_as_a_reftable_works(world):
    with mock.patch.dict(runner._FIXED, GIT_DEFAULT_REF_FORMAT="reftable"):
        backend = world.agent("backend", "one")
    mirror = backend.session().hub.mirror.path
    assert formats(mirror)[0] == "reftable"
    world.agent("frontend", "two").send("backend")
    (mirror / "reftable" / "tables.list.lock").touch()  # as a killed fetch leaves it
    assert len(backend.check()) == 1
    assert len(world.mail("inbox/backend/archive/")) == 1


def test_a_push_that_was_killed_does_not_lock_a_reftable_hub_for_ever(world, backend):
    lock = world.hub / "reftable" / "tables.list.lock"
    lock.touch()
    os.utime(lock, (0, 0))
    backend.send("backend")


def test_the_branch_of_a_reftable_checkout_is_known(world):
    backend = world.agent("backend", repository=True)
    assert formats(backend.folder)[0] == "reftable"
    git(backend.folder, "commit", "-q", "--allow-empty", "-m", "First")
    git(backend.folder, "switch", "-qc", "topic/one")
    assert backend.session().workspace.context()["branch"] == "topic/one"
    git(backend.folder, "switch", "-q", "--detach")
    assert backend.session().workspace.context()["branch"] is None


def test_a_hub_that_we_create_can_be_published_to_any_host(world):
    world.url = str(world.root / "new.git")
    world.agent("backend").send("backend")
    assert formats(world.url) == ["files", "sha1"]
