"""Sixteen agents drain a plan, over loopback HTTP where each push takes 0.4 s; and `status` on a large hub."""

import json
from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import AIM, Bench, medians, seconds
from benchmarks.swarm import PUSH_SECONDS, SENDERS
from chalkboard.actions.status import ShowHubStatus
from chalkboard.base import clock, ids
from chalkboard.format import documents, layout, task_file
from chalkboard.format.task_file import NewTask
from chalkboard.session import signing
from tests.support.world import Agent, World, git

_PROJECT = {"AIM_PROJECT": "shop"}


def _plan(keys: list[str]) -> str:
    return json.dumps({"tasks": [{"key": key, "title": f"Port {key}", "files": [f"src/{key}.py"]} for key in keys]})


def _work(agent: Agent) -> list[str]:
    """Claim and finish, as commands, until nothing is left."""
    done = []
    while (claim := agent.run("task", "claim", "--json", program=AIM, env=_PROJECT, status=None)).status != 1:
        if claim.status == 0:
            done.append(claim.json["key"])
            agent.run("task", "done", done[-1], "--note", "Ported.", program=AIM, env=_PROJECT)
    return done


def _drain(world: World, machines: int, tasks: int) -> tuple[float, int, int]:
    """Its time, the pushes that were tried, and those that landed."""
    server, keys = world.serve(), [f"t{number}" for number in range(tasks)]
    lead = world.agent("lead", "lead")
    agents = [world.agent(f"worker{number}", f"machine{number % machines}") for number in range(SENDERS)]
    lead.aim("task", "plan", "-", stdin=_plan(keys))
    git(world.hub, "config", "core.logAllRefUpdates", "true")
    server.pushes, server.push_delay = 0, PUSH_SECONDS
    finished: list[str] = []
    with ThreadPoolExecutor(SENDERS) as pool:
        wall = seconds(lambda: finished.extend(key for done in pool.map(_work, agents) for key in done))
    for agent in agents:
        agent.aim("mail", "flush")
    assert sorted(finished) == sorted(keys), "each task must be done once"
    assert {task["state"] for task in lead.json("task", "list")["tasks"]} == {"done"}
    return wall, server.pushes, len(git(world.hub, "reflog", "main").splitlines())


def _finished_tasks(world: World, lead: Agent, worker: Agent, number: int) -> None:
    """Signed tasks with their claims and finishes, a commit for each step."""
    asker, doer, stream = lead.session(), worker.session(), ["reset refs/heads/main\nfrom refs/heads/main^0\n"]
    lead_key, worker_key, date = signing.key_for(asker), signing.key_for(doer), clock.stamp()
    for key in (f"old{each}" for each in range(number)):
        text = task_file.text(NewTask(key, f"Port {key}"), {"requester": lead.team, "date": date})
        files = [(lead.team, layout.task_path(key), signing.signed(text, lead_key))]
        for step in ("claimed", "done"):
            event = {
                "id": ids.new_id(),
                "kind": "task",
                "actor": worker.team,
                "target": key,
                "date": date,
                "step": step,
            }
            path = f"events/{event['id'][:2]}/{event['id']}.yaml"
            files.append((worker.team, path, signing.signed(documents.dump(event), worker_key)))
        for actor, path, text in files:
            stream.append(f"commit refs/heads/main\ncommitter {actor} <a@b.invalid> 1 +0000\ndata 5\nTask\n")
            stream.append(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    git(world.hub, "fast-import", "--quiet", input="".join(stream).encode())


def _status(bench: Bench, world: World) -> None:
    total = 1000 if bench.quick else 10_000
    lead, workers = world.agent("lead"), [world.agent(f"worker{number}") for number in range(SENDERS)]
    _finished_tasks(world, lead, workers[0], total - 200)
    lead.aim("task", "plan", "-", stdin=_plan([f"t{number}" for number in range(200)]))
    for worker in workers:
        worker.send("lead", "Which way?", "--thread", worker.json("task", "claim", env=_PROJECT)["key"])
    session = lead.session()
    counts = ShowHubStatus().perform(session).value.counts
    assert (counts["done"], counts["blocked"]) == (total - 200, SENDERS)
    (taken,) = medians(lambda: ShowHubStatus().perform(session))
    bench.figure(f"`status` on {total:,} tasks, 200 of them open, in process", 1000 * taken, "ms", at_most=50)


def run(bench: Bench) -> None:
    tasks = 32 if bench.quick else 64
    with bench.world() as world:
        wall, tried, _ = _drain(world, 1, tasks)
    work = f"{SENDERS} agents on one machine drain {tasks} tasks, each once"
    bench.figure(work, tried / tasks, "pushes a task", at_most=0.5, detail=f"{wall:.0f} s")
    with bench.world() as world:
        wall, tried, landed = _drain(world, SENDERS, tasks)
    work = f"The same on {SENDERS} machines"
    bench.figure(work, tried / landed, "tries for each push that lands", at_most=3, detail=f"{wall:.0f} s")
    with bench.world() as world:
        _status(bench, world)
