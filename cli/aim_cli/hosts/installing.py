"""`aim setup`: everything that one host needs in one project."""

from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from aim_cli.hosts import settings
from aim_cli.hosts.catalog import Host
from aim_cli.hosts.settings_files import FileChange, SettingsFiles
from chalkboard.base import Refused, addresses, missing_extra
from chalkboard.roster import cards
from chalkboard.rules import directory
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace, discover

_VARIABLES = {"--as": "AIM_TEAM", "--hub": "AIM_HUB"}


class Wanted(NamedTuple):
    address: str | None
    hub: str | None
    briefing: bool
    mcp: bool


class Done(NamedTuple):
    root: Path
    address: str | None
    changes: list[FileChange]
    remarks: list[str]


def project_root(workspace: Workspace) -> Path:
    """Where a host looks for its settings. Our config may lie above that, serving several repositories."""
    checkout = workspace.checkout
    return checkout.root if checkout and not workspace.root.is_relative_to(checkout.root) else workspace.root


def install(workspace: Workspace, host: Host, wanted: Wanted, *, dry_run: bool) -> Done:
    draft = SettingsFiles(project_root(workspace), workspace.environment)
    before = {name: settings.installed_option(draft, host, name) for name in _VARIABLES}
    given = {"--as": wanted.address and workspace.address, "--hub": wanted.hub and workspace.shell.hub}
    chosen = {name: given[name] or before[name] for name in _VARIABLES}
    session = Session(discover(workspace.environment, chosen["--hub"], chosen["--as"]))
    address, remarks = session.chosen_address, []
    options = [word for name, value in chosen.items() if value for word in (name, value)]

    settings.set_hooks(draft, host, options)
    if wanted.mcp and not find_spec("mcp"):
        remarks.append(f"Only the hooks are set up. {missing_extra('The MCP server', 'mcp')}")
    else:
        settings.set_server(draft, host, options if wanted.mcp else None)
    for name, variable in _VARIABLES.items():
        settings.set_shell_variable(draft, host, variable, before[name], chosen[name])
    personal = [change.name for change in draft.changes()]
    if wanted.briefing or settings.has_briefing(draft, host):
        settings.add_briefing(draft, host)
    else:
        remarks.append(f"To add a short briefing on using mail to {host.instructions_file}, run this with --briefing.")

    if not dry_run:
        remarks += _open_inbox(session) if wanted.address else []
        draft.save()
    if chosen["--as"] and host.name in ("gemini", "cursor"):
        remarks.append(
            f"{host.title} has no setting for its shell's environment. Its hooks and MCP tools act as {address}, and "
            f"notices name commands with --as; for other commands to do so too, start it with AIM_TEAM={address}."
        )
    checkout = workspace.checkout
    if shared := [name for name in personal if checkout and checkout.would_commit(draft.root / name)]:
        remarks.append(f"Keep this machine's paths out of commits: Git does not ignore {' or '.join(shared)}.")
    if personal and not dry_run:
        remarks.append(f"{host.approval} `{workspace.shell.program} doctor` tries everything out.")
    return Done(draft.root, address, draft.changes(), remarks)


def _open_inbox(session: Session) -> list[str]:
    """So that others can write to a host's new identity."""
    if session.team in addresses.RESERVED:
        raise Refused(
            f"{session.team} is reserved, so no agent can take it.", "Choose another name.", code="bad_address"
        )
    session.hub.try_sync()
    if directory.exists(session.index, session.address):
        return []
    delay, remarks = cards.join(session)
    return [f"Opened an inbox for {session.address}." + (f" That is queued: {delay}" if delay else ""), *remarks]


def remove(workspace: Workspace, host: Host, *, dry_run: bool) -> Done:
    draft = SettingsFiles(project_root(workspace), workspace.environment)
    before = {name: settings.installed_option(draft, host, name) for name in _VARIABLES}
    for name, variable in _VARIABLES.items():
        settings.set_shell_variable(draft, host, variable, before[name], None)
    settings.set_server(draft, host, None)
    settings.set_hooks(draft, host, None)
    settings.remove_briefing(draft, host)
    if not dry_run:
        draft.save()
    return Done(draft.root, before["--as"] or workspace.address, draft.changes(), [])
