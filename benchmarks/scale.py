"""Joining an old hub, and working on one."""

import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count

from benchmarks.harness import AIM, Bench, medians, seconds
from benchmarks.old_world import TEAMS, OldWorld
from benchmarks.send import send

# Linux only. getrusage would not do for our own peak: it is never below that of the parent.
_WITH_PEAK = """import atexit, re, sys
from aim_cli import main
own = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
atexit.register(lambda: print(own() / 976.5625, file=sys.stderr))
main()"""
_newcomers = count()


def _exchange(world: OldWorld) -> Callable[[], None]:
    """A send, then a check on another machine."""
    sender, reader = world.agent(TEAMS[0], "sender"), world.agent(TEAMS[1], "reader")

    def exchange() -> None:
        send(sender, TEAMS[1])
        assert len(json.loads(reader.run("mail", "check", "--json", program=AIM).out)["messages"]) == 1

    return exchange


def _joining(world: OldWorld, peaks: list[float], *, invited: bool = True) -> Callable[[], None]:
    """A new team's `init` and first check, on a new machine each time."""
    waiting = [world.agent(name := f"new{next(_newcomers)}", name, init=False) for _ in range(6)]

    def join() -> None:
        agent, invitation = waiting.pop(), ("--invitation", world.invitation) * invited
        for command in (("init", "--team", agent.team, "--hub", world.url, *invitation), ("mail", "check")):
            said = agent.run(*command, program=[sys.executable, "-c", _WITH_PEAK]).err
            assert "checkpoint" not in said, said
            peaks.append(float(said.split()[-1]))

    return join


def _join_each(bench: Bench) -> None:
    sizes, peaks = (200, bench.large // 10, bench.large), list[float]()
    with ExitStack() as stack:
        worlds = [stack.enter_context(bench.world(size)) for size in sizes]
        for world in worlds:
            world.serve().connection_delay = 0.3
        young, *older = medians(*(_joining(world, peaks) for world in worlds), rounds=1 if bench.quick else 5)
        for size, taken, most in zip(sizes[1:], older, (2, 3), strict=True):
            work = f"An invited machine's join and first check on the link, at {size:,} messages against 200"
            bench.ratio(work, taken, young, at_most=most)
        bench.figure("Peak memory of our process", max(peaks), "MB", at_most=100)
        taken = seconds(_joining(worlds[1], [], invited=False))
        bench.ratio(f"The same at {sizes[1]:,} with no invitation, which reads the whole history", taken, young)


def run(bench: Bench) -> None:
    _join_each(bench)
    with bench.world(1000) as small, bench.world(bench.large) as large:
        times = medians(_exchange(large), _exchange(small), rounds=3 if bench.quick else 15)
        bench.ratio(f"Send and check at {bench.large:,} messages, against 1,000", *times, at_most=1.2)
