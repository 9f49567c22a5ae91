"""Running each installed hook and MCP server as its host would."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from aim_cli.hosts import choices, installing, quick, settings
from aim_cli.hosts.catalog import HOSTS, Host
from aim_cli.hosts.commandline import Call
from aim_cli.hosts.settings import InstalledHook
from aim_cli.hosts.settings_files import SettingsFiles
from aim_cli.hosts.waking import WAKE
from chalkboard import process
from chalkboard.base import ChalkboardError, Hint, count, ids, one_line, theirs
from chalkboard.diagnostics.doctor import Finding, Health
from chalkboard.session import Session

_HOST_VARIABLES = ("CLAUDE", "COPILOT_", "GEMINI_")


def findings(session: Session) -> Iterator[Finding]:
    draft = SettingsFiles(installing.project_root(session.workspace), session.environment)
    for host in HOSTS.values():
        try:
            hooks, server = settings.installed_hooks(draft, host), settings.installed_server(draft, host)
        except ChalkboardError as error:
            yield Finding(host.name, Health.WARNING, error.cause, f"Mend that file if you use {host.title}.")
            continue
        if hooks:
            yield _unread_hooks(session, host) or _hooks(draft, host, hooks)
        if server:
            yield _server(draft.root, host, server)


def _unread_hooks(session: Session, host: Host) -> Finding | None:
    """In a worktree, Codex takes its hooks from the main checkout alone."""
    if host.name != "codex" or not (main := choices.main_root(session.workspace)):
        return None
    draft = SettingsFiles(main, session.environment)
    with suppress(ChalkboardError):
        if hooks := settings.installed_hooks(draft, host):
            return _hooks(draft, host, hooks)
    detail = f"Codex reads hooks only from {main / host.hooks_file}, and ours are not there"
    return Finding("codex hooks", Health.FAULT, detail, _set_up_again(host))


def _set_up_again(host: Host) -> Hint:
    return "Run " + theirs("setup", host.name) + "."


def _not_run(check: str, host: Host, call: Call) -> Finding:
    detail = f"{one_line(call.program[0], 200)} is not this installation, so it was not run"
    return Finding(
        check, Health.WARNING if os.path.isfile(call.program[0]) else Health.FAULT, detail, _set_up_again(host)
    )


def _hooks(draft: SettingsFiles, host: Host, hooks: list[InstalledHook]) -> Finding:
    check = f"{host.name} hooks"
    for each in hooks:
        if not each.call.is_this_install():
            return _not_run(check, host, each.call)
        if problem := _try_hook(draft.root, host, each):
            cure = "Cure any fault above. " + _set_up_again(host)
            return Finding(check, Health.FAULT, f"{one_line(each.hook.event, 40)}: {one_line(problem)}", cure)
    if missing := [hook.event for hook in host.hooks if hook not in [each.hook for each in hooks]]:
        return Finding(check, Health.WARNING, f"missing or out of date: {', '.join(missing)}", _set_up_again(host))
    if host.hooks_file.endswith(".json"):
        with draft.json(host.hooks_file) as document:
            switches = [document.get("hooksConfig", "enabled"), document.get(settings.SERVER, "enabled")]
            if document.get("disableAllHooks") or False in switches:
                return Finding(check, Health.WARNING, f"{host.hooks_file} turns our hooks off", "Remove that setting.")
    return Finding(check, Health.OK, f"{count(len(hooks), 'hook')} ran")


def _try_hook(root: Path, host: Host, installed: InstalledHook) -> str | None:
    """What is wrong with a hook. It runs in a session of its own, so no agent's notice is used up."""
    session, line = quick.TRIAL + ids.new_id(), installed.call.for_shell(host.name)
    fields: dict[str, object] = {"hook_event_name": installed.hook.event}
    if host.name == "cursor":
        fields |= {"conversation_id": session, "workspace_roots": [str(root)], "cursor_version": "1"}
    else:
        fields |= {"session_id": session, "cwd": str(root)}
    if installed.hook.event not in quick.MOMENTS:
        return "our hook does not answer this event"
    event = quick.HostEvent([host.name], fields)
    shell = ["/bin/sh", "-c", line]
    if sys.platform == "win32":
        powershell = process.environment().which("powershell.exe") if host.name != "claude" else None
        shell = [powershell, "-NoProfile", "-Command", line] if powershell else installed.call.words
    pipe, deadline = subprocess.PIPE, time.monotonic() + settings.HOOK_TIMEOUT
    given: bytes | None = json.dumps(fields).encode()
    # The agent that runs `doctor` has variables of its own host, which would mislead the hook.
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_HOST_VARIABLES)}
    with subprocess.Popen(shell, cwd=root, env=variables, stdin=pipe, stdout=pipe, stderr=pipe) as child:
        while True:
            try:
                answer, errors = child.communicate(given, 0.05)
                break
            except subprocess.TimeoutExpired:
                given = None
                Path(event.file("idle")).unlink(missing_ok=True)  # as a prompt does, to end the hook that waits
                if time.monotonic() > deadline:
                    child.kill()
                    return f"it did not finish in {settings.HOOK_TIMEOUT} s"
    for kind in ("told", "lock", "stamp", "idle"):
        with suppress(OSError):
            os.unlink(event.file(kind))
    if installed.hook.waits and child.returncode == WAKE and errors.startswith(b"Chalkboard:"):
        return None
    if child.returncode or errors:
        return errors.decode(errors="replace").strip() or f"it exited with status {child.returncode}"
    if (event.moment == "start" or event.name == "PreInvocation") and b"resume" not in answer:
        return "it found no hub or identity"
    return None


def _server(root: Path, host: Host, call: Call) -> Finding:
    check = f"{host.name} MCP"
    if not call.is_this_install():
        return _not_run(check, host, call)
    try:
        from aim_daemon.mcp import probe

        address = probe.call_a_tool([word.replace("${workspaceFolder}", str(root)) for word in call.words], root)
    except ChalkboardError as error:
        return Finding(check, Health.FAULT, error.cause, error.advice)
    return Finding(check, Health.OK, f"the server started and listed the inbox of {address}")
