"""Change your card, aliases, groups, labels, bindings and contacts."""

from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.base import BadUsage, Refused, addresses, count, do
from chalkboard.format import Fields, documents
from chalkboard.mail.draft import require_few
from chalkboard.roster import cards, editing, name_generator
from chalkboard.roster.editing import Changed, merged
from chalkboard.rules import directory
from chalkboard.session import Session, bindings


class SetAlias(Action[Changed], command="roster alias", sandboxed=Sandboxed.QUEUES):
    """Give your team a second name. Mail to it reaches you, and a config that names it acts as you."""

    name: Annotated[str, argument()]
    remove: Annotated[bool, Input("Give the alias up.")] = False

    def run(self, session: Session) -> Answer[Changed]:
        session.look()
        name, team = _plain_name(self.name), session.team

        def change(card: Fields) -> Fields:
            listed = documents.strings(card.get("aliases"))
            if self.remove and name not in listed:
                raise Refused(f"{name} is not an alias of {team}.", "See " + do("who") + ".", code="not_found")
            if not self.remove and name not in directory.aliases(session.index, team):
                _require_no_address(session, name)
                if directory.group(session.index, name):
                    raise _taken(name, "a group")
            others = [alias for alias in listed if alias != name]
            return merged(card, {"aliases": others if self.remove else sorted([*others, name])})

        summary = f"{name} is {'no longer ' * self.remove}an alias of {team}"
        return answer(Changed(name, summary, cards.update(session, f"Alias: {summary}", change)))


class SetCard(Action[Changed], command="roster card", sandboxed=Sandboxed.QUEUES):
    """Update what `who` says about you. An empty value clears a field."""

    description: Annotated[str | None, Input("What you are for.", "TEXT")] = None
    program: Annotated[str | None, Input("The agent host, such as codex.", "NAME")] = None
    model: Annotated[str | None, Input("The model that it runs.", "NAME")] = None
    task: Annotated[str | None, Input("What you are doing now.", "TEXT")] = None

    def check(self) -> None:
        if not self.as_json():
            raise BadUsage("Give a field to change, such as --task. `who` shows your card.")

    def run(self, session: Session) -> Answer[Changed]:
        return answer(editing.describe(session, **self.as_json()))


class SetGroup(Action[Changed], command="roster group", sandboxed=Sandboxed.QUEUES):
    """Define a group that anyone can write to, or replace its members. `who` lists the groups."""

    name: Annotated[str, argument()]
    members: Annotated[Sequence[str], argument()] = ()
    remove: Annotated[bool, Input("Remove the group.")] = False

    def check(self) -> None:
        if self.remove == bool(self.members):
            raise BadUsage("Give either MEMBERS or --remove.")

    def run(self, session: Session) -> Answer[Changed]:

        session.look()
        index, name = session.index, _plain_name(self.name)
        given = addresses.parse_all(self.members)
        require_few(len(given))
        listed = list(dict.fromkeys(directory.existing(index, member) for member in given))
        if self.members and not listed:
            raise Refused("A group needs members.", "Name one or more, like backend,frontend.")

        def change(card: Fields) -> Fields:
            existing, mine = directory.group(index, name), documents.mapping(card, "groups")
            if existing and existing.owner != session.team and not directory.retirement(index, existing.owner):
                hint = "Ask that team to change it, or choose another name."
                raise Refused(f"The group {name} belongs to {existing.owner}.", hint, code="name_taken")
            if listed:
                _require_no_address(session, name)
            elif name not in mine:
                raise Refused(f"{session.team} has no group {name}.", "See " + do("who") + ".", code="not_found")
            return merged(card, {"groups": merged(mine, {name: listed})})

        summary = f"{name} has {count(len(listed), 'member')}" if listed else f"{name} is no longer a group"
        return answer(Changed(name, summary, cards.update(session, f"Group: {session.team}: {summary}", change)))


class JoinGroup(Action[Changed], command="roster join", sandboxed=Sandboxed.QUEUES):
    """Join a group, to get its mail and tasks. One that does not exist is started."""

    name: Annotated[str, argument("GROUP")]

    def run(self, session: Session) -> Answer[Changed]:
        return answer(_set_membership(session, self.name, joins=True))


class LeaveGroup(Action[Changed], command="roster leave", sandboxed=Sandboxed.QUEUES):
    """Leave a group, whoever put you in it."""

    name: Annotated[str, argument("GROUP")]

    def run(self, session: Session) -> Answer[Changed]:
        return answer(_set_membership(session, self.name, joins=False))


def _set_membership(session: Session, typed: str, *, joins: bool) -> Changed:
    view, name = session.look(), _plain_name(typed)
    me, summary = view.team, f"{view.team} {'is in' if joins else 'has left'} {name}"
    if is_new := not directory.group(session.index, name):
        near = addresses.suggestion(addresses.nearest(name, list(directory.groups(session.index)), 0.8))
        if view.offline or not joins:
            raise view.offline or Refused(
                f"There is no group {name}.{near}", "See " + do("who") + ".", code="not_found"
            )
        _require_no_address(session, name)
        summary += f", a new group.{near}"

    def change(card: Fields) -> Fields:
        memberships = documents.mapping(card, "memberships")
        mine = documents.mapping(memberships, name) | {me: str(joins).lower()}
        started = {"groups": documents.mapping(card, "groups") | {name: [me]}} if is_new else {}
        return card | started | {"memberships": memberships | {name: mine}}

    return Changed(name, summary, cards.update(session, f"Group: {summary}", change))


class SuggestName(Action[str], command="roster name", sandboxed=Sandboxed.ASKS):
    """Print a memorable name that nobody on the hub has, for `init --team`."""

    def run(self, session: Session) -> Answer[str]:
        if session.workspace.location and (offline := session.hub.try_sync()):
            session.remark(f"The name was checked only against the last sync. {offline}")
        name = editing.unused_name(session) if session.workspace.location else name_generator.generate(())
        return Answer(name, {"name": name}, name)


class Bind(Action[None], command="roster bind"):
    """Act as ADDRESS in this host session or, if there is none, this tmux pane.

    Several agents can then share a checkout without flags. --as and AIM_TEAM still come first.
    """

    name: Annotated[str | None, argument("[ADDRESS]")] = None
    session_id: Annotated[str | None, Input("An agent host's session id.", "ID", flag="--session")] = None
    pane: Annotated[str | None, Input("A tmux pane, such as %3.", "ID")] = None
    remove: Annotated[bool, Input("Undo the binding.")] = False

    def check(self) -> None:
        if self.remove == bool(self.name) or (self.session_id and self.pane):
            raise BadUsage("Give either ADDRESS or --remove, and at most one of --session and --pane.")

    def run(self, session: Session) -> Answer[None]:
        anchors = bindings.choose(session.environment, self.session_id, self.pane)
        address = editing.bind(session, anchors[0], self.name) if self.name else None
        anchor = anchors[0] if address else bindings.unbind(session.environment, session.hub.location, anchors)
        if address and session.environment.get("AIM_TEAM"):
            session.warn("AIM_TEAM is set here, and comes before any binding.")
        text = f"{anchor.kind} {anchor.id} " + (f"now acts as {address}" if address else "is no longer bound")
        return Answer(None, {"kind": anchor.kind, "id": anchor.id, "address": address}, text)


def _plain_name(typed: str) -> str:
    name = addresses.parse(typed)
    if name in addresses.RESERVED or name != addresses.team_of(name):
        raise Refused(f"{name} is reserved, or holds # or ~.", "Choose another name.", code="bad_address")
    return name


def _taken(name: str, what: str) -> Refused:
    return Refused(f"{name} is already {what}.", "Choose another name.", code="name_taken")


def _require_no_address(session: Session, name: str) -> None:
    if (address := directory.canonical(session.index, name)) != name:
        raise _taken(name, f"an alias of {address}")
    if directory.exists(session.index, name):
        raise _taken(name, "an inbox on this hub")
