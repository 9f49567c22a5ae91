"""The daemon's side: each request runs as a command of its own, with the daemon's hub, identity and workspace."""

import json
import os
import subprocess
import sys
import tempfile
from base64 import b64decode
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

import click

from aim_cli import opening
from aim_cli.relay import catalog
from chalkboard.base import hints, limits
from chalkboard.base.errors import Refused
from chalkboard.base.text import one_line
from chalkboard.git.checkout import find_checkout
from chalkboard.sandbox.requests import Served
from chalkboard.session import Session

# -P keeps the workspace, where a sandbox could leave a module, off the import path.
AIM = [sys.executable, "-P", "-m", "aim_cli"]

_LARGEST = limits.ATTACHMENTS * limits.ATTACHMENT_BYTES * 4 // 3 + 8 * limits.BODY_BYTES


def pinned(session: Session) -> dict[str, str]:
    """An environment in which a child acts as `session`, whatever is written to the config meanwhile."""
    location = session.hub.location
    hub = location.urls[0] if len(location.urls) == 1 else location.name
    return os.environ | {"AIM_HUB": hub, "AIM_TEAM": session.chosen_address, "AIM_STATE_DIR": str(session.hub.state)}


def execute(session: Session, request: BinaryIO, late: bool, go_on: Callable[[], bool]) -> Served:
    command = [*AIM, "mail", "relay", f"--program={hints.program()}", *["--late"] * late]
    # Files, since a grandchild such as Git's credential cache would hold a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        root = session.workspace.root
        with subprocess.Popen(command, cwd=root, env=pinned(session), stdin=request, stdout=out, stderr=err) as child:
            while child.poll() is None:
                try:
                    child.wait(1)
                except subprocess.TimeoutExpired:
                    if not go_on():
                        child.kill()
        out.seek(0)
        err.seek(0)
        status = child.returncode if child.returncode >= 0 else 75
        return Served(status, out.read().decode(errors="replace"), err.read().decode(errors="replace"))


def _malformed() -> Refused:
    return Refused("The request is not one that this version wrote.", "Run the command again.", code="bad_request")


def _load(source: BinaryIO) -> dict[str, Any]:
    shape = {"command": str, "parameters": dict, "json": bool, "folder": str, "attachments": list}
    try:
        request: dict[str, Any] = json.loads(source.read(_LARGEST))
        if request["version"] == catalog.VERSION and all(isinstance(request[key], kind) for key, kind in shape.items()):
            return request
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    raise _malformed()


def _unpack(attachments: list[Any], scratch: Path) -> tuple[Path, ...]:
    paths = []
    try:
        for number, (name, content) in enumerate(attachments[: limits.ATTACHMENTS + 1]):
            (scratch / str(number)).mkdir()
            paths.append(scratch / str(number) / (PureWindowsPath(name).name.strip(". ") or "file"))
            paths[-1].write_bytes(b64decode(content))
    except (ValueError, TypeError):
        raise _malformed() from None
    return tuple(paths)


def _context(root: click.Context, request: dict[str, Any]) -> click.Context:
    """The command with its parameters checked and set. They bypass the parser, so none can become an option."""
    context, command = root, root.command
    for word in request["command"].split():
        assert isinstance(command, click.Group)
        command = command.get_command(context, word) or command
        arguments = ["--json"] if request["json"] and not isinstance(command, click.Group) else []
        context = command.make_context(word, arguments, parent=context, resilient_parsing=True)
    context.resilient_parsing = False
    for parameter in command.params:
        value = request["parameters"].get(parameter.name)
        if value is not None:
            try:
                context.params[str(parameter.name)] = parameter.type_cast_value(context, value)
            except (TypeError, AttributeError, OverflowError):
                raise _malformed() from None
        if parameter.required and context.params.get(str(parameter.name)) in (None, ()):
            raise _malformed()
    return context


def run(root: click.Context, source: BinaryIO, late: bool) -> None:
    """Carry out the request in `source`. `late` means that its command is no longer waiting."""
    request, workspace = _load(source), opening.workspace()
    name, parameters = request["command"], request["parameters"]
    allowed = catalog.COMMANDS.get(name)
    if not allowed or parameters.keys() - allowed.names or (late and not allowed.may_queue):
        asked = one_line(" ".join([name, *(sorted(parameters.keys() - allowed.names) if allowed else ())]), 100)
        raise Refused(f"A file in the drop folder cannot ask for {asked!r}.", code="sandboxed")
    if late:
        parameters.pop("wait", None)
    if "no_model" in allowed.names:
        parameters["no_model"] = True  # a model may be a program, which must not be prompted from a sandbox
    folder = (workspace.root / request["folder"].replace("\0", "")).resolve()
    if not folder.is_relative_to(workspace.root) or find_checkout(folder) != workspace.checkout:
        raise Refused("The daemon serves only its own workspace and checkout.", "Run this from the workspace's root.")
    if workspace.address != workspace.settings.get("team_id"):
        hints.set_options(f" --as {workspace.address}")
    root.meta[opening.SERVED] = workspace
    context = _context(root, request)
    with tempfile.TemporaryDirectory(prefix="aim-relay-") as scratch, chdir(folder if folder.is_dir() else "."):
        if "attachments" in context.params:
            context.params["attachments"] = _unpack(request["attachments"], Path(scratch))
        with context:
            context.command.invoke(context)
