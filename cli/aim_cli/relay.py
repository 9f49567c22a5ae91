"""Having the daemon perform a sandbox's action, where the state folder is read-only.

A request can come from anyone who can write to the workspace, so the daemon takes only what an action declares for
sandboxes. Bodies and attachments travel inside the request.
"""

import json
import os
import subprocess
import sys
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO, Literal

from aim_cli import context, output
from aim_cli.context import Terminal
from chalkboard import actions
from chalkboard.actions import Action, Answer, Input, Sandboxed
from chalkboard.actions.mail.check import CheckMail, MarkRead
from chalkboard.actions.mail.send import Composing
from chalkboard.base import Ending, Record, Refused, TryLater, addresses, do, ids, limits, one_line
from chalkboard.format import documents
from chalkboard.git.checkout import find_checkout
from chalkboard.mail import compose, unread_file
from chalkboard.mail.sending import Sent
from chalkboard.sandbox import collecting, requests
from chalkboard.sandbox.requests import Served
from chalkboard.session import Session

# -P keeps the workspace, where a sandbox could leave a module, off the import path.
AIM = [sys.executable, "-P", "-m", "aim_cli"]
_LARGEST = limits.ATTACHMENTS * limits.ATTACHMENT_BYTES * 4 // 3 + 8 * limits.BODY_BYTES
_NO_DAEMON = "The state folder is read-only here, and no daemon is running."
_START_ONE = "Outside the sandbox, run " + do("mail daemon start") + "."


class Request(Record):
    version: Literal[1]
    command: str
    parameters: dict[str, object]
    json: bool
    folder: str
    attachments: list[tuple[str, str]]  # each with its name, in base 64
    as_data: bool = False  # its command prints the answer itself, and has the mail in it marked read afterwards
    hub: str | None = None  # the name of the one hub that it is for, where there are several


def _beyond(action: type[Action[Any]], given: Iterable[str]) -> list[str]:
    inputs = action.inputs()
    return [name for name in given if name not in inputs or inputs[name].local]


def _parameters(action: Action[Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in action.as_json().items()
        if value != getattr(type(action), name, ...) and name != "attachments"
    }


def hand_over(session: Session, action: Action[Any]) -> Answer[Any]:
    """The sandbox's side."""
    parameters, queues = _parameters(action), action.sandboxed == Sandboxed.QUEUES
    if isinstance(action, Composing) and action.requires_hub(session):
        parameters["require_hub"] = True  # the daemon does not have the sandbox's variables
    if action.command == "ask" and "commit" in parameters:
        from chalkboard.tasks import asking

        parameters["commit"] = asking.commit_id(session, parameters["commit"])
    if "idempotency_key" in action.fields:
        parameters.setdefault("idempotency_key", f"drop:{ids.new_id()}")
    for name in _beyond(type(action), parameters):
        what = action.inputs().get(name, Input()).flag or name.replace("_", " ")
        cause = f"The state folder is read-only here, and the daemon takes no {what} from a sandbox."
        raise Refused(cause, "Leave that out, or run this outside the sandbox.", code="sandboxed")
    files = compose.load_attachments(getattr(action, "attachments", ()), session.environment)
    request = Request(
        version=1,
        command=action.command,
        parameters=parameters,
        json=output.wants_json(),
        folder=session.environment.folder.relative_to(session.workspace.root).as_posix(),
        attachments=[(file.name, b64encode(file.content).decode()) for file in files],
        as_data=True,
        hub=session.workspace.hub_name if session.workspace.shell.hub or session.workspace.is_away else None,
    )
    # The daemon of the workspace's own hub serves the others too.
    by_home = request.hub and session.workspace.home and not requests.is_announced(session)
    served = requests.ask(
        Session(session.workspace.covering()) if by_home else session,
        json.dumps(request.as_json()).encode(),
        may_queue=queues,
    )
    if isinstance(served, Served):
        return _received(served)
    if queues:
        return _queued(session, parameters)
    if served.taken and not isinstance(action, CheckMail | MarkRead):
        raise TryLater("The daemon fell silent, so the outcome is uncertain.", _START_ONE, code="uncertain")
    return action.without_daemon(session, TryLater(_NO_DAEMON, _START_ONE, code="no_daemon"))


def _received(served: Served) -> Answer[None]:
    if served.err:
        output.remark(served.err.removesuffix("\n"))
    if not served.out.startswith("["):  # it has reported an error
        print(served.out, end="", flush=True)
        raise SystemExit(served.status)
    fields, text, has_mail, token = json.loads(served.out)
    failure = (TryLater if served.status == Ending.TRY_LATER else Refused)(text) if served.status else None
    return Answer(None, fields, text, failure, MarkRead.from_json(token) if token else None, has_mail)


def _queued(session: Session, parameters: dict[str, Any]) -> Answer[None]:
    reason = f"{_NO_DAEMON} It waits in continuity/outbox/ for a daemon or the next command outside the sandbox."
    if not (key := parameters.get("idempotency_key") or parameters.get("key")):
        return Answer(None, {"status": "queued", "reason": reason}, f"queued. Do not run it again.\n{reason}")
    written = unread_file.read_back(session.workspace, session.chosen_address)  # the configured name may be an alias
    message_id = ids.derived_id("key", written[0]["team"] if written else session.chosen_address, key)
    typed = [item for field in ("to", "cc", "bcc") for item in documents.strings(parameters.get(field))]
    sent = Sent(message_id, "queued", addresses.parse_all(typed), reason)
    text = f"queued {message_id}. Do not send it again.\n{reason}"
    return Answer(
        None,
        sent.as_json(),
        text,
        TryLater(reason) if parameters.get("wait") or parameters.get("require_hub") else None,
    )


def execute(session: Session, request: BinaryIO, late: bool, go_on: Callable[[], bool]) -> Served:
    """The daemon's side: each request has a process to itself, which can be stopped if its command leaves."""
    from aim_cli import handover

    arguments = ["mail", "relay", f"--program={session.workspace.shell.program}", *["--late"] * late]
    root, variables = session.workspace.root, dict(session.workspace.for_children().variables)
    # Files, since a grandchild such as Git's credential cache would hold a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        asked, status = handover.Handover(out.write, go_on), None
        if sys.platform != "win32":
            streams = [request.fileno(), out.fileno(), err.fileno()]
            status = asked.run(str(session.environment.state), ["aim", *arguments], variables, str(root), streams)
        if status is None and (not asked.worker or (go_on() and _may_repeat(request))):
            command = [*AIM, *arguments]
            with subprocess.Popen(command, cwd=root, env=variables, stdin=request, stdout=out, stderr=err) as child:
                while child.poll() is None:
                    try:
                        child.wait(1)
                    except subprocess.TimeoutExpired:
                        if not go_on():
                            child.kill()
            status = child.returncode if child.returncode >= 0 else None
        out.seek(0)
        err.seek(0)
        if status is None:
            return Served(Ending.TRY_LATER, "", "error: The daemon's process broke off, so the outcome is uncertain.")
        return Served(status, out.read().decode(errors="replace"), err.read().decode(errors="replace"))


def _may_repeat(request: BinaryIO) -> bool:
    """Whether what a worker has broken off is safe to do twice. It leaves `request` at its start."""
    os.lseek(request.fileno(), 0, os.SEEK_SET)
    try:
        with open(request.fileno(), "rb", closefd=False) as source:
            action = _load(source, late=False)[1]
    except Refused:
        return True
    finally:
        os.lseek(request.fileno(), 0, os.SEEK_SET)
    return action.sandboxed == Sandboxed.QUEUES or isinstance(action, CheckMail | MarkRead)


def _malformed() -> Refused:
    return Refused("The request is not one that this version wrote.", "Run the command again.", code="bad_request")


def _unpack(attachments: list[tuple[str, str]], scratch: Path) -> tuple[Path, ...]:
    paths = []
    try:
        for number, (name, content) in enumerate(attachments[: limits.ATTACHMENTS + 1]):
            (scratch / str(number)).mkdir()
            paths.append(scratch / str(number) / (PureWindowsPath(name).name.strip(". ") or "file"))
            paths[-1].write_bytes(b64decode(content))
    except ValueError:
        raise _malformed() from None
    return tuple(paths)


def _load(source: BinaryIO, *, late: bool) -> tuple[Request, Action[Any]]:
    try:
        request = Request.from_json(json.loads(source.read(_LARGEST)))
        kind = actions.find(request.command)
        beyond = _beyond(kind, request.parameters) if kind else []
        if not kind or beyond or kind.sandboxed not in ([Sandboxed.QUEUES] + [Sandboxed.ASKS] * (not late)):
            asked = one_line(" ".join([request.command, *sorted(beyond)]), 100)
            raise Refused(f"A file in the drop folder cannot ask for {asked!r}.", code="sandboxed")
        action = kind.from_json({name: value for name, value in request.parameters.items() if value is not None})
    except (ValueError, RecursionError):
        raise _malformed() from None
    for name, given in kind.inputs().items():
        if type(value := getattr(action, name)) is int and not given.least <= value <= (given.most or value):
            raise _malformed()
    return request, action.for_sandbox(late=late)


def serve(source: BinaryIO, *, late: bool) -> int:
    """Carry out the request in `source`. `late` means that its command is no longer waiting."""
    (request, action), workspace = _load(source, late=late), context.session().workspace.for_others()
    workspace = workspace.at(request.hub) if request.hub else workspace
    output.chosen.update({"shell": workspace.shell, **({"json": True} if request.json else {})})
    folder = (workspace.root / request.folder.replace("\0", "")).resolve()
    if not folder.is_relative_to(workspace.root) or find_checkout(folder, workspace.environment) != workspace.checkout:
        raise Refused("The daemon serves only its own workspace and checkout.", "Run this from the workspace's root.")
    there = workspace.environment._replace(folder=folder if folder.is_dir() else workspace.root)
    session = Session(workspace._replace(environment=there), Terminal())
    with tempfile.TemporaryDirectory(prefix="aim-relay-") as scratch:
        if "attachments" in action.fields:
            action = action.replace(attachments=_unpack(request.attachments, Path(scratch)))
        if not request.as_data:
            return context.finish(lambda each: each.perform(session), action)
        done = action.perform(session)
    print(json.dumps([done.json, done.text, done.has_mail, done.mark and done.mark.as_json()]), flush=True)
    return done.failure.ending if done.failure else Ending.DONE


def empty_drop_folder(session: Session, *, patient: bool) -> None:
    for request in requests.pending(session):
        if not request.attended and (served := requests.serve(session, request, execute)):
            said = "was carried out" if served.status == 0 else f"failed. {served.err.strip()}"
            session.remark(f"Drop folder: a command queued in a sandbox {said}")
    for outcome in (collecting.collect_settled if patient else collecting.collect)(session):
        session.remark(outcome.describe())
