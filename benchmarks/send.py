"""One send, against one send by plain Git."""

import os
import subprocess
import sys
from collections.abc import Callable
from statistics import median

from benchmarks.harness import AIM, Baseline, Bench, medians, seconds
from chalkboard.base import ids
from tests.support.http_git import GitServer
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


def cold_send(agent: Agent) -> None:
    agent.cool()
    send(agent)


def pair(world: World) -> tuple[Agent, Baseline]:
    """A sender and a plain clone, on a hub where `backend` has an inbox."""
    world.agent("backend", "other")
    return world.agent("frontend"), Baseline(world)


def on_link(
    server: GitServer, rounds: int, *sides: tuple[Callable[[], object], Callable[[], object]]
) -> list[tuple[float, int]]:
    """For each side, a preparation and an action: the action's median time at 300 ms a connection, and how many."""

    def once(prepare: Callable[[], object], action: Callable[[], object]) -> tuple[float, int]:
        server.connection_delay = 0
        prepare()
        server.connection_delay, before = 0.3, server.connections
        return seconds(action), server.connections - before

    taken = zip(*[[once(*side) for side in sides] for _ in range(rounds)], strict=True)
    return [(median(spent for spent, _ in side), max(opened for _, opened in side)) for side in taken]


def _local(bench: Bench) -> None:
    rounds = 3 if bench.quick else 31
    with bench.world() as world, bench.world() as its_own:
        agent, baseline = pair(world)[0], pair(its_own)[1]
        both = medians(lambda: cold_send(agent), baseline.send, rounds=rounds)
        bench.ratio("A cold send on a local hub", *both, at_most=2.5)
        bench.figure("Its peak memory", peak_megabytes(agent, "mail", "send", "backend", "Hi"), "MB", at_most=40)
    with bench.world() as world:
        agent, baseline = pair(world)
        both = medians(lambda: cold_send(agent), baseline.send, rounds=rounds)
        bench.ratio("The same when each must first fetch the other's last send", *both)


def _remote(bench: Bench) -> None:
    rounds = 3 if bench.quick else 9
    with bench.world() as world:
        server = world.serve()
        agent, baseline = pair(world)

        def sync() -> None:
            agent.aim("mail", "flush")

        def nothing() -> None:
            pass

        level = baseline.send, baseline.send  # the first brings its clone level with the hub
        (ours, opened), (theirs, _) = on_link(server, rounds, (sync, lambda: send(agent)), level)
        bench.ratio("A send right after a sync, 300 ms a connection", ours, theirs, at_most=0.8)
        bench.figure("Connections that it opens", opened, "", at_most=1)
        (ours, _), (theirs, _) = on_link(server, rounds, (sync, lambda: cold_send(agent)), level)
        bench.ratio("A cold send on that link, the hub unchanged", ours, theirs, at_most=0.8)
        (theirs, _), (ours, _) = on_link(server, rounds, (nothing, baseline.send), (nothing, lambda: cold_send(agent)))
        bench.ratio("A cold send on that link, the hub moved", ours, theirs, at_most=1.2)


def run(bench: Bench) -> None:
    _local(bench)
    _remote(bench)
