"""Commands where a daemon runs, against plain Git."""

import subprocess
import sys
import time
from collections.abc import Callable

import psutil

from benchmarks import swarm
from benchmarks.harness import AIM, Bench, medians
from benchmarks.send import cold_send, on_link, pair, send
from chalkboard.base import ids
from tests.support.world import Agent, World, git, wait_until


def _floor(world: World) -> Callable[[], None]:
    clone = pair(world)[1].folder

    def least() -> None:
        stream = "commit refs/heads/main\ncommitter a <a@b.invalid> 1 +0000\ndata 0\nfrom refs/heads/main^0\n"
        stream += f"M 100644 inline inbox/backend/{ids.new_id()}.md\ndata 12\n{ids.new_id()}\n"
        subprocess.run([sys.executable, "-c", "pass"], check=True)
        git(clone, "fast-import", "--quiet", input=stream.encode())
        git(clone, "push", "-q")

    return least


def _local(bench: Bench) -> None:
    with bench.world() as world, bench.world() as its_own, bench.world() as third:
        agent, baseline, floor = pair(world)[0], pair(its_own)[1], _floor(third)
        agent.daemon(program=AIM)
        ours, least, theirs = medians(lambda: send(agent), floor, baseline.send, rounds=3 if bench.quick else 31)
        bench.ratio("With a daemon: a send on a local hub", ours, theirs, at_most=1.2)
        bench.ratio("Its floor: `python -c pass`, `git fast-import` and a push", least, theirs)


def _remote(bench: Bench) -> None:
    with bench.world() as world, bench.world() as its_own:
        server, other = world.serve(), its_own.serve()
        agent, baseline, rounds = pair(world)[0], pair(its_own)[1], 3 if bench.quick else 9
        agent.daemon("--interval", "10", program=AIM)  # or making the last sync look old would have it fetch
        ((theirs, _),) = on_link(other, rounds, (bool, baseline.send))
        for when, action in (("right after a sync", send), ("a minute after the last", cold_send)):
            ((ours, _),) = on_link(server, rounds, (lambda: agent.aim("mail", "flush"), lambda at=action: at(agent)))
            bench.ratio(f"With a daemon: a send {when}, 300 ms a connection", ours, theirs, at_most=0.6)


def _swarm(bench: Bench) -> None:
    each = 2 if bench.quick else 10
    for work, daemons in (("with one daemon", 1), ("with a daemon each", swarm.SENDERS)):
        started: list[object] = []

        def door(agent: Agent, started: list[object] = started, daemons: int = daemons) -> Callable[[], None]:
            if len(started) < daemons:
                started.append(agent.daemon("--interval", "10", program=AIM))
            return swarm.as_commands(agent)

        with bench.world() as world:
            wall, _, share = swarm.ours(world, 1, each, door)
        what = f"16 agents on one machine × {each} sends, as commands, {work}, against one clone used in turn"
        bench.ratio(what, wall, swarm.in_turn(bench, each), at_least=8)
        bench.figure("Its pushes a message", share, "", at_most=0.2)


def _pushes(bench: Bench) -> None:
    with bench.world() as world:
        server = world.serve()
        sender, reader = world.agent("frontend"), world.agent("backend", "other")
        for agent in (sender, reader):
            agent.daemon(program=AIM)
        server.pushes = 0
        send(sender)
        (mail,) = reader.run("mail", "check", "--json", program=AIM).json["messages"]
        time.sleep(1 if bench.quick else 5)  # the agent thinks
        reader.run("mail", "ack", mail["id"], program=AIM)
        wait_until(lambda: world.log()[-1].startswith("Receipt"))
        bench.figure("Pushes for a message sent, read and acknowledged, with daemons", server.pushes, "", at_most=2)


def _memory(bench: Bench) -> None:
    with bench.world() as world:
        agent = pair(world)[0]
        daemon, commands = psutil.Process(agent.daemon(program=AIM).pid), 40 if bench.quick else 600
        samples = []
        for number in range(commands):
            send(agent) if number % 3 else agent.run("mail", "check", program=AIM)
            if number % (commands // 20) == 0:
                time.sleep(0.1)  # for Git to end
                sizes = [each.memory_full_info() for each in (daemon, *daemon.children(recursive=True))]
                samples.append(sum(getattr(size, "pss", size.rss) for size in sizes) / 1e6)
        work = f"A daemon and its workers over {commands} commands"
        bench.figure(f"{work}: memory at the end", samples[-1], "MB")
        bench.figure(f"{work}: growth in memory", min(samples[-5:]) - min(samples[5:10]), "MB", at_most=3)


def run(bench: Bench) -> None:
    _pushes(bench)
    if sys.platform != "win32":  # where commands do their own work
        for part in (_local, _remote, _swarm, _memory):
            part(bench)
