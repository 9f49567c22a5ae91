import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.gitea import Gitea


@pytest.mark.skipif(sys.platform != "linux" or not Gitea.available(), reason="needs Linux, and gitea on PATH")
def test_a_small_swarm_keeps_every_promise_and_the_checker_notices_planted_faults(tmp_path):
    from tests.soak import checker, planting
    from tests.soak.evidence import Evidence
    from tests.soak.swarm import Plan, Swarm

    sizes = {"agents": 3, "machines": 2, "messages": 550, "batch": 300, "leases": 1, "claims": 1}
    plan = Plan(**sizes, seconds=600, fault_seconds=0.5, think_seconds=0.1, round_seconds=4, lease_seconds=10)
    swarm = Swarm(plan, tmp_path)
    swarm.run()
    assert {"kill agent", "kill daemon", "kill postmaster", "restart hub"} <= swarm.faults.counts.keys()
    evidence = Evidence(swarm.evidence)
    assert checker.violations(evidence) == {}
    figures = checker.figures(evidence)
    for name in ("leases granted", "claims granted", "pauses", "throwaway machines that joined", "checkpoints"):
        assert figures[name], name
    assert figures["messages accepted"] >= plan.messages
    assert planting.overlooked(swarm.evidence) == []


def test_the_checker_uses_nothing_of_the_product():
    script = "import sys, tests.soak.checker; print(*sys.modules)"
    root = Path(__file__).parents[2]
    loaded = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True).stdout.split()
    assert "tests.soak.checker" in loaded
    assert [name for name in loaded if name.startswith(("chalkboard", "aim_"))] == []
