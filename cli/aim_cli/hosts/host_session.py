"""Who a host's session is. Its hooks settle that and bind it; its MCP server and its shell commands then follow."""

import os
import re
import time
from contextlib import suppress

from aim_cli.hosts import choices
from aim_cli.hosts.catalog import HOSTS
from aim_cli.hosts.choices import HostChoice
from aim_cli.hosts.quick import TRIAL, HostEvent
from chalkboard.base import Environment, Refused, addresses
from chalkboard.session import Session, bindings, identity, lineage
from chalkboard.session.bindings import Anchor, Binding, Origin
from chalkboard.session.processes import Process
from chalkboard.session.workspace import Workspace, discover

_KEPT_SECONDS = 30 * 86400


def _has_own_identity(workspace: Workspace) -> bool:
    return bool(workspace.checkout and identity.own(workspace.root, workspace.checkout))


def _is_main_checkout_s(workspace: Workspace, host: str, address: str) -> bool:
    """Earlier versions wrote `--as` into the hooks, and hosts run the main checkout's hooks in its worktrees too."""
    main, own = choices.main_root(workspace), choices.project_root(workspace)
    if not (main and _has_own_identity(workspace)):
        return False
    naming = re.compile(rf"hook {host}\b.* --as '?{re.escape(address)}['\" ]".encode())
    paths = [root / HOSTS[host].hooks_file for root in (main, own)]
    return [path.is_file() and bool(naming.search(path.read_bytes())) for path in paths] == [True, False]


class HostSession:
    """`hub` and `address` are what the command line gave."""

    def __init__(
        self, environment: Environment, host: str, session_id: str | None, hub: str | None, address: str | None
    ) -> None:
        self._environment, self._host, self._id = environment, host, session_id or ""
        self._anchor = Anchor("session", session_id) if session_id else None
        here = discover(environment, hub, address, session_id)
        self.choice_path = choices.path(environment, choices.project_root(here), host)
        self._choice = self._chosen(here)
        self._hub = hub or (None if environment.get("AIM_HUB") else self._choice.hub)
        if here.named_hubs and here.settings.get("hub_repo") and here.home and self._hub == here.home.name:
            self._hub = None  # set up before there were others, which it must not hide
        self._address, self._others = address, set(lineage.recall(environment, self._id).get("others", ()))
        if address and _is_main_checkout_s(here, host, address):
            self._address = None
            self._others.add(address)
        self._location = (here if self._hub == hub else discover(environment, self._hub, address, session_id)).location

    def _chosen(self, here: Workspace) -> HostChoice:
        """A worktree that has no identity and no choice of its own names its sessions if the main checkout does."""
        root, main = choices.project_root(here), choices.main_root(here)
        choice = choices.read(self._environment, root, self._host)
        if main and choice == HostChoice() and choices.read(self._environment, main, self._host).per_session:
            return HostChoice(per_session=not _has_own_identity(here))
        return choice

    @property
    def binding(self) -> Binding | None:
        return bindings.find(self._environment, self._location, self._anchor) if self._location else None

    @property
    def _inherits_team(self) -> bool:
        return addresses.fold(self._environment.get("AIM_TEAM")) in self._others

    @property
    def _is_told_who(self) -> bool:
        return bool(self._environment.get("AIM_TEAM")) and not self._inherits_team

    def workspace(self) -> Workspace:
        """The first of: `--as`, AIM_TEAM unless it is another agent's, a binding, the choice of `setup`, the folder."""
        environment, address, binding = self._environment, self._address, self.binding
        if self._inherits_team:
            environment = environment._replace(variables={**environment.variables, "AIM_TEAM": ""})
        if binding and binding.origin == Origin.NAMED and not self._is_told_who:
            address = binding.address
        elif not (address or self._is_told_who or (binding and binding.origin == Origin.ASKED)):
            address = self._choice.address
        found = discover(environment, self._hub, address, self._id or None)
        # The agent's shell still has that variable, so the commands that we name must override it.
        return found._replace(shell=found.shell._replace(address=found.address)) if self._inherits_team else found

    def settle(self, event: HostEvent, process: Process | None) -> Session | None:
        """From a hook. None outside a workspace."""
        environment, location, anchor = self._environment, self._location, self._anchor
        if not (location and (found := self.workspace()).address):
            return None
        if not anchor or self._id.startswith(TRIAL):
            return Session(found)
        earlier = lineage.served_by(environment, process)
        parents = [lineage.recall(environment, each) for each in lineage.enter(environment, self._id, process)]
        self._others |= {parent["address"] for parent in parents if parent.get("hub") == location.key}
        binding = self.binding
        if binding and binding.origin == Origin.SETUP and binding.address != self._choice.address:
            bindings.unbind(environment, location, [anchor])
        session = Session(self.workspace())
        if self._needs_a_name(session):
            self._name(session, anchor, earlier if event.fields.get("source") == "clear" else None)
            session = Session(self.workspace(), hub=session.hub)
        elif self._choice.address and not self.binding:
            bindings.bind(environment, location, anchor, self._choice.address, Origin.SETUP)
        others = sorted(self._others)
        lineage.remember(environment, self._id, address=session.chosen_address, hub=location.key, others=others)
        if event.moment == "start":
            self._tidy_up(session)
        return session

    def _needs_a_name(self, session: Session) -> bool:
        if self._is_told_who or ((binding := self.binding) and binding.origin != Origin.SETUP):
            return False
        if not HOSTS[self._host].shell_knows_session or "~" in session.chosen_address:
            return False
        # A child agent would read its parent's mail, and hold its parent's files.
        in_pane = bindings.find(self._environment, session.hub.location, bindings.pane(self._environment))
        return session.chosen_address in self._others or (self._choice.per_session and not (in_pane or self._address))

    def _name(self, session: Session, anchor: Anchor, cleared: str | None) -> None:
        """An agent whose context is cleared keeps its name, since others know it by that."""
        from chalkboard.roster import session_names

        session.hub.make_folder()
        before = bindings.find(self._environment, session.hub.location, Anchor("session", cleared or ""))
        session_names.assign(session, anchor, before.address if before and before.origin == Origin.NAMED else None)

    def _tidy_up(self, session: Session) -> None:
        if self._inherits_team and self._host == "claude" and (script := os.environ.get("CLAUDE_ENV_FILE")):
            with open(script, "a", encoding="utf-8") as file:
                file.write("unset AIM_TEAM\n")
        for old in bindings.every(self._environment, session.hub.location) if self._choice.address else ():
            if old.origin == Origin.SETUP and old.anchor != self._anchor and old.since < time.time() - _KEPT_SECONDS:
                with suppress(Refused):  # a hook binds it again if it is still in use
                    bindings.unbind(self._environment, session.hub.location, [old.anchor])
