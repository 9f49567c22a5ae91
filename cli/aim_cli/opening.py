"""Opening the post office that the command line and the current folder choose."""

import os

import click

from aim_cli import context, parsing
from chalkboard.base.errors import ChalkboardError
from chalkboard.sandbox import drop_folder
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace

SERVED = "served workspace"


def served() -> Workspace | None:
    """The daemon's workspace, if this process is carrying out a sandbox's request."""
    context = click.get_current_context(silent=True)
    return context.meta.get(SERVED) if context else None


def workspace() -> Workspace:
    return served() or context.workspace()


def open_session() -> Session:
    """Call this before doing anything: in a sandbox, the daemon runs the command and this never returns.

    Elsewhere, it first sends what sandboxes have left in the drop folder.
    """
    session, context = Session(workspace()), click.get_current_context(silent=True)
    if served() or not (context and session.workspace.address):
        return session
    if drop_folder.state_is_read_only(session.hub):
        from aim_cli.relay import asking, catalog

        if asking.command_name(context) in catalog.COMMANDS:
            context.exit(asking.hand_over(session, context))
        parsing.remark("warning: the state folder is read-only here, and this command cannot go through the daemon.")
    elif drop_folder.is_in_use(session.workspace):
        try:
            _empty_drop_folder(session, patient=context.command.name == "flush")
        except (ChalkboardError, OSError) as error:
            parsing.remark(f"warning: the drop folder was not emptied. {error}")
    return session


def _empty_drop_folder(session: Session, *, patient: bool) -> None:
    from chalkboard.sandbox import collecting, requests

    for request in requests.pending(session):
        if not request.attended:
            from aim_cli.relay import serving

            if verdict := requests.serve(session, request, serving.execute):
                said = "was carried out" if verdict.status == 0 else f"failed. {verdict.err.strip()}"
                parsing.remark(f"Drop folder: a command queued in a sandbox {said}")
    for outcome in (collecting.collect_settled if patient else collecting.collect)(session):
        parsing.remark(outcome.describe())


def _choose_doorbell(context: click.Context, option: click.Parameter, value: str | None) -> None:
    # Through the environment, so that the processes we start ring it too.
    if value:
        os.environ[f"AIM_{str(option.name).upper()}"] = value if option.name == "doorbell" else os.path.abspath(value)


def doorbell_options(function: parsing.Function) -> parsing.Function:
    for name, metavar, text in (
        ("--doorbell-credentials", "FILE", "A NATS .creds file for the doorbell."),
        ("--doorbell", "URL", "The NATS server that announces mail, or off. Also AIM_DOORBELL, or settings.json."),
    ):
        function = click.option(name, metavar=metavar, help=text, expose_value=False, callback=_choose_doorbell)(
            function
        )
    return function
