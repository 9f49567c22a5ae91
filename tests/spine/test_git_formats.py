"""Hubs with either hash algorithm, and hubs that are named from a worktree."""

import json
import shutil

import pytest

from tests.support.world import git


def empty_hub(world, algorithm):
    shutil.rmtree(world.hub)
    git(world.root, "init", "-q", "--bare", "-b", "main", f"--object-format={algorithm}", world.hub)


@pytest.mark.parametrize("served", [False, True])
@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_an_empty_hub_of_either_algorithm_can_be_joined(world, algorithm, served):
    empty_hub(world, algorithm)
    if served:
        world.serve()
    backend = world.agent("backend", "one")
    assert "chalkboard.yaml" in world.files()
    backend.send("backend")
    assert len(backend.check()) == 1


def test_a_machine_that_saw_a_sha256_hub_empty_follows_it_once_it_has_commits(world):
    empty_hub(world, "sha256")
    backend = world.agent("backend", "one", init=False)
    backend.session().hub.sync()
    world.agent("frontend", "two").send("backend", "Hello", "--create")
    assert len(backend.check()) == 1


def test_a_relative_hub_is_the_same_hub_in_a_worktree_at_another_depth(world, backend):
    frontend = world.agent("frontend", repository=True)

    def name_hub(folder, spelling):
        settings = {"swarm_settings": {"team_id": "frontend", "hub_repo": spelling}}
        (folder / "core" / "CONFIG.json").write_text(json.dumps(settings))

    name_hub(frontend.folder, "../../hub.git")
    git(frontend.folder, "add", "-f", "core")
    git(frontend.folder, "commit", "-qm", "Config")
    git(frontend.folder, "worktree", "add", "-q", "trees/one")
    worktree = frontend.folder / "trees" / "one"
    frontend.send("backend", "Shared spelling", cwd=worktree)
    name_hub(worktree, "../../../../hub.git")
    frontend.send("backend", "Its own spelling", cwd=worktree)
    assert len(backend.check()) == 2
