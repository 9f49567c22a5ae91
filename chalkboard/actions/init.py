from pathlib import Path
from typing import Annotated, NamedTuple

from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.base import Environment, Hint, Refused, TryLater, addresses, do, theirs
from chalkboard.delivery.hub import Hub
from chalkboard.format.invitation import Invitation, parse
from chalkboard.git import failures, mirror, project_settings
from chalkboard.git.location import Location, locate
from chalkboard.mail import unread_file
from chalkboard.roster import cards, invitations
from chalkboard.rules import directory, hub_policy, rival_claims
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session, identity, new_address
from chalkboard.session.workspace import Workspace, discover, layers


class Joined(NamedTuple):
    team: str
    hub: str
    config: str
    created_hub: bool
    first_generation: bool
    status: str  # joined, or queued
    remarks: list[str]


def _embedded(environment: Environment) -> Location:
    """One for this user, so that every workspace that names no hub meets the others."""
    return locate(str(environment.data / "hub.git"), environment.folder)


def _first_sync(hub: Hub, invitation: Invitation | None) -> tuple[TryLater | None, list[str]]:
    """Why the hub could not be read, which stops only an invited machine; and warnings."""
    try:
        if invitation:
            return None, invitations.fetch(hub, invitation)
        offline = hub.try_sync()
    except TryLater as error:
        offline = error
    if offline and offline.code in (failures.MISSING, failures.CREDENTIALS):
        raise Refused(offline.cause, offline.advice, code=offline.code)
    if offline and invitation:
        raise offline
    return offline, []


def join(
    asker: Session,
    team: str | None,
    description: str | None = None,
    ssh_key: Path | None = None,
    invitation: Invitation | None = None,
) -> Joined:
    environment, shell = asker.environment, asker.workspace.shell
    folder, found = environment.folder, asker.workspace
    found = found._replace(address=addresses.parse(team)) if team else found
    address = found.address
    if not address:
        raise Refused("No team was named.", "Run " + do("init", team="NAME") + ".", code="no_identity")
    if addresses.team_of(address) in addresses.RESERVED or "~" in address:
        raise Refused(f"{address} is reserved, so no team can take it.", "Choose another name.", code="bad_address")
    root = identity.root_for(found)
    layers(root, found.checkout)  # a broken config is refused before the hub is touched
    location = found.location or _embedded(environment)
    if invitation and not (shell.hub or environment.get("AIM_HUB")):
        location = locate(invitation.hub, folder)
    remarks = list[Hint | str]()
    if not invitation and location.path and not (location.path.is_dir() and any(location.path.iterdir())):
        if not location.path.is_file() and (shell.hub or not found.location):
            mirror.create_hub(location.path, environment)
        remarks += [f"Created a new hub at {location.path}."] if location.path.is_dir() else []

    session = Session(found._replace(location=location), asker.door)
    with project_settings.adopting(found.checkout, location) as adopted:
        offline, warnings = _first_sync(session.hub, invitation)
    remarks += [*adopted, *(f"warning: {warning}" for warning in warnings)]
    if invitation:
        invitations.accept(session, invitation)
    if disputes := KeyHistory(session.index).disputes:
        remarks.append(f"warning: {rival_claims.describe(disputes)} " + rival_claims.CURE)
    address = session.address
    created = not offline and hub_policy.needs_setting_up(session.index)
    try:
        directory.require_distinct(session.index, address)
    except Refused as doubt:
        remarks.append(f"Joining as a new team, though the hub has {' and '.join(doubt.details['suggestions'])}.")
    previous = identity.hub_at(root, found.checkout)
    remarks += new_address.follow_or_warn(Hub(previous, environment), session.hub) if previous else []
    delay, card_remarks = cards.join(session, description, ssh_key)

    unchanged = previous == location and addresses.fold(found.settings.get("team_id") or "") == address
    path = identity.settle(session.workspace, root, address) if team or not unchanged else found.config_path
    session.hub.note_change()  # hooks look again
    workspace = discover(environment)
    unread_file.keep_out_of_commits(workspace)
    remarks += [*card_remarks, *_advice(workspace, location, None if unchanged else path)]
    if delay:
        remarks.append(f"Your card is queued, and any later command publishes it. {delay}")
    first_generation = hub_policy.is_first_generation(session.index)
    if first_generation:
        remarks.append("This is a first-generation hub. It works as it is, beside its old clients.")
    said = list(map(asker.say, remarks))
    return Joined(address, location.name, str(path), created, first_generation, "queued" if delay else "joined", said)


def _advice(workspace: Workspace, location: Location, written: Path | None) -> list[Hint | str]:
    advice, checkout = list[Hint | str](), workspace.checkout
    if location == _embedded(workspace.environment):
        advice.append(
            "This hub is embedded: it is local, so only this machine can reach it. To publish it, create an empty "
            "private repository and run " + do("hub move", "URL") + " in each project."
        )
    if not location.path and location.name != location.urls[0] and len(location.urls) == 1:
        advice.append("The credential in the URL was not saved. Give it to a Git credential helper, or use AIM_HUB.")
    if checkout and written and written.is_relative_to(workspace.root / "core") and checkout.would_commit(written):
        advice.append(
            f"warning: {written} holds other tools' settings, so it is not kept out of commits. If it is committed, "
            "every clone would share this team_id and read its mail. Add the file to .gitignore."
        )
    mail_file = workspace.continuity / unread_file.NAME
    if checkout and checkout.would_commit(mail_file):
        advice.append(f'warning: Git tracks {mail_file}. Stop that with `git rm --cached "{mail_file}"`.')
    return advice


class Join(Action[Joined], command="init", sandboxed=Sandboxed.RUNS):
    """Join a hub, or set one up in a repository that has no inboxes.

    Without --hub, and with none configured, the hub is embedded on this machine. Writes core/CONFIG.json and keeps its
    other keys; in a linked worktree it sets that worktree's identity alone. It is safe to run again.
    """

    team: Annotated[str | None, Input("The name that others write to.", "NAME")] = None
    description: Annotated[str | None, Input("What this team does, for its card.", "TEXT")] = None
    key: Annotated[Path | None, Input("Sign with this SSH key instead of a new one.", "FILE")] = None
    invitation: Annotated[str | None, Input("The line from `hub invite`. It names the hub.", "TEXT", local=True)] = None

    def run(self, session: Session) -> Answer[Joined]:
        invitation = None if self.invitation is None else parse(self.invitation)
        joined = join(session, self.team, self.description, self.key, invitation)
        session.remark(*joined.remarks)
        steps = theirs("mail check") + ", or " + theirs("mail send", help=True)  # the config now says who and where
        text = f"{joined.status}: {joined.team} on {joined.hub}\nConfig: {joined.config}\nNext: {session.say(steps)}"
        return Answer(joined, joined._asdict(), text)
