"""Telling whether a command was served, and finding who serves."""

import sys

import psutil

from chalkboard.base import files
from tests.support.world import wait_until

# The real command, which exits 99 rather than do any work itself.
ONLY_SERVED = [
    sys.executable,
    "-c",
    """import os, sys
sys.addaudithook(lambda event, given: event == "import" and given[0].startswith("chalkboard") and os._exit(99))
from aim_cli import main
main()""",
]
NOT_SERVED = 99


def pool_of(daemon):
    """The pool that this daemon has started, if it has."""
    for child in psutil.Process(daemon.pid).children():
        try:
            if "aim_cli.pool" in child.cmdline():
                return child
        except psutil.NoSuchProcess:
            continue
    return None


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def workers_of(daemon):
    return list(filter(is_alive, pool_of(daemon).children()))


def freeze(daemon, agent):
    """Stop the daemon's own process, at a moment when it holds nothing that a command needs."""
    hub, process = agent.session().hub, psutil.Process(daemon.pid)
    with hub.locked(), files.locked(hub.folder / "lock-bulletin"):
        process.suspend()
        wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
