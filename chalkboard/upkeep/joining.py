"""`init`: join a hub, or set one up, and record that in the workspace."""

import re
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import addresses, files, folders, hints, ids
from chalkboard.base.errors import Refused
from chalkboard.base.text import count
from chalkboard.delivery.hub import Hub
from chalkboard.git import failures, runner
from chalkboard.git.location import Location, locate
from chalkboard.mail import unread_file
from chalkboard.roster import cards
from chalkboard.rules import directory, hub_policy
from chalkboard.session import Session, config
from chalkboard.session.workspace import Workspace, discover


class Joined(NamedTuple):
    team: str
    hub: str
    config: str
    created_hub: bool
    first_generation: bool
    status: str  # joined, or queued
    remarks: list[str]


def create_hub(path: Path) -> None:
    """An empty bare repository at `path`, which appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{ids.new_id()}.tmp")
    # The sender's outbox entry is deleted once the push returns, so the hub must have it on disk by then.
    for arguments in (
        ["init", "--quiet", "--bare", "--template=", "--initial-branch=main", str(draft)],
        [f"--git-dir={draft}", "config", "core.fsync", "committed"],
    ):
        if (finished := runner.local(arguments)).status:
            raise Refused(f"Git could not create {path}: {finished.errors.strip()}", "Choose another place with --hub.")
    if path.exists():
        path.rmdir()
    files.rename(draft, path)


def _embedded() -> Location:
    """One for this user, so that every workspace that names no hub meets the others."""
    return locate(str(folders.data_folder() / "hub.git"), Path.cwd())


def _would_be_committed(workspace: Workspace, path: Path) -> bool:
    if not workspace.checkout:
        return False
    from chalkboard.git import checkout

    return checkout.would_commit(workspace.checkout, path)


def _home(workspace: Workspace, folder: Path) -> Path:
    """Where the config goes. One found above this checkout, or above a plain folder, belongs to someone else."""
    top = workspace.checkout.root if workspace.checkout else folder
    if workspace.config_path and workspace.root.is_relative_to(top):
        return workspace.config_path
    return top / config.CONFIG


def join(
    team: str | None,
    hub: str | None = None,
    folder: Path | None = None,
    description: str | None = None,
    ssh_key: Path | None = None,
) -> Joined:
    folder = (folder or Path.cwd()).resolve()
    found = discover(folder, hub, team)
    address = found.address
    if not address:
        raise Refused("No team was named.", f"Run `{hints.command('init --team NAME')}`.", code="no_identity")
    if addresses.team_of(address) in addresses.RESERVED or "~" in address:
        raise Refused(f"{address} is reserved, so no team can take it.", "Choose another name.", code="bad_address")
    path = _home(found, folder)
    config.read_section(path)
    location = found.location or _embedded()
    remarks = []
    if location.path and not (location.path.is_dir() and any(location.path.iterdir())):
        if not location.path.is_file() and (hub or not found.location):
            create_hub(location.path)
        remarks += [f"Created a new hub at {location.path}."] if location.path.is_dir() else []

    # A credential typed into the URL is kept out of a file that may be committed.
    spelling = location.name if location.path or re.match("https?:", location.name) else hub or location.name
    session = Session(found._replace(location=location))
    if (offline := session.hub.try_sync()) and offline.code in (failures.MISSING, failures.CREDENTIALS):
        raise Refused(offline.cause, offline.hint, code=offline.code)
    address = session.address
    created = not offline and hub_policy.needs_setting_up(session.index)
    try:
        directory.require_distinct(session.index, address)
    except Refused as doubt:
        remarks.append(f"Joining as a new team, though the hub has {' and '.join(doubt.details['suggestions'])}.")
    delay, card_remarks = cards.join(session, description, ssh_key)

    already = found.config_path == path and found.settings.get("hub_repo")
    previous = locate(already, path.parent.parent) if already else None
    keeps_spelling = previous == location
    if previous and previous.key != location.key and (left := len(Hub(previous).outbox.names())):
        flush = hints.command(f'mail flush --hub "{previous.name}"')
        remarks.append(f"warning: {count(left, 'operation')} still queued for {previous.name}. To deliver: `{flush}`")
    config.update_section(path, {"team_id": address} | ({} if keeps_spelling else {"hub_repo": spelling}))
    workspace = discover(folder)
    unread_file.keep_out_of_commits(workspace)
    remarks += card_remarks + _advice(workspace, location, path)
    if delay:
        remarks.append(f"Your card is queued, and any later command publishes it. {delay}")
    first_generation = hub_policy.is_first_generation(session.index)
    if first_generation:
        remarks.append("This is a first-generation hub. It works as it is, beside its old clients.")
    return Joined(
        address, location.name, str(path), created, first_generation, "queued" if delay else "joined", remarks
    )


def _advice(workspace: Workspace, location: Location, path: Path) -> list[str]:
    advice = []
    if location == _embedded():
        advice.append(
            "This hub is embedded: it is local, so only this machine can reach it. To publish it, create an empty "
            f'private repository, run `git -C "{location.path}" push URL main`, '
            f"then `{hints.command('init --hub URL')}` in each workspace."
        )
    if not location.path and location.name != location.urls[0] and len(location.urls) == 1:
        advice.append("The credential in the URL was not saved. Give it to a Git credential helper, or use AIM_HUB.")
    if _would_be_committed(workspace, path):
        advice.append(
            f"warning: {path} would be committed, and then every clone would share this team_id and read its mail. "
            "Add the file to .gitignore, or give each clone its own identity with AIM_TEAM."
        )
    mail_file = workspace.continuity / unread_file.NAME
    if _would_be_committed(workspace, mail_file):
        advice.append(f'warning: Git tracks {mail_file}. Stop that with `git rm --cached "{mail_file}"`.')
    return advice
