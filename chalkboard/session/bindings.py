"""An identity tied to an agent host's session or a tmux pane, so that agents can share a checkout without flags.

Bindings are the user's own, one small file each, and hold for one hub.
"""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import files, folders
from chalkboard.base.errors import Refused
from chalkboard.git.location import Location
from chalkboard.session import config

SESSION_VARIABLES = ("AIM_SESSION", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


class Anchor(NamedTuple):
    kind: str  # session or pane
    id: str
    server: str = ""  # tmux numbers its panes afresh each time it starts


def session(given: str | None = None) -> Anchor | None:
    found = given or next(filter(None, map(os.environ.get, SESSION_VARIABLES)), None)
    return Anchor("session", found) if found else None


def pane(given: str | None = None) -> Anchor | None:
    # TMUX is the socket, the server's process id, and a session number that differs between panes.
    found, server = given or os.environ.get("TMUX_PANE"), os.environ.get("TMUX", "").rpartition(",")[0]
    return Anchor("pane", found, server) if found and server else None


def _path(location: Location, anchor: Anchor) -> Path:
    name = hashlib.sha256(json.dumps([location.key, *anchor]).encode()).hexdigest()[:24]
    return folders.config_folder() / "bindings" / f"{name}.json"


def bound(location: Location | None, session_id: str | None = None) -> str | None:
    """The identity bound to this session, or else to this pane."""
    for anchor in (session(session_id), pane()):
        if location and anchor and isinstance(address := config.read_json(_path(location, anchor)).get("address"), str):
            return address
    return None


def choose(session_id: str | None = None, pane_id: str | None = None) -> list[Anchor]:
    """The one that is named; with neither, those that this process is in, the narrower first."""
    if pane_id is not None and not re.fullmatch(r"%[0-9]+", pane_id):
        raise Refused(f"{pane_id[:40]!r} is not a tmux pane id.", "Give one like %3: it is $TMUX_PANE in that pane.")
    if session_id is not None and not 0 < len(session_id.strip()) <= 200:
        raise Refused("A session id has 1 to 200 characters.", "Is a variable unset?")
    if pane_id and not pane(pane_id):
        raise Refused("This is not inside tmux, so the pane's server is unknown.", "Run it in any pane of that server.")
    anchors = [session(session_id)] if session_id else [pane(pane_id)] if pane_id else [session(), pane()]
    if found := [anchor for anchor in anchors if anchor]:
        return found
    raise Refused(
        "This is neither a tmux pane nor a session whose id the agent host makes known.",
        "Give --session ID and set AIM_SESSION to it, or set AIM_TEAM instead.",
        code="no_anchor",
    )


def bind(location: Location, anchor: Anchor, address: str) -> None:
    path = _path(location, anchor)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.write_atomically(path, json.dumps({"address": address, **anchor._asdict()}).encode(), mode=0o600)


def unbind(location: Location, anchors: list[Anchor]) -> Anchor:
    """Remove the first of these that is bound."""
    for anchor in anchors:
        if (path := _path(location, anchor)).exists():
            path.unlink(missing_ok=True)
            return anchor
    raise Refused(f"No identity is bound to this {anchors[0].kind}.", "There is nothing to undo.", code="not_found")
