"""Which project a lease is for: one key for every clone and worktree of a repository."""

import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import ChalkboardError, Refused, one_line
from chalkboard.format import layout
from chalkboard.git.checkout import Checkout, find_checkout
from chalkboard.git.location import canonical, locate
from chalkboard.reservations import patterns
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace

LOCAL, PRIVATE = "local/", "private/"
_CLONES_FOLLOWED = 8
# Azure DevOps and Bitbucket Server spell a repository's path differently for SSH and HTTPS.
_TRANSPORT_PARTS = re.compile(r"^(?:v3|scm)/(?=.*/)|(?<=/)_git/")
_KEY = re.compile(r"[\w~%][\w.~%+@/ -]{0,199}")


class Project(NamedTuple):
    key: str
    root: Path
    git_settings: dict[str, str]  # core.ignorecase and aim.*
    folder: Path | None = None  # where patterns are typed, if not in the root
    other_keys: tuple[str, ...] = ()  # what the same origin comes to as it is written here
    derived: bool = False  # the key comes from the origin, and was not set

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.key, *self.other_keys)

    def pattern(self, typed: str) -> str:
        return patterns.from_root(typed, self.root, self.folder or self.root)

    @property
    def ignore_case(self) -> bool:
        return self.git_settings.get("core.ignorecase", "false").lower() in ("true", "yes", "on", "1", "")


def _from_url(url: str) -> str | None:
    """The repository's path on its host. The host is left out, as SSH aliases and ports spell it in many ways."""
    located = canonical(url)
    return _TRANSPORT_PARTS.sub("", located.partition("/")[2].lower()) or located if located else None


def _derive(checkout: Checkout, *, as_written: bool) -> str:
    for _ in range(_CLONES_FOLLOWED):
        if not (origin := checkout.origin_as_written if as_written else checkout.origin):
            break
        if key := _from_url(origin):
            return key
        try:
            source = locate(origin, checkout.primary_root).path
        except ChalkboardError:
            source = None
        if not source:
            break
        # A clone of a folder is the same project as that folder.
        found = find_checkout(source, checkout.environment)
        checkout = found if found and found.root == source else Checkout(source, source, source, checkout.environment)
    home = checkout.common_dir.parent if checkout.common_dir.name == ".git" else checkout.common_dir
    digest = hashlib.sha256(os.fsencode(os.path.normcase(home))).hexdigest()
    return f"{LOCAL}{layout.slug(home.name.removesuffix('.git'))}-{digest[:8]}"


def derived_keys(checkout: Checkout) -> tuple[str, ...]:
    """Both spellings count: `insteadOf` may expand a private short name, or lead to a private mirror."""
    return tuple(dict.fromkeys(one_line(_derive(checkout, as_written=way), 200) for way in (False, True)))


def _chosen(workspace: Workspace) -> str:
    return (workspace.environment.get("AIM_PROJECT") or workspace.settings.get("project") or "").strip()


def keys_of(workspace: Workspace) -> tuple[str, ...]:
    """For a hub that is not told the repository, a digest of its key comes first."""
    keys = _plain_keys(workspace)
    if workspace.shares_repository or workspace.environment.get("AIM_PROJECT"):
        return keys
    return (PRIVATE + hashlib.sha256(keys[0].encode()).hexdigest()[:16], *keys)


def _plain_keys(workspace: Workspace) -> tuple[str, ...]:
    if chosen := _chosen(workspace):
        key = _from_url(chosen) or chosen.lower()
        if not _KEY.fullmatch(key):
            raise Refused("The project key that is set is not a name.", "Use one like acme/shop.", code="bad_project")
        return (key,)
    if not workspace.checkout:
        raise Refused(
            f"{workspace.root} is not in a Git repository, so there is no project whose files to reserve.",
            "Run this inside the repository, or name the project with AIM_PROJECT.",
            code="no_project",
        )
    return derived_keys(workspace.checkout)


def key_of(workspace: Workspace) -> str:
    return keys_of(workspace)[0]


def of(session: Session, git_settings: dict[str, str] | None = None) -> Project:
    workspace, folder = session.workspace, session.environment.folder if session.door.has_folder else None
    keys, checkout = keys_of(workspace), workspace.checkout
    if git_settings is None:
        git_settings = checkout.settings() if checkout else {}
    root = checkout.root if checkout else workspace.root
    return Project(keys[0], root, git_settings, folder, keys[1:], not _chosen(workspace))
