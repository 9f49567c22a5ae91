import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.world import World, compile_source

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")

# Slow as a whole. Single tests elsewhere carry the `slow` mark themselves.
_SLOW = (
    "release",
    "soak",
    "board/browser",
    "checkpoints",
    "daemon/test_lingering.py",
    "daemon/test_listener.py",
    "daemon/test_sandbox.py",
    "daemon/test_served.py",
    "daemon/test_served_crashes.py",
    "doors/test_one_scenario.py",
    "postmaster/test_bridge.py",
    "postmaster/test_gitea.py",
    "postmaster/test_tracker_answers.py",
    "spine/test_attachments.py",
    "spine/test_cold_sends.py",
    "spine/test_contention.py",
    "spine/test_crashes.py",
    "spine/test_damaged_hub.py",
    "spine/test_install.py",
    "spine/test_model.py",
    "spine/test_oversized_trees.py",
    "trust/test_line.py",
)


def pytest_configure():
    compile_source()
    # Git's many small files and our fsyncs make the suite several times slower on a disk.
    memory = "/dev/shm"
    if sys.platform == "linux" and "TMPDIR" not in os.environ and os.access(memory, os.W_OK):
        mount = os.statvfs(memory)
        if mount.f_bavail * mount.f_frsize > 2 << 30 and not mount.f_flag & os.ST_NOEXEC:
            tempfile.tempdir = os.environ["TMPDIR"] = memory


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if any(item.path.is_relative_to(Path(__file__).parent / path) for path in _SLOW):
            item.add_marker("slow")
    # The longest tests first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: not any(word in item.nodeid for word in ("soak", "gitea", "sixteen", "any_step")))


@pytest.fixture
def world(tmp_path):
    """An empty hub, and a home folder that is not the developer's."""
    with World(tmp_path) as world:
        yield world


@pytest.fixture
def backend(world):
    return world.agent("backend")


@pytest.fixture
def frontend(world):
    return world.agent("frontend")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every outside program, so there a skip means that something went untested."""
    report = yield
    if report.skipped and os.environ.get("CHALKBOARD_NO_SKIPS") and "CHALKBOARD_SAMPLE_HUB" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"Skipped, which CI does not allow: {report.longrepr}"
    return report
