"""On a daemon's PYTHONPATH, this has a worker send itself a signal at the step that a command's FATAL_STEP names.

The steps are those of `crashing`, and the moments before and after it tells the command anything.
"""

import os
import runpy
import signal
import sys
from pathlib import Path

if "aim_cli.pool" in sys.orig_argv:
    from aim_cli import handover

    taken, say = {}, handover.say

    def step():
        if asked := os.environ.get("FATAL_STEP"):
            number, name, witness = asked.split(" ", 2)
            taken[asked] = taken.get(asked, 0) + 1
            if taken[asked] == int(number):
                os.mkdir(witness)
                os.kill(os.getpid(), getattr(signal, name))

    def say_between_steps(connection, message):
        is_step = isinstance(message, tuple) and message != ("beat",)
        if is_step:
            step()
        say(connection, message)
        if is_step:
            step()

    handover.say = say_between_steps
    runpy.run_path(str(Path(__file__).parents[2] / "support" / "crashing.py"))["at_each_step"](step)
