"""An identity tied to an agent host's session or a tmux pane, so that agents can share a checkout without flags.

Bindings are the user's own, one small file each, and hold for one hub.
"""

import hashlib
import json
import re
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused, files, tip
from chalkboard.base.environment import Environment, read_json
from chalkboard.git.location import Location

SESSION_VARIABLES = ("AIM_SESSION", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


class Anchor(NamedTuple):
    kind: str  # session or pane
    id: str
    server: str = ""  # tmux numbers its panes afresh each time it starts


def session(environment: Environment, given: str | None = None) -> Anchor | None:
    found = given or next(filter(None, map(environment.get, SESSION_VARIABLES)), None)
    return Anchor("session", found) if found else None


def pane(environment: Environment, given: str | None = None) -> Anchor | None:
    # TMUX is the socket, the server's process id, and a session number that differs between panes.
    found, server = given or environment.get("TMUX_PANE"), environment.get("TMUX").rpartition(",")[0]
    return Anchor("pane", found, server) if found and server else None


def _path(environment: Environment, location: Location, anchor: Anchor) -> Path:
    name = hashlib.sha256(json.dumps([location.key, *anchor]).encode()).hexdigest()[:24]
    return environment.config / "bindings" / f"{name}.json"


def bound(environment: Environment, location: Location | None, session_id: str | None = None) -> str | None:
    """The identity bound to this session, or else to this pane."""
    for anchor in filter(None, (session(environment, session_id), pane(environment))):
        if location and isinstance(address := read_json(_path(environment, location, anchor)).get("address"), str):
            return address
    return None


def choose(environment: Environment, session_id: str | None = None, pane_id: str | None = None) -> list[Anchor]:
    """The one that is named; with neither, those that this process is in, the narrower first."""
    if pane_id is not None and not re.fullmatch(r"%[0-9]+", pane_id):
        raise Refused(f"{pane_id[:40]!r} is not a tmux pane id.", "Give one like %3: it is $TMUX_PANE in that pane.")
    if session_id is not None and not 0 < len(session_id.strip()) <= 200:
        raise Refused("A session id has 1 to 200 characters.", "Is a variable unset?")
    if pane_id and not pane(environment, pane_id):
        raise Refused("This is not inside tmux, so the pane's server is unknown.", "Run it in any pane of that server.")
    in_session, in_pane = session(environment, session_id), pane(environment, pane_id)
    anchors = [in_session] if session_id else [in_pane] if pane_id else [in_session, in_pane]
    if found := [anchor for anchor in anchors if anchor]:
        return found
    raise Refused(
        "This is neither a tmux pane nor a session whose id the agent host makes known.",
        tip("session", "Give {} ID and set AIM_SESSION to it. Or: ") + "Set AIM_TEAM instead.",
        code="no_anchor",
    )


def bind(environment: Environment, location: Location, anchor: Anchor, address: str) -> None:
    path = _path(environment, location, anchor)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.write_atomically(path, json.dumps({"address": address, **anchor._asdict()}).encode(), mode=0o600)


def copy(environment: Environment, old: Location, new: Location) -> None:
    """Make what is bound on a hub hold at its new address too."""
    for path in (environment.config / "bindings").glob("*.json"):
        stored = files.read_notes(path)
        anchor = Anchor(*(stored.get(field, "") for field in Anchor._fields))
        if path == _path(environment, old, anchor) and not _path(environment, new, anchor).exists():
            bind(environment, new, anchor, stored["address"])


def unbind(environment: Environment, location: Location, anchors: list[Anchor]) -> Anchor:
    """Remove the first of these that is bound."""
    for anchor in anchors:
        if (path := _path(environment, location, anchor)).exists():
            path.unlink(missing_ok=True)
            return anchor
    raise Refused(f"No identity is bound to this {anchors[0].kind}.", "There is nothing to undo.", code="not_found")
