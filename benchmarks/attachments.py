"""The largest message, against plain Git with the same files. CPU time counts every process, the hub's too."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import AIM, Baseline, Bench
from chalkboard.base import count, limits

# A child's peak starts at its parent's size, so a small process stands between.
_MEASURE = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # of the largest process


def cost(command: Sequence[str], folder: Path, variables: dict[str, str]) -> Cost:
    started = time.perf_counter()
    said = subprocess.check_output([sys.executable, "-Sc", _MEASURE, *command], cwd=folder, env=os.environ | variables)
    cpu, peak = map(float, said.split())
    return Cost(time.perf_counter() - started, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3))


def log_text(size: int) -> bytes:
    """With words that begin like tokens, which the scan for secrets must look at."""
    words = ("task-runner", "npm_config", "hf_hub", "ASIA", "GET", "retry", "timeout", "cache", "MSG.", "disk-full")
    lines = [f"INFO {' '.join(random.choices(words, k=6))} in {random.randrange(999)} ms\n" for _ in range(5000)]
    stamped = (f"{number:09} {line}" for number, line in enumerate(random.choices(lines, k=size // 40)))
    return "".join(stamped).encode()[:size]


def _compare(bench: Bench, number: int, kind: str, content: Callable[[int], bytes]) -> None:
    size = limits.ATTACHMENT_BYTES // (20 if bench.quick else 1)
    names = [f"{serial}.dat" for serial in range(number)]
    what = count(number, f"{kind} attachment")
    with bench.world() as world, bench.world() as plain_world:
        sender, bystander = world.agent("frontend", "one"), world.agent("docs", "two")
        world.agent("backend", "three")
        plain_world.agent("backend")
        pusher, fetcher = (Baseline(plain_world, name).folder for name in ("pusher", "fetcher"))
        for name in names:
            (pusher / name).write_bytes(content(size))
        options = [word for name in names for word in ("--attach", str(pusher / name))]
        send = cost([*AIM, "mail", "send", "backend", "Files", *options], sender.folder, sender.env)
        assert len(world.files("attachments/")) == len(names)
        push = cost(["sh", "-c", "git add -A && git commit -qm Files && git push -q"], pusher, {})
        check = cost([*AIM, "mail", "check"], bystander.folder, bystander.env)
        fetch = cost(["git", "fetch", "-q"], fetcher, {})
    for work, ours, plain in (
        (f"Sending {what} of 10 MiB, against add, commit and push", send, push),
        (f"A bystander's check after {what}, against a fetch", check, fetch),
    ):
        bench.ratio(work, ours.wall, plain.wall, at_most=2)
        bench.ratio(f"{work}: CPU", ours.cpu, plain.cpu, at_most=2)
    bench.figure(f"Sending {what}: the largest process", send.megabytes, "MB", at_most=300)


def run(bench: Bench) -> None:
    _compare(bench, limits.ATTACHMENTS, "random", random.randbytes)
    # Among twenty, plain Git searches for deltas for many minutes. With one it cannot, which is the harder match.
    _compare(bench, 1, "text", log_text)
