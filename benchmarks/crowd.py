"""A hundred machines of ten agents. Each machine sends once a minute, at its own moment, and a push takes 0.4 s."""

import random
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import AIM, Bench
from benchmarks.swarm import PUSH_SECONDS
from chalkboard import process
from chalkboard.base import ids
from chalkboard.roster import cards
from chalkboard.session import Session, discover
from tests.support.world import Agent, World, git

AGENTS, MINUTE = 10, 60


def populate(world: World, machines: int) -> list[list[Agent]]:
    """Each agent has a key and a card. They join through one state folder, which is then copied: it saves minutes."""
    owner = world.agent("owner", "seed")
    hub, shared = owner.session().hub, {"AIM_STATE_DIR": str(owner.state), "AIM_NO_BACKGROUND": "1"}
    crowd = [[world.agent(f"m{m}-a{a}", f"m{m}", init=False) for a in range(AGENTS)] for m in range(machines)]
    hub.environment.variables["AIM_NO_BACKGROUND"] = "1"

    def joining(agent: Agent):
        with agent.active(env=shared):
            return cards.draft_join(Session(discover(process.environment()), hub=hub))

    hub.submit([joining(agent) for agents in crowd for agent in agents])
    owner.aim("who")
    hub.index.compact()
    for repository in (world.hub, hub.mirror.path):
        git(repository, "repack", "-adq")
    for agents in crowd:
        shutil.copytree(owner.state, agents[0].state, ignore=shutil.ignore_patterns("signing", "*-wal", "*-shm"))
        agents[0].cool()
    return crowd


def play(crowd: list[list[Agent]], minutes: int, minute: float = MINUTE) -> dict[str, float]:
    """The time that each send took, by its id."""
    chance, start, taken = random.Random(1), time.monotonic(), {}

    def machine(offset: float, pairs: list[tuple[Agent, Agent]]) -> None:
        for number, (sender, recipient) in enumerate(pairs):
            time.sleep(max(0, (due := start + offset + number * minute) - time.monotonic()))
            sent = sender.run("mail", "send", recipient.team, ids.new_id(), ids.new_id(), "--json", program=AIM).json
            taken[sent["id"]] = time.monotonic() - due if sent["status"] == "sent" else float("inf")

    def pairs(number: int) -> list[tuple[Agent, Agent]]:
        others = crowd[:number] + crowd[number + 1 :]
        return [(chance.choice(crowd[number]), chance.choice(chance.choice(others))) for _ in range(minutes)]

    plans = [(chance.uniform(0, minute), pairs(number)) for number in range(len(crowd))]
    with ThreadPoolExecutor(len(crowd)) as pool:
        list(pool.map(machine, *zip(*plans, strict=True)))
    return taken


def run(bench: Bench) -> None:
    machines, minutes, minute = (10, 2, MINUTE / 10) if bench.quick else (100, 5, MINUTE)
    with bench.world() as world:
        server = world.serve()
        crowd = populate(world, machines)
        server.connections, server.pushes, server.push_delay = 0, 0, PUSH_SECONDS
        taken = play(crowd, minutes, minute)
        connections, pushes, server.push_delay = server.connections, server.pushes, 0
        world.agent("owner", "seed2", init=False).aim("mail", "flush")
        arrived = [path.removesuffix(".md").rpartition("_")[2] for path in world.mail()]
    amiss = sum(arrived.count(message_id) != 1 for message_id in taken)
    times = sorted(seconds / PUSH_SECONDS for seconds in taken.values())
    work = f"{machines} machines of {AGENTS} agents, each sending once a minute: of {len(taken)}, lost or doubled"
    bench.figure(work, amiss, "", at_most=0)
    detail = f"median {statistics.median(times):.1f}, worst {times[-1]:.1f}"
    bench.figure("95% of its sends", times[len(times) * 95 // 100], "push times", at_most=5, detail=detail)
    bench.figure("Its pushes a message", pushes / len(taken), "", detail=f"{connections / len(taken):.1f} connections")
