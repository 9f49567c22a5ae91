"""What a worktree needs in the main checkout. Codex reads hooks only from there, and Claude Code from there too."""

from contextlib import suppress
from pathlib import Path

from aim_cli.hosts import choices, settings
from aim_cli.hosts.catalog import Host
from aim_cli.hosts.choices import HostChoice
from aim_cli.hosts.settings_files import SettingsFiles
from chalkboard.base import Refused
from chalkboard.session.workspace import Workspace


def prepare(workspace: Workspace, host: Host) -> tuple[SettingsFiles, HostChoice] | None:
    """Give it hooks that serve any worktree, and take out of its settings an identity that an earlier version wrote."""
    root = choices.main_root(workspace)
    if not (root and root.is_dir() and host.name in ("claude", "codex")):
        return None
    draft = SettingsFiles(root, workspace.environment)
    if host.name == "claude" and "hook claude" not in draft.read(host.hooks_file):
        return None
    choice, present = settings.chosen(draft, host, workspace.environment), settings.installed_hooks(draft, host)
    if host.name == "claude":
        if not any(each.call.option("--as") or each.call.option("--hub") for each in present):
            return None
        settings.drop_team_variable(draft, host, choice.address, None)
    settings.set_hooks(draft, host, wanted=True)
    return draft, choice if present else choice._replace(only_for_worktrees=True)


def serves_worktrees(workspace: Workspace, host: Host) -> bool:
    """Whether a linked worktree, other than this one, depends on the main checkout's hooks."""
    if not ((checkout := workspace.checkout) and host.name == "codex"):
        return False
    inside = choices.project_root(workspace).relative_to(checkout.root)
    listed = checkout.git("worktree", "list", "--porcelain").splitlines()
    for top in [Path(line.removeprefix("worktree ")) for line in listed if line.startswith("worktree ")][1:]:
        with suppress(Refused):
            draft = SettingsFiles(top / inside, workspace.environment)
            if top.resolve() != checkout.root and settings.installed_hooks(draft, host):
                return True
    return False


def give_back(workspace: Workspace, host: Host) -> tuple[SettingsFiles, HostChoice] | None:
    """Take out hooks that were put there for worktrees alone, when the last of those goes."""
    root = choices.main_root(workspace)
    if not (root and choices.read(workspace.environment, root, host.name).only_for_worktrees):
        return None
    if serves_worktrees(workspace, host):
        return None
    draft = SettingsFiles(root, workspace.environment)
    settings.set_hooks(draft, host, wanted=False)
    return draft, HostChoice()
