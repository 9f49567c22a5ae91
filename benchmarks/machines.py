"""The swarm again, with each sender on a machine of its own."""

from benchmarks.harness import Bench
from benchmarks.swarm import PUSH_SECONDS, SENDERS, as_commands, ours, racing


def run(bench: Bench) -> None:
    each = 2 if bench.quick else 4
    baseline = racing(bench, each)
    with bench.world() as world:
        wall, worst, share = ours(world, SENDERS, each, as_commands)
    bench.ratio(f"16 machines × {each} sends, until the recipient can read all", wall, baseline, at_least=3.5)
    bench.figure("Its worst send", worst / PUSH_SECONDS, "push times", at_most=10)
    bench.figure("Its pushes a message", share, "")
