"""Starting a fleet's agents, each in a window of one tmux session."""

import os
import re
import subprocess
from collections.abc import Sequence

from chalkboard.base import Environment, Refused, TryLater, addresses, ids, one_line
from chalkboard.fleet.enlisting import Berth
from chalkboard.git.checkout import Checkout
from chalkboard.session import identity

# A tmux server that is running already has the variables of whoever started it.
_CARRIED = ("PATH", "AIM_STATE_DIR", "AIM_CONFIG_DIR", "AIM_DATA_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME")
_DROPPED = ("AIM_HUB", "CLAUDECODE", *(name for name in identity.VARIABLES if name != "TMUX_PANE"))


def require_programs(environment: Environment, program: str) -> None:
    for name in ("tmux", program):
        if not environment.which(name):
            advice = "Nothing was changed. Install it, or leave out --tmux."
            raise Refused(f"{name} is not on the PATH.", advice, code="unsupported")


def session_for(checkout: Checkout) -> str:
    project = re.sub(r"[^\w-]", "-", checkout.common_dir.name.removesuffix(".git") or checkout.primary_root.name)
    return f"aim-{project.strip('-')}-{ids.derived_id(ascii(os.fspath(checkout.common_dir)))[:4]}"


def _tmux(environment: Environment, *arguments: str) -> subprocess.CompletedProcess[str]:
    words = [re.sub(r";$", r"\\;", word) for word in arguments]  # tmux ends a command there
    variables = {name: value for name, value in environment.variables.items() if name not in _DROPPED}
    try:
        return subprocess.run(
            ["tmux", *words], env=variables, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=30
        )
    except subprocess.TimeoutExpired:
        raise TryLater("tmux did not answer within 30 s.", "Check its server, then run this again.") from None


def start(environment: Environment, session: str, berths: Sequence[Berth], program: str) -> list[str]:
    """Gives the addresses that were started. One that has a window already is left alone."""
    settings = [word for name in _DROPPED for word in ("-u", name)]
    settings += [f"{name}={value}" for name in _CARRIED if (value := environment.get(name))]
    started = []
    for berth in berths:
        name = addresses.folder_of(berth.address)
        windows = _tmux(environment, "list-windows", "-t", f"={session}", "-F", "#{window_name}")
        if name in windows.stdout.split("\n"):
            continue
        where = ["new-session", "-s", session] if windows.returncode else ["new-window", "-t", f"={session}:"]
        folder = str(berth.workspace.root).replace("#", "##")  # tmux expands formats in it
        done = _tmux(environment, *where, "-d", "-n", name, "-c", folder, "env", *settings, program)
        if done.returncode:
            cause = f"tmux could not start {berth.address}: {one_line(done.stderr.strip(), 200)}."
            raise Refused(cause, "The worktrees are ready. Mend that, then run this again.", code="tmux_failed")
        started.append(berth.address)
    return started
