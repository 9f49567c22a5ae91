"""The `aim` command. Internal: it parses, calls the library and prints."""

import os
import sys


def main() -> None:
    import gc

    # Most runs last a tenth of a second, and collecting during imports is a measurable part of that.
    gc.disable()
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and arguments[1:] and "-h" not in arguments and "--help" not in arguments:
        from aim_cli.hosts import quick

        quick.main(arguments[1:])
    from aim_cli.boundary import run

    status = run(arguments, sys.argv[0])
    _leave(status)


def _leave(status: int) -> None:
    """Taking every module apart would add a tenth to most commands, so only what was asked to run at exit does."""
    import atexit
    import threading

    if threading.active_count() == 1:
        atexit._run_exitfuncs()
        os._exit(status)  # whatever prints has flushed
    sys.exit(status)
