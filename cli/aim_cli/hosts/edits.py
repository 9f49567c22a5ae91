"""Warning an agent, once, before it edits a file that someone else has reserved."""

import re
from pathlib import Path

from aim_cli.hosts.quick import HostEvent
from chalkboard.base import Refused, do
from chalkboard.git.checkout import find_checkout
from chalkboard.reservations import projects
from chalkboard.reservations.guard import GuardMode
from chalkboard.rules import leases
from chalkboard.session import Session

_PATH_FIELDS = ("file_path", "notebook_path", "path")
_PATCH_HEADER = re.compile(r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_LISTED = 5


def others_hold_files(session: Session) -> bool:
    try:
        held = leases.in_projects(session.index, projects.keys_of(session.workspace))
    except Refused:  # outside a project there is still mail to announce
        return False
    return any(not lease.shared and lease.holder != session.address and lease.remaining > 0 for lease in held)


def _named(event: HostEvent) -> list[str]:
    given = event.fields.get("tool_input")
    if not isinstance(given, dict):
        return []
    patch = given.get("command") if event.fields.get("tool_name") == "apply_patch" else ""
    in_patch = [name.strip() for name in _PATCH_HEADER.findall(str(patch))]
    return [given[field] for field in _PATH_FIELDS if isinstance(given.get(field), str)] + in_patch


def _in_project(session: Session, path: Path) -> str | None:
    """`path` from the root of whichever work tree of this repository holds it."""
    ours, holder = session.workspace.checkout, find_checkout(path.parent, session.environment)
    root = holder.root if ours and holder and holder.common_dir == ours.common_dir else None
    root = root or (ours.root if ours else session.workspace.root)
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else None


def warning(event: HostEvent, session: Session, warned: set[str]) -> str:
    """Adds what it warns of to `warned`. A holder's reason is left out: hooks pass on nobody's words."""
    from chalkboard.reservations import guard

    project = projects.of(session)
    if guard.mode_of(project.git_settings, session.environment) == GuardMode.OFF:
        return ""
    paths = filter(None, (_in_project(session, Path(event.folder, name).resolve()) for name in _named(event)))
    found = {
        f"{event.fields.get('agent_id')} {lease.id} {path}": (lease, path)
        for lease, covered in guard.conflicts(session, paths, project)
        for path in covered
    }
    new = [each for key, each in found.items() if key not in warned]
    if not new:
        return ""
    warned.update(found)
    held = "; ".join(
        f"{leases.spell(path)} is reserved by {lease.holder} {lease.term}" for lease, path in new[:_LISTED]
    )
    more = f"; and so are {len(new) - _LISTED:,} more files" if len(new) > _LISTED else ""
    lease, path = new[0]
    said = f"Chalkboard stopped this edit, this once: {held}{more}. " + do("reservations") + " says why, and "
    return session.say(
        said
        + lease.ask(path)
        + " asks the holder. The same edit goes through if repeated, but may clash with their work."
    )
