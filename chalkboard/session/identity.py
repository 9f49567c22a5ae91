"""Giving a workspace its identity, in a file that is that work tree's alone."""

import re
from pathlib import Path

from chalkboard.base import Environment, addresses
from chalkboard.base.environment import read_json
from chalkboard.git.checkout import Checkout
from chalkboard.git.location import Location
from chalkboard.session import bindings, config
from chalkboard.session.workspace import Workspace, configured_hub, layers, source_of

# What makes a process act as someone, whichever folder it is in.
VARIABLES = ("AIM_TEAM", "TMUX_PANE", *bindings.SESSION_VARIABLES)


def for_another(environment: Environment, folder: Path) -> Environment:
    """The environment of an agent that works in `folder`, and is not this process."""
    variables = {name: value for name, value in environment.variables.items() if name not in VARIABLES}
    return environment._replace(variables=variables, folder=folder)


def root_for(workspace: Workspace) -> Path:
    """Where an identity is set. A config found above this checkout, or above a plain folder, is someone else's."""
    top = workspace.checkout.root if workspace.checkout else workspace.environment.folder
    return workspace.root if workspace.config_path and workspace.root.is_relative_to(top) else top


def hub_at(root: Path, checkout: Checkout | None) -> Location | None:
    found = layers(root, checkout)
    path = source_of("hub_repo", found)
    return configured_hub(dict(found)[path]["hub_repo"], path, checkout) if path else None


def _private(git_dir: Path, root: Path, checkout: Checkout) -> Path:
    return config.private_home(git_dir) / root.relative_to(checkout.root) / config.CONFIG


def own(root: Path, checkout: Checkout) -> str | None:
    """The identity that was set in this very work tree, and neither inherited nor checked out."""
    found, plain = layers(root, checkout), root / config.CONFIG
    path = source_of("team_id", found)
    if path and (path == _private(checkout.git_dir, root, checkout) or (path == plain and not checkout.tracks(plain))):
        return addresses.fold(dict(found)[path]["team_id"])
    return None


def _file_for(root: Path, checkout: Checkout | None) -> Path:
    plain = root / config.CONFIG
    if not checkout:
        return plain
    private = _private(checkout.git_dir, root, checkout)
    if private.exists() or checkout.tracks(plain):
        return private
    if checkout.git_dir == checkout.common_dir:
        return plain
    # A link would lead the change into another work tree's file.
    return plain if config.read_section(plain) is not None and plain.resolve() == plain else private


def keep_out_of_commits(checkout: Checkout, file: Path) -> None:
    checkout.exclude(["/" + re.sub(r"[\\*?\[]", r"\\\g<0>", file.relative_to(checkout.root).as_posix())])


def settle(workspace: Workspace, root: Path, address: str) -> Path:
    """Have the workspace at `root` act as `address` on the hub of `workspace`. Gives the file that says so."""
    checkout, location = workspace.checkout, workspace.require_hub()
    path, known_hub = _file_for(root, checkout), hub_at(root, checkout)
    # A hub that is inherited stays so, and then one `hub move` moves every worktree.
    # Its name holds no credential, which is kept out of a file that may be committed.
    hub = {} if known_hub == location else {"hub_repo": location.name}
    if checkout and path == root / config.CONFIG and read_json(path).keys() <= {config.SECTION}:
        keep_out_of_commits(checkout, path)
    elif checkout and not known_hub and checkout.git_dir != checkout.common_dir and _is_bare(checkout):
        # With no main checkout to ask, the other worktrees find the hub here.
        config.update_section(_private(checkout.common_dir, root, checkout), hub)
        hub = {}
    # Whatever else a config further up has said still holds, or leases would be filed under another project.
    said = {key for _, section in layers(root, checkout) for key in section}
    kept = {key: workspace.settings[key] for key in ("project", "cli_name") if key in workspace.settings.keys() - said}
    is_linked = checkout and checkout.git_dir != checkout.common_dir
    config.update_section(path, {"team_id": address} | hub | (kept if is_linked else {}))
    return path


def _is_bare(checkout: Checkout) -> bool:
    return checkout.git(f"--git-dir={checkout.common_dir}", "rev-parse", "--is-bare-repository").strip() == "true"
