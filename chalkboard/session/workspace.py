"""Who am I, and on which hub? Flags, then the environment, then a binding, then the nearest config."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from chalkboard.base import Environment, Refused, addresses
from chalkboard.base.hints import Shell, do, tip
from chalkboard.git.checkout import Checkout, find_checkout, require_checkout
from chalkboard.git.location import Location, canonical, locate
from chalkboard.session import bindings, config


class Workspace(NamedTuple):
    environment: Environment
    root: Path  # holds `continuity/`
    checkout: Checkout | None
    config_path: Path | None
    settings: dict[str, Any]  # the config's section; it may have arrived with a clone
    location: Location | None
    address: str | None
    shell: Shell  # how a command must be written here to act as this does

    @property
    def continuity(self) -> Path:
        return self.root / "continuity"

    @property
    def on_own_hub(self) -> bool:
        """False when a flag or variable has chosen another hub than the config's."""
        if not ((spelling := self.settings.get("hub_repo")) and self.config_path):
            return True
        return configured_hub(spelling, self.config_path, self.checkout).identity == self.require_hub().identity

    def require_hub(self) -> Location:
        if not self.location:
            raise Refused(
                f"No hub is set here: there is no hub_repo in a {config.CONFIG.as_posix()} at or above {self.root}.",
                "Run " + do("init", team="NAME") + tip("hub", ", with {} URL to share it") + "; or set AIM_HUB.",
                code="no_hub",
            )
        return self.location

    def require_checkout(self) -> Checkout:
        return require_checkout(self.checkout)

    def for_children(self) -> Environment:
        """An environment in which another process acts as this, whatever is written to the config meanwhile."""
        pinned = {"AIM_TEAM": self.address, "AIM_STATE_DIR": str(self.environment.state)}
        if hub := self.location:
            pinned["AIM_HUB"] = hub.urls[0] if len(hub.urls) == 1 else hub.name
        given = {name: value for name, value in pinned.items() if value}
        return self.environment._replace(variables={**self.environment.variables, **given})

    def for_others(self) -> "Workspace":
        """With hints for a reader who has only this folder, and not our variables."""
        configured = self.address == addresses.fold(self.settings.get("team_id") or "")
        hub = None if self.settings.get("hub_repo") and self.on_own_hub else self.require_hub().name
        return self._replace(shell=self.shell._replace(address=None if configured else self.address, hub=hub))

    def context(self) -> dict[str, str | None]:
        """The repository and branch that is worked on here, never a local path."""
        if not (checkout := self.checkout):
            return {}
        found = {
            "repository": canonical(checkout.origin or "") or checkout.primary_root.name,
            "branch": checkout.branch,
        }
        return {key: value.encode(errors="replace").decode() if value else None for key, value in found.items()}


def cli_name(settings: dict[str, Any]) -> str | None:
    """The name to print in hints. Agents run hints, so it is one word or path and never a command line."""
    name = settings.get("cli_name")
    return name if name and re.fullmatch(r"[\w./\\][\w./\\:-]{0,79}", name) else None


def configured_hub(spelling: str, config_path: Path, checkout: Checkout | None) -> Location:
    """A relative path that a linked worktree shares with the primary one means the same hub in both."""
    home = config_path.parent.parent
    location = locate(spelling, home)
    if checkout and checkout.primary_root != checkout.root and home.is_relative_to(checkout.root):
        primary = checkout.primary_root / home.relative_to(checkout.root)
        shared = locate(spelling, primary)
        if shared != location and (config.read_section(primary / config.CONFIG) or {}).get("hub_repo") == spelling:
            return shared
    return location


Layer = tuple[Path, dict[str, Any]]  # a config file, and our section of it


def layers(root: Path, checkout: Checkout | None) -> list[Layer]:
    """The configs of the workspace at `root`. Each overrides those before it."""
    homes = [root]
    if checkout and root.is_relative_to(checkout.root):
        inside = root.relative_to(checkout.root)
        shared, own = (config.private_home(folder) / inside for folder in (checkout.common_dir, checkout.git_dir))
        homes = [root, own] if shared == own else [checkout.primary_root / inside, shared, root, own]
    sections = {home: config.read_section(home / config.CONFIG) for home in homes}
    if len(homes) > 2 and homes[0] != root:
        ours, primary = ((sections[home] or {}).get("team_id") for home in (root, homes[0]))
        if ours in (None, primary):  # only Git's copy of a tracked file, so what the main checkout chose comes first
            homes[1:3] = root, homes[1]
    return [(home / config.CONFIG, section) for home in homes if (section := sections[home]) is not None]


def source_of(key: str, found: list[Layer]) -> Path | None:
    return next((path for path, section in reversed(found) if section.get(key)), None)


def _find_config(folder: Path, checkout: Checkout | None) -> tuple[Path, Path | None, dict[str, Any]]:
    """The workspace's root, the config file that names its hub, and its settings."""
    for root in (folder, *folder.parents):
        if found := layers(root, checkout):
            settings = {key: value for _, section in found for key, value in section.items() if value}
            return root, source_of("hub_repo", found) or found[-1][0], settings
    return checkout.root if checkout else folder, None, {}


def discover(
    environment: Environment, hub: str | None = None, address: str | None = None, session: str | None = None
) -> Workspace:
    """Uses no network. A hub or identity that is set nowhere is None; one that is set wrongly raises Refused.

    `session` is the agent host's session id, for a caller that does not have it in its environment.
    """
    folder = environment.folder
    checkout = find_checkout(folder, environment)
    root, config_path, settings = _find_config(folder, checkout)
    location = None
    if chosen := hub or environment.get("AIM_HUB"):
        location = locate(chosen, folder)
    elif config_path and settings.get("hub_repo"):
        location = configured_hub(settings["hub_repo"], config_path, checkout)
    name = (
        address
        or environment.get("AIM_TEAM")
        or bindings.bound(environment, location, session)
        or settings.get("team_id")
    )
    acting = addresses.parse(name) if name else None
    shell = Shell(
        cli_name(settings) or environment.program, address and acting, location.name if hub and location else None
    )
    return Workspace(environment, root, checkout, config_path, settings, location, acting, shell)
