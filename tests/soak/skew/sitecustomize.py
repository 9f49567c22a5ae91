"""On PYTHONPATH, this sets the wall clock of every Python process SOAK_SKEW seconds ahead. File times stay true."""

import os
import time

_skew, _true_ns = int(float(os.environ.get("SOAK_SKEW", "0")) * 1e9), time.time_ns
time.time_ns = lambda: _true_ns() + _skew
time.time = lambda: time.time_ns() / 1e9

# What a background process says would be lost, and it has no parent through which to find it.
if "AIM_CHORES" in os.environ:
    os.dup2(os.open(f"{os.environ['TMPDIR']}/background-{os.getpid()}.err", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
