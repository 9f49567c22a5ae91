"""Sixteen senders at once, over loopback HTTP where each push takes 0.4 s."""

import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from benchmarks.harness import Baseline, Bench, seconds
from benchmarks.send import send
from tests.support.world import Agent, World

SENDERS, PUSH_SECONDS = 16, 0.4
_LONG_LIVED = """import sys, uuid
from chalkboard import Draft, PostOffice
office = PostOffice()
print(flush=True)
for _ in sys.stdin:
    print(office.send(Draft("backend", uuid.uuid4().hex)).status, flush=True)"""


def _together(senders: Sequence[Callable[[], object]], each: int) -> tuple[float, float]:
    """The time until all have sent `each` messages, and the slowest single send."""
    worst: list[float] = []
    with ThreadPoolExecutor(len(senders)) as pool:
        wall = seconds(
            lambda: worst.extend(pool.map(lambda sender: max(seconds(sender) for _ in range(each)), senders))
        )
    return wall, max(worst)


@cache
def in_turn(bench: Bench, each: int) -> float:
    """The best simple way on one machine: the agents share one clone, and hold a lock while they send."""
    with bench.world() as world:
        world.agent("backend")
        server = world.serve()
        clone, lock = Baseline(world), threading.Lock()

        def send_one() -> None:
            with lock:
                clone.send()

        server.push_delay = PUSH_SECONDS
        wall, _ = _together([send_one] * SENDERS, each)
        assert len(world.mail()) == SENDERS * each
        return wall


def racing(bench: Bench, each: int) -> float:
    """Each machine has a clone, and retries until it wins."""
    with bench.world() as world:
        world.agent("backend")
        server = world.serve()
        clones = [Baseline(world, f"clone{number}") for number in range(SENDERS)]
        server.push_delay = PUSH_SECONDS
        wall, _ = _together([clone.send for clone in clones], each)
        assert len(world.mail()) == SENDERS * each
        return wall


def _long_lived(agent: Agent) -> Callable[[], None]:
    process = agent.start(program=[sys.executable, "-c", _LONG_LIVED], stdin=subprocess.PIPE, bufsize=0)
    process.stdout.readline()

    def send_one() -> None:
        process.stdin.write(b"\n")
        assert process.stdout.readline().strip() == b"sent"

    return send_one


def as_commands(agent: Agent) -> Callable[[], None]:
    return partial(send, agent)


def ours(
    world: World, machines: int, each: int, door: Callable[[Agent], Callable[[], None]]
) -> tuple[float, float, float]:
    """The time until the recipient, on its own machine, has listed it all; the slowest send; pushes a message."""
    server = world.serve()
    backend = world.agent("backend", "reader")
    agents = [world.agent(f"sender{number}", f"machine{number % machines}") for number in range(SENDERS)]
    senders = [door(agent) for agent in agents]
    for agent in agents:
        agent.cool()
    server.pushes, server.push_delay = 0, PUSH_SECONDS
    wall, worst = _together(senders, each)
    received: list[object] = []
    wall += seconds(lambda: received.extend(backend.unread()))
    assert len(received) == SENDERS * each
    return wall, worst, server.pushes / len(received)


def run(bench: Bench) -> None:
    each = 2 if bench.quick else 10
    baseline = in_turn(bench, each)
    for work, door, sooner, pushes in (
        ("as commands", as_commands, 3, 0.2),
        ("from long-lived processes", _long_lived, 6, 0.1),
    ):
        with bench.world() as world:
            wall, _, share = ours(world, 1, each, door)
        what = f"16 agents on one machine × {each} sends, {work}, against one clone used in turn"
        bench.ratio(what, wall, baseline, at_least=sooner)
        bench.figure("Its pushes a message", share, "", at_most=pushes)
