"""How soon a pause stops an edit."""

import json
import statistics
import time

from benchmarks.daemon import start_daemon, with_doorbell
from benchmarks.harness import AIM, Bench
from tests.support.world import Agent, World, wait_until


def _is_denied(agent: Agent) -> bool:
    event = {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(agent.folder), "tool_name": "Write"}
    return '"deny"' in agent.run("hook", "claude", program=AIM, stdin=json.dumps(event).encode()).out


def _latency(bench: Bench, lead: Agent, worker: Agent, where: str, at_most: float) -> None:
    delays = []
    for _ in range(2 if bench.quick else 15):
        wait_until(lambda: not _is_denied(worker))
        time.sleep(0.5)
        began = time.perf_counter()
        lead.run("pause", "--reason", "Benchmark", program=AIM)
        wait_until(lambda: _is_denied(worker))
        delays.append(time.perf_counter() - began)
        lead.run("pause", "--undo", program=AIM)
    work = f"From the start of `pause` to the end of a hook that denies an edit, {where}"
    bench.figure(work, statistics.median(delays), "s", at_most=at_most, detail=f"worst {max(delays):.2f} s")


def run(bench: Bench) -> None:
    with bench.world() as world:
        _latency(bench, world.agent("lead"), world.agent("backend"), "on one machine", 1)

    def across_machines(world: World) -> None:
        lead, worker = world.agent("lead"), world.agent("backend", "other")
        start_daemon(worker)
        _latency(bench, lead, worker, "across machines with the doorbell", 2)

    with_doorbell(bench, across_machines)
