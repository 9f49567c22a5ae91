"""`python crashing.py N ARGUMENTS...` runs the command and kills it, with no clean-up, at its Nth durable step.

A step is the moment before a file is created, renamed or removed or Git is started, and the moment after Git ends.
The last line on stderr says where it died or, if it ran to its end, how many steps it took.
"""

import os
import signal
import subprocess
import sys

KILLED = 137
PROGRAM = [sys.executable, "-P", __file__]


def kill(process):
    """Kill a real process, and fail if it had ended by itself."""
    assert process.poll() is None, f"it had already ended with {process.returncode}"
    process.kill()
    assert process.wait(60) == (1 if sys.platform == "win32" else -signal.SIGKILL)


def at_each_step(step):
    def audit(event, arguments):
        writes = event == "open" and arguments[2] & os.O_CREAT and "lock" not in os.path.basename(str(arguments[0]))
        is_log = os.path.basename(str(arguments[0])).startswith("git.") if event in ("open", "os.remove") else False
        if (writes or event in ("os.rename", "os.remove", "subprocess.Popen")) and not is_log:
            step()

    leave = subprocess.Popen.__exit__

    def leave_and_step(process, *error):
        leave(process, *error)
        step()

    subprocess.Popen.__exit__ = leave_and_step
    sys.dont_write_bytecode = True
    sys.addaudithook(audit)


def _main():
    from aim_cli import boundary

    fatal, taken = int(sys.argv[1]), 0

    def step():
        nonlocal taken
        taken += 1
        if taken == fatal:
            os.write(2, f"\nkilled at step {taken}\n".encode())
            os._exit(KILLED)

    at_each_step(step)
    status = boundary.run(sys.argv[2:])
    print(f"\nfinished after {taken} steps", file=sys.stderr)
    sys.exit(status)


if __name__ == "__main__":
    _main()
