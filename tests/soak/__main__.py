"""The full soak: `python -m tests.soak`. Exits 1 if a promise was broken, or if too little was done in time."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.soak import checker, planting
from tests.soak.clients import looper
from tests.soak.evidence import Evidence
from tests.soak.swarm import Plan, Swarm
from tests.support.gitea import Gitea
from tests.support.world import compile_source


def judge(folder, wanted):
    """`wanted` has the least that each figure must be."""
    evidence = Evidence(folder)
    figures, broken = checker.figures(evidence), checker.violations(evidence)
    for name, number in figures.items():
        print(f"{number:>8,} {name}")
    for name in (promise.__name__ for promise in checker.PROMISES):
        found = broken.get(name, [])
        print(f"{name.replace('_', ' ')}: {f'BROKEN {len(found)} times' if found else 'kept'}")
        print(*(f"  {violation[:400]}\n" for violation in found[:20]), sep="", end="", flush=True)
    if short := [f"{least:,} {name}" for name, least in wanted.items() if figures.get(name, 0) < least]:
        print(f"The run fell short of {'; '.join(short)}. Allow more --seconds.")
    if broken:
        return False
    missed = planting.overlooked(folder)
    print(f"The checker missed {', '.join(missed) or 'none'} of {len(planting.FAULTS)} planted faults.")
    return not (missed or short)


def _wanted(plan):
    at_all = ["merges", "pauses", "checkpoints", "of them from a checkpoint", "background processes", "copies pruned"]
    at_all += ["commands served by a daemon"]
    at_all += [f"rulings by the rule {rule}" for rule in (*looper.RULES, "signature")]
    quotas = {"messages accepted": plan.messages, "leases granted": plan.leases, "claims granted": plan.claims}
    return quotas | dict.fromkeys(at_all, 1)


def main():
    parser = argparse.ArgumentParser("python -m tests.soak", description=__doc__)
    for name, default in Plan._field_defaults.items():
        kind = Plan.__annotations__[name]
        taking = {"action": "store_true"} if kind is bool else {"type": kind, "default": default}
        parser.add_argument(f"--{name.replace('_', '-')}", **taking, help=f"default: {default}")
    parser.add_argument("--keep", action="store_true", help="keep the evidence even if all is well")
    parser.add_argument("--check", type=Path, metavar="EVIDENCE", help="only judge the evidence of an earlier run")
    options = parser.parse_args()
    if options.check:
        return 0 if judge(options.check, {}) else 1
    plan = Plan(*(getattr(options, name) for name in Plan._fields))
    if not 2 <= plan.machines <= plan.agents:
        parser.error("it takes at least 2 machines, and an agent for each")
    if sys.platform != "linux" or not Gitea.available():
        parser.error("the soak needs Linux, and gitea on PATH")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    compile_source()
    root, began = Path(tempfile.mkdtemp(prefix="soak-")), time.monotonic()
    print(f"{plan} in {root}", flush=True)
    swarm = Swarm(plan, root, lambda text: print(text, flush=True))
    swarm.run()
    print(f"{time.monotonic() - began:.0f} s in all. Faults: {dict(sorted(swarm.faults.counts.items()))}")
    if not swarm.faults.counts["full disk"]:
        print("No disk was filled: that takes the right to mount a tmpfs.")
    passed = judge(swarm.evidence, _wanted(plan))
    if passed and not options.keep:
        shutil.rmtree(root, ignore_errors=True)
    else:
        print(f"The evidence is in {swarm.evidence}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
