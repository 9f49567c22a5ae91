import difflib

import click

from aim_cli import context, output, parsing
from aim_cli.hosts import installing
from aim_cli.hosts.catalog import HOSTS
from aim_cli.hosts.settings_files import FileChange


def _diff(change: FileChange) -> str:
    # The settings around ours may hold the user's keys, so neither context nor a line that only gains a comma is shown.
    before, after = ((text or "").splitlines() for text in (change.before, change.after))
    matcher = difflib.SequenceMatcher(a=[old.rstrip(",") for old in before], b=[new.rstrip(",") for new in after])
    shown: list[str] = []
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            shown += [f"-{line}" for line in before[old_start:old_end]]
            shown += [f"+{line}" for line in after[new_start:new_end]]
    return "\n".join(shown)


@click.command("setup")
@click.argument("host", type=click.Choice(list(HOSTS), case_sensitive=False))
@click.option("--briefing", is_flag=True, help="Also put the briefing into AGENTS.md, CLAUDE.md or GEMINI.md.")
@click.option("--no-mcp", is_flag=True, help="Install the hooks only.")
@click.option("--per-session/--no-per-session", default=None, help="Give each new session a name of its own.")
@click.option("--unattended", is_flag=True, help="Have the host wait for the MCP tools, and call them without asking.")
@click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
@click.option("--remove", is_flag=True, help="Take out everything that setup added.")
@parsing.common_options
def command(
    host: str, briefing: bool, no_mcp: bool, per_session: bool | None, unattended: bool, dry_run: bool, remove: bool
) -> None:
    """Have an agent host announce mail, warn of reserved files and offer the MCP tools, in this project.

    Merges into the host's own files, keeps everything else in them, and is safe to run again. With --as, that host has
    its own lasting identity.
    """
    workspace = context.session().workspace
    if remove:
        done = installing.remove(workspace, HOSTS[host], dry_run=dry_run)
    else:
        address, hub = output.chosen.get("address"), output.chosen.get("hub")
        wanted = installing.Wanted(address, hub, briefing, not no_mcp, per_session, unattended)
        done = installing.install(workspace, HOSTS[host], wanted, dry_run=dry_run)
    for remark in done.remarks:
        output.remark(remark)
    files = [
        {"path": str(done.root / each.name), "action": each.action} | ({"diff": _diff(each)} if dry_run else {})
        for each in done.changes
    ]
    lines = [
        f"would be {file['action']}: {file['path']}\n{file['diff']}" if dry_run else f"{file['action']}: {file['path']}"
        for file in files
    ]
    unchanged = f"{HOSTS[host].title} {'was not' if remove else 'is already'} set up here; nothing changed."
    if not remove and (output.chosen.get("address") or per_session is not None):
        unchanged = (
            f"{HOSTS[host].title} is set up here as {done.address}"
            + (", with a name for each session" if per_session else "")
            + "."
        )
    result = {"host": host, "address": done.address, "dry_run": dry_run, "files": files, "remarks": done.remarks}
    output.emit(result, "\n".join(lines) or unchanged)
