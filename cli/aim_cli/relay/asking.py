"""The sandbox's side: turning the running command into a request, and printing the verdict as its own."""

import json
import sys
from base64 import b64encode
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from aim_cli import composing, parsing
from aim_cli.relay import catalog
from chalkboard.base import addresses, hints, ids
from chalkboard.base.errors import Refused, TryLater
from chalkboard.mail import compose
from chalkboard.mail.draft import Draft
from chalkboard.mail.sending import Sent
from chalkboard.sandbox import requests, unread
from chalkboard.sandbox.requests import TRY_LATER, Served, Unanswered
from chalkboard.session import Session

_NO_DAEMON = "The state folder is read-only here, and no daemon is running."


def command_name(context: click.Context) -> str:
    return f"{command_name(context.parent)} {context.info_name}".strip() if context.parent else ""


def _start_one() -> str:
    return f"Outside the sandbox, run `{hints.command('mail daemon start')}`."


def _parameters(context: click.Context, allowed: catalog.Allowed) -> dict[str, Any]:
    given = {
        name: value
        for name, value in context.params.items()
        if context.get_parameter_source(name) != ParameterSource.DEFAULT and value not in (None, ())
    }
    if "body" in allowed.names:
        given.pop("attachments", None)
        if given.pop("body_file", None) is not None:
            given["body"] = composing.typed_body(context.params.get("body"), context.params["body_file"])
    if "idempotency_key" in allowed.names:
        given.setdefault("idempotency_key", f"drop:{ids.new_id()}")
    beyond = [
        parameter.opts[-1] for parameter in context.command.params if parameter.name in given.keys() - allowed.names
    ]
    if beyond or context.meta.get("run"):
        raise Refused(
            f"The state folder is read-only here, and the daemon takes no {(beyond or ['command to run'])[0]} "
            "from a sandbox.",
            "Leave that out, or run this outside the sandbox.",
            code="sandboxed",
        )
    return given


def _ask(
    session: Session, name: str, parameters: dict[str, Any], attached: Any = (), *, queue: bool
) -> Served | Unanswered:
    attachments = compose.load_attachments(Draft("", "", attachments=attached))
    request = {
        "version": catalog.VERSION,
        "command": name,
        "parameters": parameters,
        "json": parsing.wants_json(),
        "folder": Path.cwd().resolve().relative_to(session.workspace.root).as_posix(),
        "attachments": [[file.name, b64encode(file.content).decode()] for file in attachments],
    }
    return requests.ask(session, json.dumps(request).encode(), may_queue=queue)


def _print(verdict: Served) -> int:
    if verdict.err:
        parsing.remark(verdict.err.removesuffix("\n"))
    sys.stdout.write(verdict.out)
    sys.stdout.flush()
    return verdict.status


def hand_over(session: Session, context: click.Context) -> int:
    """Have the daemon run the command that `context` is for. Gives the exit code."""
    name = command_name(context)
    allowed = catalog.COMMANDS[name]
    parameters = _parameters(context, allowed)
    if name == "mail check":
        return _check(session, parameters)
    answer = _ask(session, name, parameters, context.params.get("attachments", ()), queue=allowed.may_queue)
    if isinstance(answer, Served):
        return _print(answer)
    if allowed.may_queue:
        _report_queued(session, parameters)
        return TRY_LATER if parameters.get("wait") else 0
    if answer.taken:
        raise TryLater("The daemon fell silent, so the outcome is uncertain.", _start_one(), code="uncertain")
    never = "A reservation is never left queued: nothing was reserved." if name in ("reserve", "renew") else ""
    still = "" if never else f" `{hints.command('mail check')}` and sending work without one."
    raise TryLater(f"{_NO_DAEMON} {never or 'Nothing was done.'}", _start_one() + still, code="no_daemon")


def _report_queued(session: Session, parameters: dict[str, Any]) -> None:
    reason = f"{_NO_DAEMON} It waits in continuity/outbox/ for a daemon or the next command outside the sandbox."
    if not (key := parameters.get("idempotency_key") or parameters.get("key")):
        parsing.emit({"status": "queued", "reason": reason}, f"queued. Do not run it again.\n{reason}")
        return
    try:
        sender = unread.held(session).team  # the configured name may be an alias
    except TryLater:
        sender = session.chosen_address
    typed = [parameters.get("to", ()), parameters.get("cc", ()), parameters.get("bcc", ())]
    names = [name for part in typed for name in addresses.split(part if isinstance(part, str) else ",".join(part))]
    message_id = ids.derived_id("key", sender, key)
    sent = Sent(message_id, "queued", list(map(addresses.parse, names)), reason)
    parsing.emit(sent.as_json(), f"queued {message_id}. Do not send it again.\n{reason}")


def _check(session: Session, parameters: dict[str, Any]) -> int:
    """In two requests, so that mail is marked read only once it has been shown here."""
    from aim_cli import showing

    answer = _ask(session, "mail check", parameters, queue=False)
    if isinstance(answer, Unanswered):
        held = unread.held(session)
        parsing.emit(held.as_json(), f"Could not look for new mail. {unread.WHY} {_start_one()}\n\n{held.text}")
        return TRY_LATER
    try:
        result, text, marks = json.loads(answer.out)
    except ValueError:
        return _print(answer)
    _print(answer._replace(out=""))
    showing.mail(result, text)
    if marks:
        marked = _ask(session, "mail check", marks, queue=False)
        if isinstance(marked, Unanswered) or _print(marked._replace(out="")):
            parsing.remark("The daemon did not mark this read, so it will be shown again.")
    return answer.status
