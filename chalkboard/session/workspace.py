"""Who am I, and on which hub? Flags, then the environment, then a binding, then the nearest config."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from chalkboard.base import addresses, hints
from chalkboard.base.errors import Refused
from chalkboard.git.checkout import Checkout, find_checkout
from chalkboard.git.location import Location, locate
from chalkboard.session import bindings, config


class Workspace(NamedTuple):
    root: Path  # holds `continuity/`
    checkout: Checkout | None
    config_path: Path | None
    settings: dict[str, Any]  # the config's section; it may have arrived with a clone
    location: Location | None
    address: str | None

    @property
    def continuity(self) -> Path:
        return self.root / "continuity"

    @property
    def cli_name(self) -> str | None:
        """The name to print in hints. Agents run hints, so it is one word or path and never a command line."""
        name = self.settings.get("cli_name")
        return name if name and re.fullmatch(r"[\w./\\][\w./\\:-]{0,79}", name) else None

    def require_hub(self) -> Location:
        if not self.location:
            raise Refused(
                f"No hub is set here: there is no hub_repo in a {config.CONFIG.as_posix()} at or above {self.root}.",
                f"Run `{hints.command('init --team NAME [--hub URL]')}`, or give --hub or AIM_HUB.",
                code="no_hub",
            )
        return self.location


def _find_config(folder: Path, checkout: Checkout | None) -> tuple[Path, Path | None, dict[str, Any]]:
    """The workspace's root, its config file and our section of it."""
    for root in (folder, *folder.parents):
        homes = [root]
        if checkout and root.is_relative_to(checkout.root):
            homes.append(checkout.primary_root / root.relative_to(checkout.root))
        for home in dict.fromkeys(homes):
            if (section := config.read_section(home / config.CONFIG)) is not None:
                return root, home / config.CONFIG, section
    return checkout.root if checkout else folder, None, {}


def discover(
    folder: Path | None = None, hub: str | None = None, address: str | None = None, session: str | None = None
) -> Workspace:
    """Uses no network. A hub or identity that is set nowhere is None; one that is set wrongly raises Refused.

    `session` is the agent host's session id, for a caller that does not have it in its environment.
    """
    folder = (folder or Path.cwd()).resolve()
    checkout = find_checkout(folder)
    root, config_path, settings = _find_config(folder, checkout)
    location = None
    if chosen := hub or os.environ.get("AIM_HUB"):
        location = locate(chosen, folder)
    elif config_path and settings.get("hub_repo"):
        location = locate(settings["hub_repo"], config_path.parent.parent)
    name = address or os.environ.get("AIM_TEAM") or bindings.bound(location, session) or settings.get("team_id")
    return Workspace(root, checkout, config_path, settings, location, addresses.parse(name) if name else None)
