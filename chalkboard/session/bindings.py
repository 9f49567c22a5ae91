"""An identity tied to an agent host's session or a tmux pane, so that agents can share a checkout without flags.

Bindings are the user's own, one small file each, and hold for one hub.
"""

import hashlib
import json
import re
import time
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from chalkboard.base import Refused, files, tip
from chalkboard.base.environment import Environment, read_json
from chalkboard.git.location import Location

# What each host gives its shell. OpenCode's is set by our plugin, and Gemini CLI says only that it is there.
HOST_VARIABLES = {
    "claude": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_THREAD_ID",
    "copilot": "COPILOT_AGENT_SESSION_ID",
    "opencode": "AIM_OPENCODE_SESSION",
}
SESSION_VARIABLES = ("AIM_SESSION", "GEMINI_CLI", *HOST_VARIABLES.values())


class Origin(StrEnum):
    ASKED = "asked"
    SETUP = "setup"  # by a hook, as the identity that `setup` chose for its host
    NAMED = "named"  # by a hook, as a name of that session's own


class Anchor(NamedTuple):
    kind: str  # session or pane
    id: str
    server: str = ""  # tmux numbers its panes afresh each time it starts


class Binding(NamedTuple):
    anchor: Anchor
    address: str
    origin: str
    since: float


def session(environment: Environment, given: str | None = None) -> Anchor | None:
    from chalkboard.session import lineage

    found = given or environment.get("AIM_SESSION") or lineage.innermost(environment)
    return Anchor("session", found) if found else None


def pane(environment: Environment, given: str | None = None) -> Anchor | None:
    # TMUX is the socket, the server's process id, and a session number that differs between panes.
    found, server = given or environment.get("TMUX_PANE"), environment.get("TMUX").rpartition(",")[0]
    return Anchor("pane", found, server) if found and server else None


def _path(environment: Environment, location: Location, anchor: Anchor) -> Path:
    name = hashlib.sha256(json.dumps([location.key, *anchor]).encode()).hexdigest()[:24]
    return environment.config / "bindings" / f"{name}.json"


def _binding(anchor: Anchor, stored: dict[str, Any]) -> Binding | None:
    if not isinstance(stored.get("address"), str):
        return None
    return Binding(anchor, stored["address"], stored.get("origin", Origin.ASKED), stored.get("since", 0))


def find(environment: Environment, location: Location, anchor: Anchor | None) -> Binding | None:
    return _binding(anchor, read_json(_path(environment, location, anchor))) if anchor else None


def every(environment: Environment, location: Location) -> list[Binding]:
    found = []
    for path in (environment.config / "bindings").glob("*.json"):
        stored = files.read_notes(path)
        anchor = Anchor(*(stored.get(field, "") for field in Anchor._fields))
        if path == _path(environment, location, anchor) and (binding := _binding(anchor, stored)):
            found.append(binding)
    return found


def bound(environment: Environment, location: Location | None, session_id: str | None = None) -> str | None:
    """The identity bound to this session, or else to this pane."""
    if location and (environment.config / "bindings").is_dir():
        for anchor in (session(environment, session_id), pane(environment)):
            if binding := find(environment, location, anchor):
                return binding.address
    return None


def choose(environment: Environment, session_id: str | None = None, pane_id: str | None = None) -> list[Anchor]:
    """The one that is named; with neither, those that this process is in, the narrower first."""
    from chalkboard.session import lineage

    if pane_id is not None and not re.fullmatch(r"%[0-9]+", pane_id):
        raise Refused(f"{pane_id[:40]!r} is not a tmux pane id.", "Give one like %3: it is $TMUX_PANE in that pane.")
    if session_id is not None and not 0 < len(session_id.strip()) <= 200:
        raise Refused("A session id has 1 to 200 characters.", "Is a variable unset?")
    if pane_id and not pane(environment, pane_id):
        raise Refused("This is not inside tmux, so the pane's server is unknown.", "Run it in any pane of that server.")
    in_session, in_pane = session(environment, session_id), pane(environment, pane_id)
    if lineage.in_variables(environment) and not (in_session or pane_id):
        raise Refused(
            "One agent was started from another here, and which session this is cannot be told.",
            tip("session", "Give {} ID. Or: ") + "Set AIM_TEAM instead.",
            code="no_anchor",
        )
    anchors = [in_session] if session_id else [in_pane] if pane_id else [in_session, in_pane]
    if found := [anchor for anchor in anchors if anchor]:
        return found
    raise Refused(
        "This is neither a tmux pane nor a session whose id the agent host makes known.",
        tip("session", "Give {} ID and set AIM_SESSION to it. Or: ") + "Set AIM_TEAM instead.",
        code="no_anchor",
    )


def bind(
    environment: Environment, location: Location, anchor: Anchor, address: str, origin: str = Origin.ASKED
) -> None:
    from chalkboard.session import lineage

    path, stored = _path(environment, location, anchor), {"address": address, "origin": origin, "since": time.time()}
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.write_atomically(path, json.dumps(stored | anchor._asdict()).encode(), mode=0o600)
    around = set(lineage.in_variables(environment).values())
    if anchor.id in around and "inside" not in lineage.recall(environment, anchor.id):
        lineage.remember(environment, anchor.id, inside=sorted(around - {anchor.id}))


def copy(environment: Environment, old: Location, new: Location) -> None:
    """Make what is bound on a hub hold at its new address too."""
    for binding in every(environment, old):
        if not _path(environment, new, binding.anchor).exists():
            bind(environment, new, binding.anchor, binding.address, binding.origin)


def unbind(environment: Environment, location: Location, anchors: list[Anchor]) -> Anchor:
    """Remove the first of these that is bound."""
    for anchor in anchors:
        if (path := _path(environment, location, anchor)).exists():
            path.unlink(missing_ok=True)
            return anchor
    raise Refused(f"No identity is bound to this {anchors[0].kind}.", "There is nothing to undo.", code="not_found")
