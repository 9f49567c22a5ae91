"""Everyday commands against the same commands of the last release, each on a hub of its own."""

import json
import shutil
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import Baseline, Bench, bests
from benchmarks.old_world import TEAMS
from chalkboard.base import ids
from tests.support.release import RELEASES, Release, unpack
from tests.support.world import World, git

_PROGRAM = [sys.executable, "-P", "-c", "from aim_cli import main; main()"]
_NOISE = 1.03  # two runs of one version differ by this much


def _work(world: World, source: Path) -> dict[str, Callable[[], object]]:
    """Both versions start the same way, from a path."""
    variables = Release(source).env | {"AIM_PROJECT": "shop"}
    sender, reader = (world.agent(team, team, init=False, repository=True) for team in TEAMS[:2])
    newcomer, plain = world.agent(TEAMS[2], "newcomer", init=False), Baseline(world)

    def aim(agent, *words, stdin=b""):
        return agent.run(*words, stdin=stdin, program=_PROGRAM, env=variables)

    def send():
        assert aim(sender, "mail", "send", reader.team, ids.new_id(), ids.new_id()).out.startswith("sent")

    def send_and_check():
        send()
        assert sender.team in aim(reader, "mail", "check").out

    def hook(name):
        event = {"hook_event_name": name, "session_id": "one", "cwd": str(reader.folder)}
        return aim(reader, "hook", "claude", stdin=json.dumps(event).encode())

    def join():
        shutil.rmtree(newcomer.state, ignore_errors=True)
        aim(newcomer, "mail", "check")

    for agent in (sender, reader):
        aim(agent, "init", "--team", agent.team, "--hub", world.url)
    aim(sender, "reserve", "docs")
    (reader.folder / "app.py").touch()
    git(reader.folder, "add", "app.py")
    return {
        "`--version`": lambda: aim(sender, "--version"),
        "`--help`": lambda: aim(sender, "--help"),
        "A send, and its check on another machine": send_and_check,
        "A check that finds nothing": lambda: aim(reader, "mail", "check"),
        "`mail list`": lambda: aim(reader, "mail", "list"),
        "`mail search`": lambda: aim(reader, "mail", "search", "schema"),
        "`who`": lambda: aim(reader, "who"),
        "`resume`": lambda: aim(reader, "resume"),
        "A hook's full look": lambda: hook("SessionStart"),
        "A hook with nothing to say": lambda: hook("PostToolUse"),
        "`guard check`": lambda: aim(reader, "guard", "check"),
        "The guard's Git hook": lambda: aim(reader, "guard", "hook", "pre-commit", "--program", "aim"),
        "`reserve`": lambda: aim(sender, "reserve", f"src/{ids.new_id()}.py"),
        "A send": send,
        "A send by plain Git, then one of ours": lambda: (plain.send(TEAMS[3]), send()),
        "A sweep": lambda: aim(sender, "postmaster", "sweep"),
        "Joining": join,
    }


def run(bench: Bench) -> None:
    sources = Path(__file__).parents[1], unpack(RELEASES[-1], bench.root)
    with ExitStack() as stack:
        today, released = (_work(stack.enter_context(bench.world(1_000)), source) for source in sources)
        for work in today:
            rounds = 3 if bench.quick else 9 if work == "Joining" else 21
            times = bests(today[work], released[work], rounds=rounds)
            bench.ratio(f"{work}, against the last release", *times, at_most=_NOISE)
