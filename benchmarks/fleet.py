"""From nothing to five agents, against plain `git worktree add`. With uv on the PATH, the install is timed too."""

import os
import shutil
from itertools import count
from pathlib import Path

from benchmarks.harness import AIM, Bench, medians, seconds
from tests.support.installers import install
from tests.support.world import Agent, git

WORKERS = ["w1", "w2", "w3", "w4"]


def run(bench: Bench) -> None:
    users_own, rounds, serial = dict(os.environ), 1 if bench.quick else 5, count()
    with bench.world() as world:
        project, aim = world.root / "project", list[str | Path](AIM)
        git(world.root, "init", "-q", project)
        for number in range(1000):
            (project / f"module{number}.py").write_text(f"NUMBER = {number}\n")
        git(project, "add", "-A")
        git(project, "commit", "-qm", "Start")
        clones = [world.root / f"clone{number}" for number in range(2 * rounds + 3)]
        for clone in clones:
            git(world.root, "clone", "-q", project, clone)

        def fleet() -> None:
            lead = Agent(world, "lead", f"machine{next(serial)}", clones.pop())
            lead.run("init", "--team", "lead", program=aim)
            lead.run("fleet", "add", *WORKERS, "--host", "claude", program=aim)

        def plain() -> None:
            clone = clones.pop()
            for name in WORKERS:
                git(clone, "worktree", "add", "-q", "-b", name, f"{clone}-{name}")

        ours, baseline = medians(fleet, plain, rounds=rounds)
        bench.ratio("`init` and `fleet add` of four, against four `git worktree add`, at 1,000 files", ours, baseline)
        if shutil.which("uv"):

            def from_nothing() -> None:
                aim[:] = [install("uv", world.root / "installed", users_own | {"UV_NO_CACHE": "1"})]
                fleet()

            bench.ratio("The same after `uv tool install`, with no cache", seconds(from_nothing), baseline)
