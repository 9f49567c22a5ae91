"""What agents pay to read: the characters that commands print, in the demo and against the first release."""

import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Bench
from tests.support.release import RELEASES, Release, today, unpack
from tests.support.world import Agent, World

AT_MOST = 2 / 3
# Paths are counted as if they were in the demo's folder, so that the figures do not depend on this machine.
_FOLDER = "/tmp/aim-demo-12345678"


def _length(printed: str, folder: Path) -> int:
    return len(printed.replace(str(folder), _FOLDER))


def exchange(root: Path, client: Callable[[Agent], Agent]) -> tuple[Counter[str], Counter[str]]:
    """Characters by command: of the exchange that the release's demo plays, and then of other everyday commands."""
    played, others = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as folder, World(Path(folder)) as world:
        backend, frontend = (client(world.agent(team, init=False)) for team in ("backend", "frontend"))
        for agent in (backend, frontend):
            agent.aim("init", "--team", agent.team, "--hub", world.url)

        def mail(counts: Counter[str], agent: Agent, *words: str) -> str:
            done = agent.aim("mail", *words)
            counts[words[0]] += _length(done.out + done.err, world.root)
            return done.out

        asked = mail(played, backend, "send", "frontend", "Orders API v2", "Please move to /v2/orders by Friday.")
        asked = asked.split()[1]
        mail(played, frontend, "check")
        mail(played, frontend, "reply", asked, "Done on branch orders-v2; the tests pass.")
        mail(played, backend, "check")
        mail(played, backend, "status", asked)
        news = mail(played, backend, "send", "frontend", "v1 goes away on Monday", "--no-ack").split()[1]

        for subject in ("Review the cart", "Rebase on main", "Is the flag still needed?"):
            mail(others, backend, "send", "frontend", subject, "It blocks the release. The details are in NOTES.md.")
        for words in (["list"], ["read", news], ["check"], ["check"], ["thread", asked], ["search", "Friday"]):
            mail(others, frontend, *words)
    return played, others


def run(bench: Bench) -> None:
    with Release(unpack(RELEASES[0], bench.root)) as release:
        (played, others), (played_before, others_before) = (exchange(bench.root, each) for each in (today, release))

    def compare(work: str, now: int, before: int, at_most: float | None = None) -> None:
        detail = f"{now:,} characters against {before:,}"
        bench.figure(f"{work}, against release 8ac8fef", now / before, "×", at_most=at_most, detail=detail)

    compare("Text of the six mail commands in its demo", played.total(), played_before.total(), AT_MOST)
    compare("Text of nine more, from `list` to `search`", others.total(), others_before.total(), AT_MOST)

    with bench.world() as world:
        folder = world.root / "demo"
        steps = world.agent("visitor", init=False).run("demo", folder, "--json").json["steps"]
    read = [_length(step["output"], folder) for step in steps if step["command"].startswith("aim ")]
    bench.figure("What the demo's four agents read", sum(read), "characters", detail=f"{len(read)} calls")
