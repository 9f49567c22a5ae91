"""Finding agents that act as one address. They read each other's mail, and no lease keeps them apart."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused, files
from chalkboard.fleet.repository import FleetRepository
from chalkboard.mail import unread_file
from chalkboard.reservations import projects
from chalkboard.roster import presence
from chalkboard.roster.presence import Activity
from chalkboard.rules import directory, leases
from chalkboard.session import Session

_LATELY = 3600


class SharedAddress(NamedTuple):
    address: str
    folders: list[Path]
    in_use: bool  # agents work in several of them


def _worktrees_by_address(session: Session) -> dict[str, dict[Path, bool]]:
    """Each address's worktrees, and whether mail was checked there lately."""
    found = dict[str, dict[Path, bool]]()
    if not session.workspace.checkout:
        return found
    repository = FleetRepository(session.workspace)
    for tree in repository.worktrees():
        with suppress(Refused):  # doctor names a broken config when it is run there
            there = repository.workspace_in(tree.folder) if tree.folder.is_dir() and not tree.is_bare else None
            if there and there.address and there.location == session.hub.location:
                checked = files.age(unread_file.path_for(there, there.address)) < _LATELY
                folder = there.root if there.root.is_relative_to(tree.folder) else tree.folder
                found.setdefault(directory.canonical(session.index, there.address), {})[folder] = checked
    return found


def shared_addresses(session: Session) -> list[SharedAddress]:
    """Among my address and those of this repository's worktrees."""
    worktrees, found = _worktrees_by_address(session), []
    for address in dict.fromkeys([session.address, *worktrees]):
        folders, runs = worktrees.get(address, {}), presence.runs(session, address)
        working = {run.folder for run in runs if run.activity != Activity.EXITED and run.folder.is_dir()}
        # An agent without hooks shows no presence, so its mail and its leases must tell.
        unseen = [folder for folder in folders if folder not in {run.folder for run in runs}]
        working |= {folder for folder in unseen if folders[folder]}
        if len(working) < 2 and len(folders) > 1 and not runs:
            live = leases.live(session.index, projects.key_of(session.workspace))
            working = set(folders) if any(lease.holder == address for lease in live) else working
        if len(working) > 1 or len(folders) > 1:
            found.append(SharedAddress(address, sorted(working if len(working) > 1 else folders), len(working) > 1))
    return found
