"""What `setup` chose for one host in one folder.

It is kept in the user's config folder, because hosts apply one checkout's settings to its worktrees, and pass the
variables set there on to every agent that is started from theirs.
"""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Environment, files
from chalkboard.session.workspace import Workspace


class HostChoice(NamedTuple):
    address: str | None = None
    hub: str | None = None
    per_session: bool = False
    only_for_worktrees: bool = False  # the hooks are in this main checkout only because Codex looks nowhere else


def project_root(workspace: Workspace) -> Path:
    """Where a host looks for its settings. Our config may lie above that, serving several repositories."""
    checkout = workspace.checkout
    return checkout.root if checkout and not workspace.root.is_relative_to(checkout.root) else workspace.root


def main_root(workspace: Workspace) -> Path | None:
    """In a linked worktree, what `project_root` is in the main checkout."""
    checkout = workspace.checkout
    if not checkout or checkout.primary_root == checkout.root:
        return None
    return checkout.primary_root / project_root(workspace).relative_to(checkout.root)


def path(environment: Environment, root: Path, host: str) -> Path:
    return environment.config / "hosts" / f"{hashlib.sha256(bytes(root)).hexdigest()[:16]}.{host}.json"


def read(environment: Environment, root: Path, host: str) -> HostChoice:
    stored = files.read_notes(path(environment, root, host))
    return HostChoice(**{name: stored[name] for name in HostChoice._fields if name in stored})


def write(environment: Environment, root: Path, host: str, choice: HostChoice) -> None:
    file = path(environment, root, host)
    if choice == HostChoice():
        files.remove(file)
    elif choice != read(environment, root, host):
        file.parent.mkdir(parents=True, exist_ok=True)
        files.write_atomically(file, json.dumps({"folder": str(root), **choice._asdict()}).encode(), mode=0o600)
