"""A sweep over 100 new messages on a large hub, against the same on a hub of 1,000."""

import os
import random
import statistics
import time

from benchmarks.harness import AIM, Bench, seconds
from benchmarks.old_world import TEAMS
from chalkboard.base import clock, ids
from chalkboard.format import layout, message
from chalkboard.session import signing
from tests.support.world import Agent, git
from tests.trust.tools import key_of


def _arrive(agent: Agent, batch: int, repeats: int) -> None:
    """100 messages, a commit each, of which `repeats` are one loop."""
    chance, stream = random.Random(batch), ["reset refs/heads/main\nfrom refs/heads/main^0\n"]
    keys = {team: key_of(agent, team) for team in TEAMS}
    for number in range(100):
        sender, recipient = (TEAMS[batch % 19], TEAMS[19]) if number < repeats else chance.sample(TEAMS, 2)
        subject, date, name = f"Task {batch}.{max(number, repeats - 1)}", clock.stamp(), ids.new_id()
        header = {"id": name, "from": sender, "to": [recipient], "subject": subject, "date": date}
        text = signing.signed(message.serialize(header, f"See {name}.\n" * 20), keys[sender])
        path = f"inbox/{recipient}/{layout.message_name(date, subject, name)}"
        stream.append(
            f"commit refs/heads/main\ncommitter {sender} <a@b.invalid> {int(time.time())} +0000\ndata 4\nMail\n"
        )
        stream.append(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    git(agent.world.hub, "fast-import", "--quiet", input="".join(stream).encode())


def _sweep(agent: Agent, batch: int, repeats: int) -> float:
    _arrive(agent, batch, repeats)
    reports = []
    taken = seconds(lambda: reports.append(agent.run("postmaster", "sweep", "--json", program=AIM).json))
    assert reports[0]["examined"] >= 100 and len(reports[0]["verdicts"]) == repeats, reports
    return taken


def run(bench: Bench) -> None:
    rounds = 2 if bench.quick else 7
    with bench.world(1000) as small, bench.world(bench.large) as large:
        os.environ["AIM_NO_BACKGROUND"] = "1"  # a repack left running by one hub's sweep would slow the other's
        agents = [world.agent(TEAMS[0], init=False) for world in (large, small)]
        for agent in agents:
            agent.run("postmaster", "sweep", program=AIM)
        work = f"A sweep over 100 new messages on a hub of {bench.large:,}, against 1,000"
        for repeats, name in ((0, work), (10, "The same when it holds a loop, and so pushes")):
            os.sync()
            times = [[_sweep(agent, repeats + batch, repeats) for agent in agents] for batch in range(rounds)]
            ours, baseline = map(statistics.median, zip(*times, strict=True))
            bench.ratio(name, ours, baseline, at_most=1.5)
