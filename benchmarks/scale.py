"""A large hub."""

import json
import sys
from collections.abc import Callable

from benchmarks.harness import AIM, TEAMS, Bench, medians, seconds
from benchmarks.send import send
from tests.support.world import World, git

# Linux only. getrusage would not do for our own peak: it is never below that of the parent.
_WITH_PEAKS = """import atexit, re, resource, sys
from aim_cli import main
own = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
children = lambda: resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
atexit.register(lambda: print(own() / 976.5625, children() / 976.5625, file=sys.stderr))
main()"""


def _exchange(world: World) -> Callable[[], None]:
    """A send, then a check on another machine."""
    sender, reader = world.agent(TEAMS[0], "sender"), world.agent(TEAMS[1], "reader")

    def exchange() -> None:
        send(sender, TEAMS[1])
        assert len(json.loads(reader.run("mail", "check", "--json", program=AIM).out)["messages"]) == 1

    return exchange


def _joining(bench: Bench, world: World) -> None:
    url = world.hub.as_uri()
    clone = seconds(lambda: git(world.root, "clone", "-q", "--bare", url, "bare-clone"))
    newcomer = world.agent(TEAMS[2], "newcomer", init=False)
    runs = []
    ours = seconds(lambda: runs.append(newcomer.run("mail", "check", program=[sys.executable, "-c", _WITH_PEAKS])))
    own, children = map(float, runs[0].err.split()[-2:])
    bench.ratio(f"Joining a hub of {bench.large:,}, to the first check", ours, clone, at_most=1.5)
    bench.figure("Peak memory of our process", own, "MB", at_most=150)
    bench.figure("Peak memory of the largest Git process, the hub's side included", children, "MB")


def run(bench: Bench) -> None:
    rounds = 3 if bench.quick else 15
    with bench.world(1000) as small, bench.world(bench.large) as large:
        _joining(bench, large)
        exchanges = _exchange(large), _exchange(small)
        work = f"Send and check on {bench.large:,} archived messages, against 1,000"
        bench.ratio(work, *medians(*exchanges, rounds=rounds), at_most=2)
        large.agent("human", "sender", init=False).aim("postmaster", "prune", "--older-than", "7d")
        bench.ratio("The same after pruning", *medians(*exchanges, rounds=rounds), at_most=1.2)
