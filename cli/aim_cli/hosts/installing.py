"""`aim setup`: everything that one host needs in one project."""

from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from aim_cli.hosts import choices, instructions, main_checkout, settings
from aim_cli.hosts.catalog import Host
from aim_cli.hosts.choices import HostChoice
from aim_cli.hosts.choices import project_root as project_root
from aim_cli.hosts.news import GEMINI_GAP
from aim_cli.hosts.settings_files import FileChange, SettingsFiles
from chalkboard.base import Refused, addresses, do, missing_extra
from chalkboard.git.checkout import Checkout
from chalkboard.roster import cards, other_hubs
from chalkboard.rules import directory
from chalkboard.session import Session, identity
from chalkboard.session.workspace import Workspace, discover


class Wanted(NamedTuple):
    """What is None stays as it was chosen before."""

    address: str | None
    hub: str | None
    briefing: bool
    mcp: bool
    per_session: bool | None = None
    unattended: bool = False


class Done(NamedTuple):
    root: Path
    address: str | None
    changes: list[FileChange]  # a file of the main checkout is named by its absolute path
    remarks: list[str]


def install(workspace: Workspace, host: Host, wanted: Wanted, *, dry_run: bool) -> Done:
    if wanted.per_session and not host.shell_knows_session:
        raise Refused(
            f"{host.title} does not tell a command which session it runs in, so sessions cannot have their own names.",
            "Give each agent a worktree instead.",
            code="unsupported",
        )
    environment = workspace.environment
    draft = SettingsFiles(project_root(workspace), environment)
    before = settings.chosen(draft, host, environment)
    # Another hub is added to the workspace's own, and does not take its place.
    keeps_all = bool(wanted.hub and workspace.home and (workspace.is_away or workspace.named_hubs))
    choice = HostChoice(
        (wanted.address and workspace.address) or before.address,
        None if keeps_all else (wanted.hub and workspace.shell.hub) or before.hub,
        before.per_session if wanted.per_session is None else wanted.per_session,
    )
    session = Session(discover(environment, choice.hub, choice.address))
    address, remarks = session.chosen_address, []

    has_server = wanted.mcp and bool(find_spec("mcp"))
    if wanted.mcp and not has_server:
        remarks.append(f"Only the hooks are set up. {missing_extra('The MCP server', 'mcp')}")
    settings.set_hooks(draft, host, wanted=True)
    if has_server or not wanted.mcp:
        settings.set_server(draft, host, wanted=has_server)
    if wanted.unattended and has_server:
        settings.approve_server(draft, host)
    settings.drop_team_variable(draft, host, before.address, choice.address)
    settings.set_shell_variable(draft, host, "AIM_HUB", before.hub, choice.hub)
    main = main_checkout.prepare(workspace, host)
    personal = _changes(draft, main)
    instructions.add_skill(draft, host)
    briefing_file = instructions.briefing_file(draft, host)
    if wanted.briefing or instructions.has_briefing(draft, host):
        instructions.add_briefing(draft, host)
    elif personal:
        again = session.say(do("setup", host.name, briefing=True))
        remarks.append(f"To add a short briefing on using mail to {briefing_file}, run {again}.")

    changes = _changes(draft, main)
    if keeps_all and workspace.is_away:
        remarks += _add_hub(session, workspace, dry_run=dry_run)
    if not dry_run:
        remarks += _open_inbox(session) if wanted.address else []
        _save(workspace, host, [(draft, choice), *filter(None, [main])])
    if choice.address and not host.shell_knows_session:
        remarks.append(
            f"{host.title} does not tell a command which session it runs in. Its hooks and MCP tools act as {address}, "
            f"and notices name commands with --as; for other commands to do so too, start it with AIM_TEAM={address}."
        )
    if host.name == "gemini" and personal:
        remarks.append(session.say(GEMINI_GAP))
    if checkout := workspace.checkout:
        remarks += _on_commits(checkout, draft.root, personal, changes)
    if not dry_run and (personal or choice != before):
        remarks.append(f"{host.approval} `{workspace.shell.program} doctor` tries everything out.")
    return Done(draft.root, address, changes, remarks)


def _add_hub(session: Session, chosen: Workspace, *, dry_run: bool) -> list[str]:
    location = chosen.require_hub()
    name = chosen.hub_name or other_hubs.free_name(chosen, location)
    if not dry_run:
        other_hubs.add(session, name, location)
    covers = f"The hooks and tools {'would ' * dry_run}cover {location.name} too, under the name {name}."
    return [session.say(f"{covers} See " + do("hub list") + ".")]


def _changes(draft: SettingsFiles, main: tuple[SettingsFiles, HostChoice] | None) -> list[FileChange]:
    outside = [each._replace(name=str(main[0].root / each.name)) for each in main[0].changes()] if main else []
    return draft.changes() + outside


def _save(workspace: Workspace, host: Host, drafts: list[tuple[SettingsFiles, HostChoice]]) -> None:
    checkout = workspace.checkout
    for draft, choice in drafts:
        choices.write(workspace.environment, draft.root, host.name, choice)
        if checkout:
            top = checkout.root if draft.root == project_root(workspace) else checkout.primary_root
            created = [(draft.root / each.name).relative_to(top) for each in draft.changes() if each.before is None]
            for path in created:
                identity.keep_out_of_commits(checkout, checkout.root / path)
        draft.save()


def _on_commits(checkout: Checkout, root: Path, personal: list[FileChange], changes: list[FileChange]) -> list[str]:
    """Files that were there already are the user's, so whether Git takes them is not ours to change."""
    remarks = []
    updated = [each.name for each in personal if each.action == "updated"]
    if shared := [name for name in updated if checkout.would_commit(root / name)]:
        remarks.append(f"Keep this machine's paths out of commits: Git does not ignore {' or '.join(shared)}.")
    for each in changes:
        if each.action == "created" and "/" not in each.name and each.name.endswith(".md"):
            remarks.append(f"Git ignores the new {each.name}. To share it: git add --force {each.name}")
    return remarks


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
    before = settings.chosen(draft, host, workspace.environment)
    settings.drop_team_variable(draft, host, before.address, None)
    settings.set_shell_variable(draft, host, "AIM_HUB", before.hub, None)
    settings.set_server(draft, host, wanted=False)
    stays = not choices.main_root(workspace) and main_checkout.serves_worktrees(workspace, host)
    if not stays:
        settings.set_hooks(draft, host, wanted=False)
    instructions.remove(draft, host)
    main = main_checkout.give_back(workspace, host)
    if not dry_run:
        _save(workspace, host, [(draft, HostChoice(only_for_worktrees=stays)), *filter(None, [main])])
    remarks = [f"The hooks stay until no worktree needs them: {host.title} reads them only here."] * stays
    return Done(draft.root, before.address or workspace.address, _changes(draft, main), remarks)
