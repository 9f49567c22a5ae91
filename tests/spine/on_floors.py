"""Run by `.ci/floors`, with the lowest versions that pyproject.toml allows."""

import os
import pty
from importlib.metadata import version

from packaging.version import Version

from tests.support.floors import TESTS, floors


def test_every_dependency_is_at_its_floor_and_has_a_test():
    assert {name: Version(version(name)) for name in TESTS} == {
        needed.name: Version(lowest) for needed, lowest in floors()
    }


def test_help_and_a_slip_in_a_command(backend):
    assert "--attach" in backend.aim("mail", "send", "--help").out
    assert "--peek" in backend.aim("mail", "check", "--peak", status=2).err


def test_a_terminal_gets_colour(backend):
    backend.send("backend", "Coloured")
    ours, theirs = pty.openpty()
    assert backend.start("mail", "list", stdout=theirs, env={"TERM": "xterm", "NO_COLOR": ""}).wait(60) == 0
    shown = os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)
    assert b"Coloured" in shown and b"\x1b[" in shown
