"""A release, taken from the project's own history and run beside today's code."""

import compileall
import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from functools import cached_property
from pathlib import Path

import pytest

from tests.support.world import Agent, Result

# Add each release's commit here. None is ever taken out.
RELEASES = ["8ac8fef2cfc3705e144831ba605291f3eebb2d6b"]

_PROJECT = Path(__file__).parents[2]
_SCRIPTS = _PROJECT / "tests" / "release"


def unpack(commit, cache):
    """The release's source and bytecode. It appears by one rename, so workers can share `cache` without a lock."""
    folder, git = cache / commit, ["git", "-C", str(_PROJECT)]
    if folder.exists():
        return folder
    if subprocess.run([*git, "cat-file", "-e", f"{commit}^{{commit}}"], capture_output=True).returncode:
        pytest.skip(f"the Git history lacks release {commit[:7]}; in a shallow clone, run `git fetch --unshallow`")
    archive = subprocess.check_output([*git, "archive", "--format=zip", "-0", commit, ":!tests", ":!benchmarks"])
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        staged = Path(scratch) / "release"
        zipfile.ZipFile(io.BytesIO(archive)).extractall(staged)
        compileall.compile_dir(staged, quiet=2)
        try:
            staged.rename(folder)
        except OSError:
            if not folder.exists():
                raise
    return folder


class Release:
    """Its commands share one long-lived process, because starting Python costs more than most of them."""

    def __init__(self, folder):
        self.folder = folder
        roots = [folder, folder / "cli", folder / "daemon", folder / "postmaster"]
        self.env = {"PYTHONPATH": os.pathsep.join(map(str, roots))}

    def __enter__(self):
        command = [sys.executable, "-P", _SCRIPTS / "driver.py", self.folder]
        self._driver = subprocess.Popen(
            command, env=os.environ | self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )
        return self

    def __exit__(self, *error):
        with self._driver:
            self._driver.kill()

    def ask(self, **request):
        print(json.dumps(request), file=self._driver.stdin, flush=True)
        answer = self._driver.stdout.readline()
        assert answer, "the release's process ended; see its stderr"
        return json.loads(answer)

    @cached_property
    def commands(self):
        return self.ask(describe="commands")

    @cached_property
    def api(self):
        return self.ask(describe="api")

    def __call__(self, agent):
        """The same workspace, state folder and keys, under this release."""
        return _Released(self, agent)


class _Released(Agent):
    def __init__(self, release, agent):
        vars(self).update(vars(agent), release=release, env=agent.env | release.env)

    def aim(self, *arguments, status=0, stdin="", cwd=None, env=None):
        words, environment = list(map(str, arguments)), os.environ | self.env | (env or {})
        result = Result(*self.release.ask(words=words, stdin=stdin, cwd=str(cwd or self.folder), env=environment))
        assert status is None or result.status == status, result
        return result

    def json(self, *arguments, **options):
        """Today's schemas do not bind a release."""
        return self.aim(*arguments, "--json", **options).json


def today(agent):
    """Stands where a `Release` would."""
    return agent


def join(world, client, team, machine="default", *, repository=False):
    """A workspace that `client` has initialised. Gives today's agent for it."""
    agent = world.agent(team, machine, init=False, repository=repository)
    config = agent.folder / "core" / "CONFIG.json"
    # One project for all, so that leases meet.
    config.write_text(json.dumps({"swarm_settings": {"project": "shop"}}))
    client(agent).aim("init", "--team", team, "--hub", world.url)
    return agent
