from typing import Annotated

from chalkboard.actions import Action, Answer, Input
from chalkboard.base import Refused, count, do
from chalkboard.delivery import moving
from chalkboard.delivery.hub import Hub
from chalkboard.git import project_settings
from chalkboard.git.location import locate
from chalkboard.session import Session, config, hub_list
from chalkboard.session.new_address import carry


class MoveHub(Action[None], command="hub move"):
    """Follow the hub to URL, taking queued mail and keys along.

    Run it in each workspace. If URL is an empty repository, this machine's copy of the hub is pushed there first.
    """

    url: Annotated[str, Input(metavar="URL", positional=True, local=True)]

    def run(self, session: Session) -> Answer[None]:
        workspace, old = session.workspace, session.hub
        new = Hub(locate(self.url, session.environment.folder), session.environment)
        name, carried, filled = new.location.name, 0, False
        with project_settings.adopting(workspace.checkout, new.location) as adopted:
            new.sync()
        session.remark(*adopted)
        if old.location.key != new.location.key:
            if filled := not new.index.tip:
                _fill(session, new)
            if old.index.tip and not moving.is_same_hub(old, new):
                raise Refused(
                    f"{name} is another hub: it shares no history with {old.location.name}.",
                    "Check the address. To join it and leave the queue behind: " + do("init", hub=name),
                    code="other_hub",
                )
            carried = carry(old, new)
        if workspace.config_path and workspace.on_own_hub:
            config.update_section(workspace.config_path, {"hub_repo": name})
        if named := workspace.named_hub:
            with hub_list.editing(workspace.hub_list_path) as hubs:
                hubs[named.name] = hubs.get(named.name, named)._replace(location=new.location)
        if session.environment.get("AIM_HUB"):
            session.warn("AIM_HUB overrides the config. Set it to the new address.")
        delay = new.try_sync()
        queued = len(new.outbox.names())
        lines = [f"Pushed this machine's copy of the hub to {name}."] * filled
        lines.append(f"The hub is now {name}. {count(carried, 'queued operation')} came along; {queued} still queued.")
        lines += [str(delay)] * bool(delay)
        lines.append("Do the same in every other workspace, and restart any daemon.")
        fields = {"hub": name, "previous": old.location.name, "filled": filled, "carried": carried, "queued": queued}
        return Answer(None, fields, "\n".join(lines))


def _fill(session: Session, new: Hub) -> None:
    old = session.hub
    offline = old.try_sync()
    if not old.index.tip:
        cause = f"{new.location.name} is empty, and this machine has no copy of {old.location.name}."
        raise Refused(cause, "Move the hub from a machine that has one, then run this again.", code="no_copy")
    if lack := session.fetch_history(offline=offline):
        raise Refused(lack.cause, "Move the hub from a machine that has all of it.", code="no_copy")
    if offline:
        session.warn(f"what reached the old hub after this machine's last sync is not in its copy. {offline.cause}")
    moving.fill(old, new)
    new.sync()
