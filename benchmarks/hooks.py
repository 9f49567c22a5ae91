"""What a host's hook costs an agent that has two hubs, against starting Python."""

import itertools
import json
import subprocess
import sys

from benchmarks.harness import AIM, Bench, medians, seconds
from tests.support.world import git


def run(bench: Bench) -> None:
    with bench.world(1_000 if bench.quick else 10_000) as world:
        agent = world.agent("team00")
        git(world.root, "init", "-q", "--bare", "-b", "main", "oss.git")
        agent.aim("hub", "add", "oss", world.root / "oss.git")

        def hook(name: str, session: str = "one") -> bytes:
            event = json.dumps({"hook_event_name": name, "session_id": session, "cwd": str(agent.folder)})
            done = subprocess.run([*AIM, "hook", "claude"], input=event.encode(), capture_output=True, check=True)
            assert not done.stderr, done.stderr
            return done.stdout

        def python() -> None:
            subprocess.run([sys.executable, "-c", "pass"], input=b"", capture_output=True, check=True)

        assert b"resume" in hook("SessionStart")
        quiet, bare = medians(lambda: hook("PostToolUse"), python, rounds=41)
        bench.ratio("A hook with nothing to say, against `python -c pass`", quiet, bare, at_most=3)
        quiet, bare = medians(lambda: hook("PreToolUse"), python, rounds=41)
        bench.ratio("The same before a tool", quiet, bare, at_most=3)
        turn = itertools.cycle(["UserPromptSubmit", "Stop"])
        hook("UserPromptSubmit")
        quiet, bare = medians(lambda: hook(next(turn)), python, rounds=41)
        bench.ratio("The same when it notes a change between working and idle", quiet, bare, at_most=3)
        full, bare = medians(lambda: hook("SessionStart", "two"), python)
        bench.ratio("A hook that takes a full look, against `python -c pass`", full, bare)
        abandoned = seconds(lambda: agent.start("hook", "claude", program=AIM, stdin=subprocess.PIPE).wait())
        bench.figure("A hook whose stdin is left open and empty", abandoned, "s", at_most=2)
