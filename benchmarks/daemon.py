"""How soon a daemon shows new mail, and whether it stays the same size."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import psutil

from benchmarks.harness import AIM, Bench, medians
from chalkboard.actions.mail.check import CheckMail
from chalkboard.base import ids
from chalkboard.mail import sending
from chalkboard.mail.draft import Draft
from tests.support import nats
from tests.support.world import Agent, World, wait_until

# The real command, which also prints a line after each sync.
_COUNTING = """
from aim_cli import main
from chalkboard.delivery.hub import Hub

sync = Hub.sync
def counted(*arguments, **options):
    try:
        return sync(*arguments, **options)
    finally:
        print(flush=True)
Hub.sync = counted
main()
"""


def with_doorbell(bench: Bench, *parts: Callable[[World], object]) -> None:
    """Run each part in a world of its own, with an HTTP hub and a doorbell."""
    if not nats.PROGRAM:
        bench.missed.append("The doorbell's figures need nats-server")
        return
    for part in parts:
        with bench.world() as world, nats.NatsServer(world.root) as bell:
            world.serve()
            os.environ["AIM_DOORBELL"] = bell.url
            part(world)


def start_daemon(agent: Agent) -> None:
    """One that polls so seldom that it learns of mail only from the doorbell or from a hub on this machine."""
    agent.daemon("--interval", "10", program=AIM)
    wait_until(lambda: agent.daemon_status().get("doorbell") in ("off", "connected"))


def _latency(bench: Bench, world: World, work: str) -> None:
    reader, sender = world.agent("backend"), world.agent("frontend", "other")
    start_daemon(reader)
    delays, wholes = [], []
    for _ in range(5 if bench.quick else 31):
        time.sleep(0.3)
        subject, began = f"Task {ids.new_id()}", time.perf_counter()
        sender.run("mail", "send", "backend", subject, program=AIM)
        ended = time.perf_counter()
        while subject not in reader.unread_file.read_text(encoding="utf-8"):
            assert time.perf_counter() - ended < 60, "the mail never showed"
            time.sleep(0.002)
        delays.append(time.perf_counter() - ended)
        wholes.append(time.perf_counter() - began)
    detail = f"worst {max(delays):.2f} s; {statistics.median(wholes):.2f} s from the start of the send"
    bench.figure(f"End of send to UNREAD_MAIL.md, {work}", statistics.median(delays), "s", at_most=0.5, detail=detail)


def _ringing(bench: Bench, world: World) -> None:
    sender = world.agent("docs", "third")

    def send(**environment: str) -> None:
        sender.run("mail", "send", "human", f"Task {ids.new_id()}", program=AIM, env=environment)

    ringing, silent = medians(send, lambda: send(AIM_DOORBELL="off"), rounds=3 if bench.quick else 11)
    bench.ratio("A send that rings the doorbell, against one that does not", ringing, silent)


def _footprint(bench: Bench, world: World) -> None:
    """Every cycle is a real fetch. Every 20th brings mail, and every 200th has it read."""
    reader, sender = world.agent("backend"), world.agent("frontend", "other")
    arguments = ("mail", "daemon", "--interval", "0.001s", "--notify", "exit 0")
    daemon = reader.start(*arguments, program=[sys.executable, "-c", _COUNTING], stderr=subprocess.DEVNULL)
    process, session, cycles = psutil.Process(daemon.pid), reader.session(), 200 if bench.quick else 2000
    descriptors = process.num_handles if sys.platform == "win32" else process.num_fds
    samples = []
    for cycle in range(cycles):
        assert daemon.stdout.readline(), "the daemon ended"
        if cycle % 20 == 0:
            with sender.active():
                sending.send(sender.session(), Draft("backend", f"Task {ids.new_id()}", "A short message."))
        if cycle % 200 == 199 and (mark := CheckMail().perform(session).mark):
            mark.perform(session)
        samples.append((process.memory_info().rss / 1e6, descriptors(), len(process.children())))
    tenth = cycles // 10
    early, late = (list(zip(*part, strict=True)) for part in (samples[tenth : 2 * tenth], samples[-tenth:]))
    work = f"Daemon over {cycles:,} cycles, with the doorbell"
    bench.figure(f"{work}: peak memory", max(sample[0] for sample in samples), "MB", at_most=50)
    bench.figure(f"{work}: growth in memory", max(late[0]) - max(early[0]), "MB", at_most=2)
    # What a fetch holds for a moment is no leak, so compare the quietest samples.
    bench.figure(f"{work}: growth in descriptors", min(late[1]) - min(early[1]), "", at_most=0)
    bench.figure(f"{work}: growth in children", min(late[2]) - min(early[2]), "", at_most=0)


def run(bench: Bench) -> None:
    with bench.world() as world:
        _latency(bench, world, "local hub")

    def latency_and_ringing(world: World) -> None:
        _latency(bench, world, "HTTP hub with the doorbell, 10-minute interval")
        _ringing(bench, world)

    with_doorbell(bench, latency_and_ringing, lambda world: _footprint(bench, world))
