"""Look after the hub itself."""

from typing import Annotated

from chalkboard.actions import Action, Answer, Input, argument
from chalkboard.base import addresses
from chalkboard.base.errors import BadUsage
from chalkboard.base.text import one_line
from chalkboard.format import documents, layout
from chalkboard.operations.upgrade import UpgradePayload
from chalkboard.session import Session
from chalkboard.upkeep import policy_editing


class SetPolicy(Action[None], command="hub policy"):
    """Show the hub's policy, or set one KEY of it, such as bridge.assignees.

    Only a hub owner can set `owners` and `require_signatures`. Setting a key writes chalkboard.yaml anew, without its
    comments.
    """

    key: Annotated[str | None, argument()] = None
    value: Annotated[str | None, argument()] = None
    unset: Annotated[bool, Input("Take KEY out, so that its default applies.")] = False

    def check(self) -> None:
        if self.unset and (self.key is None or self.value is not None):
            raise BadUsage("--unset takes a KEY and no VALUE.")

    def run(self, session: Session) -> Answer[None]:
        if self.key is not None and (self.unset or self.value is not None):
            policy_editing.change(session, self.key, self.value)
        else:
            session.hub.sync()
        found = policy_editing.under(session.index, self.key)
        lines = [one_line(f"{name}: {', '.join(documents.strings(item))}") for name, item in found.items()]
        return Answer(None, {"policy": found}, "\n".join(lines) or f"{self.key} is not set, so its default applies.")


class UpgradeHub(Action[None], command="hub upgrade"):
    """Move a first-generation hub to format 1, in one commit.

    Do this once its shell clients are retired. Read mail is then filed by day, which can stop their rebase.
    """

    def run(self, session: Session) -> Answer[None]:
        session.hub.sync()
        if upgraded := not session.index.blob_at(layout.POLICY):
            session.acting_as(session.workspace.address or addresses.HUMAN).decide(UpgradePayload())
        name = session.hub.location.name
        text = f"{name} {'now has' if upgraded else 'already has'} format {layout.FORMAT}."
        return Answer(None, {"hub": name, "format": layout.FORMAT, "upgraded": upgraded}, text)
