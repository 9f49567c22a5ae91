import os
import re
import sys
from typing import Any

import click

from aim_cli import context, handover, output, parsing, relay
from aim_daemon.control import DaemonControl
from aim_daemon.pool_keeper import PoolKeeper
from chalkboard import sandbox
from chalkboard.base import Refused, clock, do
from chalkboard.delivery import doorbell, watcher
from chalkboard.sandbox import requests
from chalkboard.session import Session

_NOT_RUNNING = 1
# A service starts with none of the shell's variables, and these say where our files are and how Git reaches the hub.
_SERVICE_VARIABLES = (
    "PATH AIM_STATE_DIR AIM_CONFIG_DIR AIM_DATA_DIR AIM_TIMEOUT AIM_KEY_FILE XDG_STATE_HOME XDG_CONFIG_HOME "
    "XDG_DATA_HOME SSH_AUTH_SOCK GIT_SSH GIT_SSH_COMMAND GIT_CONFIG_GLOBAL GIT_SSL_CAINFO GIT_SSL_CAPATH SSL_CERT_FILE "
    "GNUPGHOME http_proxy https_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY"
)


def _open() -> Session:
    session = context.session()
    if sandbox.state_is_read_only(session.hub):
        seen = "One seems to serve this workspace." if requests.is_announced(session) else "None is running here."
        raise Refused(
            f"The state folder {session.environment.state} is read-only here, so no daemon can be managed. {seen}",
            "Run this outside the sandbox.",
            code="sandboxed",
        )
    return session


def _flags(interval: str, tmux: str | None, notify: str | None, start: str | None) -> list[str]:
    program = None if output.shell().program == "aim" else output.shell().program
    flags = {"--interval": interval, "--tmux": tmux, "--notify": notify, "--start": start, "--program": program}
    flags["--as"] = output.chosen.get("address")
    return ["mail", "daemon", *(f"{flag}={value}" for flag, value in flags.items() if value)]


def _pool(session: Session) -> PoolKeeper | None:
    """None where there is no `fork`, or no way to tell who is asking."""
    if sys.platform not in ("linux", "darwin"):
        return None
    state = str(session.environment.state)
    command = [sys.executable, "-P", "-m", "aim_cli.pool", state]
    return PoolKeeper(command, session.environment.variables, lambda: handover.place(state))


def _describe(status: dict[str, Any]) -> str:
    if not status["running"]:
        return output.say(
            f"No daemon is running for {status['team']} here. " + do("mail daemon", "start") + " starts one."
        )
    age = status["sync_age_seconds"]
    lines = [
        f"The daemon for {status['team']} is running as process {status.get('pid', 'unknown')}.",
        f"Hub: {status['hub']}, " + clock.synced(age),
        f"Queued: {status['queued']}. Doorbell: {status.get('doorbell', 'unknown')}.",
    ]
    return "\n".join([*lines, *status.get("problems", ()), f"Log: {status['log']}"])


def _service_variables(session: Session, manager: str) -> dict[str, str]:
    carried = {name: value for name in _SERVICE_VARIABLES.split() if (value := session.environment.get(name))}
    if session.environment.get("AIM_ASKPASS"):
        session.warn("a service cannot use this terminal's askpass. Give Git a credential helper or an SSH key.")
    if manager == "task-scheduler":
        if names := [name for name in carried if name != "PATH"]:
            session.warn(f"a task cannot carry variables. Set these for your user: {', '.join(names)}.")
        return {}
    for name in [name for name, value in carried.items() if name.lower().endswith("_proxy") and "@" in value]:
        del carried[name]
        session.warn(f"{name} holds a credential, so it is left out. Put it in Git's http.proxy setting.")
    socket = carried.get("SSH_AUTH_SOCK", "")
    if "com.apple.launchd" in socket:
        del carried["SSH_AUTH_SOCK"]  # launchd gives its jobs the current one
    elif re.search(r"/ssh-\w+/agent\.\d+$|/\.ssh/agent/", socket):
        session.warn("SSH_AUTH_SOCK lasts only for this login. Give the service an agent at a fixed path, or a key.")
    return carried


def _service(session: Session, manager: str | None, flags: list[str]) -> None:
    from aim_daemon import service

    manager = manager or service.usual_manager()
    flags += [] if output.chosen.get("address") else [f"--as={session.chosen_address}"]
    named = session.workspace.named_hub
    flags += [f"--hub={named.name if named else session.hub.location.name}"]
    if (server := doorbell.configured(session.environment)) and session.environment.get(doorbell.URL_VARIABLE):
        if server.name != server.url:
            output.remark("warning: the doorbell's URL holds a credential, so it is left out. Put it in settings.json.")
        else:
            flags += [f"--doorbell={server.url}"]
            flags += [f"--doorbell-credentials={server.credentials}"] if server.credentials else []
    environment = _service_variables(session, manager)
    entry = service.entry(
        manager, DaemonControl(session).name, [*relay.AIM, *flags], session.workspace.root, environment
    )
    output.remark(f"Save this as {entry.file}, then run: {entry.enable}")
    output.emit(entry._asdict(), entry.text)


@click.command("daemon")
@click.argument("action", type=click.Choice(["run", "start", "status", "stop", "service"]), default="run")
@click.option(
    "--interval", default="1", show_default=True, metavar="MINUTES", help="Between fetches; 0.5 and 30s work."
)
@click.option("--tmux", metavar="PANE", help="Type a fixed notice into this tmux pane when mail comes.")
@click.option("--notify", metavar="COMMAND", help="Run this when mail comes, with the facts in AIM_MAIL_ variables.")
@click.option("--start", metavar="COMMAND", help="Run this when there is work and the agent is not running.")
@click.option("--manager", type=click.Choice(["systemd", "launchd", "task-scheduler"]), help="For service.")
@click.option("--program", hidden=True, expose_value=False, callback=parsing.remember)
@parsing.doorbell_options
@parsing.common_options
def command(
    action: str, interval: str, tmux: str | None, notify: str | None, start: str | None, manager: str | None
) -> None:
    """Keep UNREAD_MAIL.md current, deliver what is queued, and serve the drop folder. Marks nothing read.

    \b
      run      stay in the foreground (the default)
      start    go into the background, unless one is running
      status   say how it is doing; exits 1 if none is running
      stop     stop it
      service  print an entry that starts it at login
    """
    session, seconds = _open(), watcher.interval(interval, "m")
    post, flags = DaemonControl(session), _flags(interval, tmux, notify, start)
    pool = _pool(session)
    if action == "status":
        status = post.status() | {"serving": bool(pool and pool.is_serving())}
        output.emit(status, _describe(status))
        raise click.exceptions.Exit(0 if status["running"] else _NOT_RUNNING)
    if action == "stop":
        stopped = post.stop()
        output.emit(
            post.status() | {"changed": stopped}, "The daemon has stopped." if stopped else "No daemon was running."
        )
    elif action == "service":
        _service(session, manager, flags)
    elif action == "start":
        started = post.start([*relay.AIM, *flags], session.workspace.for_children().variables)
        if not started:
            output.remark("It was running already, and keeps the options that it was started with.")
        elif pool:
            pool.await_serving()
        status = post.status() | {"serving": bool(pool and pool.is_serving())}
        output.emit(status | {"changed": started}, _describe(status))
    else:
        from aim_daemon import mail_daemon, nudge

        pane = nudge.check_pane(tmux) if tmux else None
        # In the background, stderr is a file that nobody would rotate.
        echo = sys.stderr is not None and not os.environ.pop(DaemonControl.BACKGROUND, None)
        settings = mail_daemon.Settings(seconds, pane, notify, echo, start, pool)
        mail_daemon.Daemon(session, settings, relay.execute).run()
