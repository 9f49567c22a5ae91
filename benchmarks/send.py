"""One send, against one send by plain Git."""

import os
import subprocess
import sys

from benchmarks.harness import AIM, Baseline, Bench, medians, seconds
from chalkboard.base import ids
from tests.support.world import Agent, World

# Started from a small process of its own, since a child's peak memory is never reported below its parent's.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 976.5625))"""


def peak_megabytes(agent: Agent, *arguments: str) -> float:
    """The largest resident size among the command and its children."""
    command = [sys.executable, "-S", "-c", _PEAK, *AIM, *arguments]
    return float(subprocess.check_output(command, cwd=agent.folder, env=os.environ | agent.env))


def send(agent: Agent, recipient: str = "backend") -> None:
    result = agent.run("mail", "send", recipient, f"Task {ids.new_id()}", f"See {ids.new_id()}.", program=AIM)
    assert result.out.startswith("sent"), result


def _pair(world: World) -> tuple[Agent, Baseline]:
    world.agent("backend", "other")
    return world.agent("frontend"), Baseline(world)


def run(bench: Bench) -> None:
    rounds = 3 if bench.quick else 31
    with bench.world() as world, bench.world() as its_own:
        agent, baseline = _pair(world)[0], _pair(its_own)[1]
        bench.ratio("A send on a local hub", *medians(lambda: send(agent), baseline.send, rounds=rounds), at_most=2.5)
        bench.figure("Its peak memory", peak_megabytes(agent, "mail", "send", "backend", "Hi"), "MB", at_most=40)
    with bench.world() as world:
        agent, baseline = _pair(world)
        both = medians(lambda: send(agent), baseline.send, rounds=rounds)
        bench.ratio("The same when each must first fetch the other's last send", *both)
    with bench.world() as world:
        server = world.serve()
        agent, baseline = _pair(world)
        server.connection_delay = 0.3
        ours, theirs, connections = [], [], 0
        for _ in range(3 if bench.quick else 9):
            agent.aim("mail", "flush")
            before = server.connections
            ours.append(seconds(lambda: send(agent)))
            connections = max(connections, server.connections - before)
            baseline.send()
            theirs.append(seconds(baseline.send))
        middle = len(ours) // 2
        work = "A send right after a sync, 300 ms a connection"
        bench.ratio(work, sorted(ours)[middle], sorted(theirs)[middle], at_most=0.8)
        bench.figure("Connections that it opens", connections, "", at_most=1)
