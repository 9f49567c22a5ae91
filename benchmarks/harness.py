"""What the benchmarks share: hubs of a given size, the plain-git baseline, timing and the report."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks import old_world
from chalkboard.base import ids
from tests.support.world import World, compile_source, git

AIM = [str(Path(sys.executable).with_name("aim"))]

# One send by the scripts that Chalkboard replaces, retrying until it lands. Arguments: recipient, file name.
BASELINE = """
git pull -q --rebase
mkdir -p "inbox/$1" && echo "A short message." > "inbox/$1/$2.md" && git add -A && git commit -qm "Mail: $2"
until git push -q 2>/dev/null; do git pull -q --rebase; done
"""


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _in_turns(actions: Sequence[Callable[[], object]], rounds: int) -> Iterator[tuple[float, ...]]:
    """The times of each action. They take turns, so that a noisy moment hits all of them."""
    os.sync()  # or the disk would still be writing out what was set up
    return zip(*[[seconds(action) for action in actions] for _ in range(rounds + 1)][1:], strict=True)


def medians(*actions: Callable[[], object], rounds: int = 21) -> list[float]:
    return [statistics.median(times) for times in _in_turns(actions, rounds)]


def bests(*actions: Callable[[], object], rounds: int = 21) -> list[float]:
    """The mean of each action's fastest third, for differences that are smaller than a shared machine's noise."""
    return [statistics.mean(sorted(times)[: max(1, rounds // 3)]) for times in _in_turns(actions, rounds)]


class Baseline:
    """A clone that sends with pull --rebase, write, add, commit, push."""

    def __init__(self, world: World, name: str = "baseline") -> None:
        self.folder = world.root / name
        git(world.root, "clone", "-q", world.url, self.folder)
        git(self.folder, "config", "user.name", name)
        git(self.folder, "config", "user.email", f"{name}@example.invalid")

    def send(self, recipient: str = "backend") -> None:
        subprocess.run(["sh", "-c", BASELINE, "send", recipient, ids.new_id()], cwd=self.folder, check=True)


class Bench:
    """With `quick`, sizes shrink so that a benchmark can be tried out; its figures then mean nothing."""

    def __init__(self, root: Path, quick: bool, hubs: Path) -> None:
        self.root, self.quick, self.hubs = root, quick, hubs
        self.large = 3_000 if quick else 100_000
        self.missed: list[str] = []
        compile_source()

    @contextmanager
    def world(self, messages: int = 0) -> Iterator[World]:
        """A World (see the tests) with background work on. With `messages`, it is an OldWorld."""
        kept = old_world.kept(self.hubs, messages) if messages else None
        with (
            tempfile.TemporaryDirectory(dir=self.root, ignore_cleanup_errors=True) as folder,
            old_world.OldWorld(Path(folder), kept) if kept else World(Path(folder)) as world,
        ):
            del os.environ["AIM_NO_BACKGROUND"]
            yield world

    def ratio(
        self, work: str, ours: float, baseline: float, *, at_most: float | None = None, at_least: float | None = None
    ) -> None:
        """Report two times in seconds: as ours/baseline, or with `at_least` as how many times sooner we finish."""
        value = baseline / ours if at_least else ours / baseline
        detail = f"{_time(ours)} against {_time(baseline)}"
        self.figure(work, value, "× sooner" if at_least else "×", at_most=at_most, at_least=at_least, detail=detail)

    def figure(
        self,
        work: str,
        value: float,
        unit: str,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        detail: str = "",
    ) -> None:
        target = f"at most {at_most:g}" if at_most is not None else f"at least {at_least:g}" if at_least else ""
        met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
        if not met:
            self.missed.append(work)
        shown = f"{value:.3g}" if value < 1000 else f"{value:,.0f}"
        measured = shown + (unit if unit.startswith("×") else f" {unit}".rstrip()) + (f" ({detail})" if detail else "")
        print(f"| {work} | {measured} | {target}{'' if met else ': **missed**'} |", flush=True)


def _time(value: float) -> str:
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"
