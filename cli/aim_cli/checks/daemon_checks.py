"""The daemon, the drop folder and the doorbell."""

from collections.abc import Iterator

from aim_daemon.control import DaemonControl
from chalkboard.base import ChalkboardError, do
from chalkboard.delivery import doorbell
from chalkboard.diagnostics.doctor import Finding, Health
from chalkboard.sandbox import drop_folder
from chalkboard.session import Session


def findings(session: Session) -> Iterator[Finding]:
    if session.workspace.address:
        status = DaemonControl(session).status()
        for problem in status.get("problems", ()):
            yield Finding("daemon", Health.WARNING, problem, f"See {status['log']}.")
        optional = session.say("not running, which is fine; " + do("mail daemon start") + " starts it")
        yield Finding("daemon", Health.OK, "running" if status["running"] else optional)
    for line in drop_folder.refusals(session.workspace)[:5]:
        yield Finding("drop folder", Health.WARNING, line, "That note says what to do.")
    try:
        if server := doorbell.configured(session.environment):
            from chalkboard.delivery.doorbell import calls

            listening = calls.roll_call(server, session.hub).listening
            yield Finding("doorbell", Health.OK, f"{server.name} answers; {len(listening)} listening")
    except ChalkboardError as error:
        yield Finding("doorbell", Health.WARNING, error.cause, error.hint)
