"""Who am I, and on which hub? Flags, then the environment, then a binding, then the nearest config."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from chalkboard.base import Environment, Refused, addresses, one_line
from chalkboard.base.hints import Shell, do, tip
from chalkboard.git.checkout import Checkout, find_checkout, require_checkout
from chalkboard.git.location import Location, canonical, locate
from chalkboard.session import bindings, config, hub_list
from chalkboard.session.hub_list import HOME, NamedHub


class Workspace(NamedTuple):
    environment: Environment
    root: Path  # holds `continuity/`
    checkout: Checkout | None
    config_path: Path | None
    settings: dict[str, Any]  # the config's section; it may have arrived with a clone
    location: Location | None
    address: str | None
    shell: Shell  # how a command must be written here to act as this does
    home: Location | None = None  # the workspace's own hub, whichever was chosen
    named_hubs: tuple[NamedHub, ...] = ()

    @property
    def hub_list_path(self) -> Path:
        return hub_list.path_for(self.environment, self.root, self.checkout)

    @property
    def is_away(self) -> bool:
        """Whether a flag or variable has chosen another hub than the workspace's own."""
        if not self.location or self.location is self.home:
            return False
        if not self.home:
            return any(each.location.identity == self.location.identity for each in self.named_hubs)
        return self.home.identity != self.location.identity

    @property
    def named_hub(self) -> NamedHub | None:
        """The chosen hub, if it is one of those that were added."""
        chosen = self.require_hub().identity if self.named_hubs and self.is_away else None
        return next((each for each in self.named_hubs if each.location.identity == chosen), None)

    @property
    def hub_name(self) -> str | None:
        """None where there is only one hub, and for one that has no name."""
        if self.is_away:
            return named.name if (named := self.named_hub) else None
        return HOME if self.named_hubs else None

    @property
    def shares_repository(self) -> bool:
        """Whether this hub may be told the repository and branch."""
        return not self.is_away or bool((named := self.named_hub) and named.share_repository)

    def at(self, name: str) -> "Workspace":
        """With the hub of that name chosen, as by a flag."""
        name = name.strip().lower()
        if not (location := _named(name, self.home, self.named_hubs)):
            raise _no_such_name(name, self.named_hubs)
        return self._replace(location=location, shell=self.shell._replace(hub=name))

    def covering(self) -> "Workspace":
        """With no hub chosen, so that all are covered."""
        return self._replace(location=self.home, shell=self.shell._replace(hub=None))

    def covered(self) -> list["Workspace"]:
        """This at its own hub and at each that this address has joined. Empty if there is one, or one was chosen."""
        if not (self.named_hubs and self.home) or self.shell.hub or self.is_away:
            return []
        others = [self.at(each.name) for each in self.named_hubs if self.address in each.joined]
        others = [each for each in others if each.is_away]
        return [self.at(HOME), *others] if others else []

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
        hub = self.named_hub.name if self.named_hub else None if self.named_hubs and not self.is_away else hub
        return self._replace(shell=self.shell._replace(address=None if configured else self.address, hub=hub))

    def context(self) -> dict[str, str | None]:
        """The repository and branch that is worked on here, never a local path."""
        if not (checkout := self.checkout):
            return {}
        if not self.shares_repository:
            return {"repository": None, "branch": None}
        found = {
            "repository": canonical(checkout.origin or "") or checkout.primary_root.name,
            "branch": checkout.branch,
        }
        return {key: value.encode(errors="replace").decode() if value else None for key, value in found.items()}


def _named(name: str, home: Location | None, named_hubs: tuple[NamedHub, ...]) -> Location | None:
    return home if name == HOME else next((each.location for each in named_hubs if each.name == name), None)


def _no_such_name(name: str, named_hubs: tuple[NamedHub, ...]) -> Refused:
    names = ", ".join([HOME, *(each.name for each in named_hubs)])
    hint = f"The names here are: {names}. To add one: " + do("hub add", "NAME", "URL")
    return Refused(f"No hub is named {one_line(name, 40)!r}.", hint, code="bad_hub")


def _chosen_hub(typed: str, folder: Path, home: Location | None, named_hubs: tuple[NamedHub, ...]) -> Location:
    if named_hubs and re.fullmatch(r"[\w-]+", name := typed.strip().lower()):
        if location := _named(name, home, named_hubs):
            return location
        if not (folder / typed).exists():  # mail to a misspelt name would be queued for ever
            raise _no_such_name(name, named_hubs)
    return locate(typed, folder)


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
    named_hubs = hub_list.read(hub_list.path_for(environment, root, checkout))
    chosen, home = hub or environment.get("AIM_HUB"), None
    if config_path and settings.get("hub_repo"):
        try:
            home = configured_hub(settings["hub_repo"], config_path, checkout)
        except Refused:
            if not chosen:
                raise
    elif variable := environment.get("AIM_HUB"):
        with suppress(Refused):
            home = _chosen_hub(variable, folder, None, named_hubs)
    location = _chosen_hub(chosen, folder, home, named_hubs) if chosen else home
    added = [each.location.identity for each in named_hubs]
    if not settings.get("hub_repo"):  # then the hub that is given is its own, unless that is one that was added
        home = next((each for each in (home, location) if each and each.identity not in added), None)
    name = (
        address
        or environment.get("AIM_TEAM")
        or bindings.bound(environment, location, session)
        or (named_hubs and location != home and bindings.bound(environment, home, session))
        or settings.get("team_id")
    )
    acting = addresses.parse(name) if name else None
    shell = Shell(cli_name(settings) or environment.program, address and acting)
    found = Workspace(environment, root, checkout, config_path, settings, location, acting, shell, home, named_hubs)
    return found._replace(shell=shell._replace(hub=found.hub_name or location.name)) if hub and location else found
