import os

import click

from aim_cli import opening, parsing
from chalkboard.roster import editing
from chalkboard.session import bindings


@click.command("bind")
@click.argument("name", metavar="[ADDRESS]", required=False)
@click.option("--session", "session_id", metavar="ID", help="An agent host's session id.")
@click.option("--pane", metavar="ID", help="A tmux pane, such as %3.")
@click.option("--remove", is_flag=True, help="Undo the binding.")
@parsing.common_options
def command(name: str | None, session_id: str | None, pane: str | None, remove: bool) -> None:
    """Act as ADDRESS in this host session or, if there is none, this tmux pane.

    Several agents can then share a checkout without flags. --as and AIM_TEAM still come first.
    """
    if remove == bool(name) or (session_id and pane):
        raise click.UsageError("Give either ADDRESS or --remove, and at most one of --session and --pane.")
    session, anchors = opening.open_session(), bindings.choose(session_id, pane)
    address = None
    if name:
        anchor, address = anchors[0], editing.bind(session, anchors[0], name)
        if os.environ.get("AIM_TEAM"):
            parsing.remark("warning: AIM_TEAM is set here, and comes before any binding.")
    else:
        anchor = bindings.unbind(session.hub.location, anchors)
    result = {"kind": anchor.kind, "id": anchor.id, "address": address}
    parsing.emit(
        result, f"{anchor.kind} {anchor.id} " + (f"now acts as {address}" if address else "is no longer bound")
    )
