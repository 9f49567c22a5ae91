"""Give a task its own identity, team~task, limited in time and reach."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, argument
from chalkboard.keys import delegates
from chalkboard.keys.delegates import Delegate
from chalkboard.session import Session, keystore


class GrantDelegate(Action[Delegate], command="delegate grant"):
    """Let team~TASK send signed mail with a key of its own. It gets an inbox for the answers."""

    task: Annotated[str, argument()]
    ttl: Annotated[str, Input("How long the grant lasts.", "TIME")] = "1h"
    to: Annotated[Sequence[str], Input("The only recipients allowed. The default is anyone.", "TO")] = ()
    once: Annotated[bool, Input("Allow one message.")] = False
    key: Annotated[Path | None, Input("Grant to this public key instead of a new one.", "FILE")] = None

    def run(self, session: Session) -> Answer[Delegate]:
        made = delegates.grant(session, self.task, self.ttl, self.to, once=self.once, key=self.key)
        key_file = f"a copy of {made.file}" if made.file else "its private key"
        usage = f"It acts with --as {made.address}. In a sandbox, also set {keystore.KEY_VARIABLE} to {key_file}"
        return Answer(made, made._asdict(), f"{made.describe()}\n{usage}")


class ListDelegates(Action[list[Delegate]], command="delegate list"):
    """Show your team's grants."""

    def run(self, session: Session) -> Answer[list[Delegate]]:
        session.hub.sync()
        found = delegates.listing(session)
        text = "\n".join(delegate.describe() for delegate in found) or f"{session.team} has no delegates."
        return Answer(found, {"delegates": [delegate._asdict() for delegate in found]}, text)


class RevokeDelegate(Action[Delegate], command="delegate revoke"):
    """End a grant now. Mail that has arrived stays verified. A hub owner may name any team~task."""

    task: Annotated[str, argument()]

    def run(self, session: Session) -> Answer[Delegate]:
        ended = delegates.revoke(session, self.task)
        return Answer(ended, ended._asdict(), f"{ended.address} revoked")
