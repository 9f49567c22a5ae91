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
    unwritten = None
    if _has_pool(state := state_folder()):
        from aim_cli import handover

        if isinstance(outcome := handover.offer(state), int):
            os._exit(outcome)
        from aim_cli import caller

        caller.current, unwritten = caller.Caller(outcome.notes), outcome.unwritten
    from aim_cli import boundary

    _leave(boundary.report_os_error(unwritten) if unwritten else boundary.run(arguments, sys.argv[0]))


def state_folder() -> str:
    """Found without the cost of importing the library."""
    if chosen := os.environ.get("AIM_STATE_DIR"):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "win32":
        base = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    else:
        usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
        base = os.environ.get("XDG_STATE_HOME") or usual
    return os.path.join(os.path.expanduser(base), "aim-chalkboard", "state")


def _has_pool(state: str) -> bool:
    try:
        return sys.platform != "win32" and any(name.endswith(".sock") for name in os.listdir(f"{state}/serving"))
    except OSError:
        return False


def read_start(path: str, size: int) -> bytes:
    """Of a file that the user has named, where - is stdin."""
    if path == "-":
        return sys.stdin.buffer.read(size)
    with open(path, "rb") as file:
        return file.read(size)


def _leave(status: int) -> None:
    """Taking every module apart would add a tenth to most commands, so only what was asked to run at exit does."""
    import atexit
    import threading

    if threading.active_count() == 1:
        atexit._run_exitfuncs()
        os._exit(status)  # whatever prints has flushed
    sys.exit(status)
