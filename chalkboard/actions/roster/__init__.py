"""Change your card, aliases, groups, labels, bindings and contacts."""

from collections.abc import Sequence
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, answer, argument
from chalkboard.base.errors import BadUsage
from chalkboard.roster import editing, name_generator
from chalkboard.roster.editing import Changed
from chalkboard.session import Session, bindings


class SetAlias(Action[Changed], command="roster alias", sandboxed=Sandboxed.QUEUES):
    """Give your team a second name. Mail to it reaches you, and a config that names it acts as you."""

    name: Annotated[str, argument()]
    remove: Annotated[bool, Input("Give the alias up.")] = False

    def run(self, session: Session) -> Answer[Changed]:
        return answer(editing.set_alias(session, self.name, remove=self.remove))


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
        return answer(editing.set_group(session, self.name, self.members or None))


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
