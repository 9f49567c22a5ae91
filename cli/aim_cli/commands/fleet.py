from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from aim_cli import context, output, parsing
from aim_cli.hosts.catalog import HOSTS
from chalkboard.base import Refused, theirs
from chalkboard.base.hints import shell_word
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace

if TYPE_CHECKING:  # `aim --help` loads this module, and GitPython is slow to import
    from chalkboard.fleet.enlisting import Berth

_PROGRAMS = {"cursor": "cursor-agent", "antigravity": "agy"}  # where it is not the host's name

command = parsing.Commands(["fleet"])
command.help = "Run several agents on this repository, each in a Git worktree of its own."


def _set_up(workspace: Workspace, host: str, *, dry_run: bool = False) -> list[str]:
    from aim_cli.hosts import installing
    from chalkboard.session import identity

    wanted = installing.Wanted(None, None, briefing=False, mcp=True)
    planned = installing.install(workspace, HOSTS[host], wanted, dry_run=True)
    if dry_run or not planned.changes:
        return []
    for change in planned.changes:
        if change.before is None:
            identity.keep_out_of_commits(workspace.require_checkout(), planned.root / change.name)
    return installing.install(workspace, HOSTS[host], wanted, dry_run=False).remarks


def _without_ours(workspace: Workspace) -> dict[Path, str | None]:
    from aim_cli.hosts import installing

    found = dict[Path, str | None]()
    for host in HOSTS.values():
        with suppress(Refused):  # a file that cannot be understood counts as the user's work
            undone = installing.remove(workspace, host, dry_run=True)
            found |= {undone.root / change.name: change.after for change in undone.changes}
    return found


def _guard(session: Session) -> None:
    from chalkboard.actions.guard import InstallGuard

    try:
        installed = InstallGuard(in_husky_scripts=False).perform(session)
    except Refused as refusal:
        session.warn(f"the commit guard is not installed. {refusal}")
    else:
        if installed.value:
            session.remark(installed.text)


def _start_in_tmux(session: Session, berths: "Sequence[Berth]", program: str) -> tuple[str, list[str]]:
    from aim_cli import tmux_windows
    from chalkboard.roster import sightings

    name = tmux_windows.session_for(session.workspace.require_checkout())
    stopped = [berth for berth in berths if not sightings.is_running(session, berth.address)]
    return name, tmux_windows.start(session.environment, name, stopped, program)


@command.command("add")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option(
    "--host", type=click.Choice(list(HOSTS), case_sensitive=False), help="Set this agent host up for them and for you."
)
@click.option("--tmux", is_flag=True, help="Start the host for each, in a tmux window.")
@parsing.common_options
def add(names: tuple[str, ...], host: str | None, tmux: bool) -> None:
    """Give each NAME a worktree, a branch, an address and the commit guard, and say how to start it.

    Adopts a worktree whose identity, branch or folder has that name. It is safe to run again.
    """
    from aim_cli import tmux_windows
    from chalkboard.fleet import enlisting
    from chalkboard.rules.people import People

    if tmux and not host:
        raise click.UsageError("--tmux needs --host, to know what to start.")
    session, program = context.open_session(), _PROGRAMS.get(host or "", host or "")
    session.workspace.require_checkout()
    if tmux:
        tmux_windows.require_programs(session.environment, program)
    if host:
        _set_up(session.workspace, host, dry_run=True)
    berths = enlisting.add(session, names)
    _guard(session)
    if host:
        workspaces = [session.workspace, *(berth.workspace for berth in berths)]
        session.remark(*dict.fromkeys(remark for workspace in workspaces for remark in _set_up(workspace, host)))

    if any(berth.created for berth in berths) and not People(session.index).exist():
        session.remark("To approve and pause as a person, run " + theirs("person add", "NAME") + " before they start.")

    agents = [
        {"address": each.address, "folder": str(each.workspace.root), "branch": each.branch, "created": each.created}
        for each in berths
    ]
    result: dict[str, object] = {"agents": agents, "host": host}
    names_shown = ", ".join(berth.address for berth in berths)
    if tmux:
        name, started = _start_in_tmux(session, berths, program)
        result |= {"tmux_session": name, "started": started}
        lines = [
            f"{each.address}: {'started' if each.address in started else 'already running'} in {each.workspace.root}"
            for each in berths
        ]
        lines.append(f"To see them: tmux {'switch' if session.environment.get('TMUX') else 'attach'} -t {name}")
    else:
        lines = [f"Ready: {names_shown}. Start each in a terminal of its own:"]
        lines += [f"  cd {shell_word(str(each.workspace.root))}" + f" && {program}" * bool(host) for each in berths]
        if session.environment.get("AIM_TEAM"):
            session.warn("AIM_TEAM overrides a worktree's identity. Unset it where you start them.")
    output.emit(result, "\n".join(lines))


@command.command("remove")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--force", is_flag=True, help="Discard uncommitted and unmerged work.")
@parsing.common_options
def remove(names: tuple[str, ...], force: bool) -> None:
    """Retire each NAME, and delete its worktree and branch. Refuses if uncommitted or unmerged work would be lost."""
    from chalkboard.fleet import removing

    agents, lines = [], []
    for gone in removing.remove(context.open_session(), names, _without_ours, force=force):
        agents.append(gone._asdict() | {"folder": gone.folder and str(gone.folder)})
        deleted = [str(gone.folder)] if gone.folder else []
        deleted += [f"the branch {gone.branch}, which was at {gone.commit[:12]}"] if gone.commit else []
        lines += [gone.summary] + [f"  Deleted {' and '.join(deleted)}."] * bool(deleted)
    output.emit({"agents": agents}, "\n".join(lines))
