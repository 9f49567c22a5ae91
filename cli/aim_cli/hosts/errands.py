"""Work that a hook must not wait for. Run as a program, this does one such errand."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from aim_cli.hosts.quick import HostEvent
from chalkboard import process
from chalkboard.base import ChalkboardError, files
from chalkboard.base.hints import Shell
from chalkboard.git import runner
from chalkboard.mail import announcing
from chalkboard.rules import directory
from chalkboard.session import Session, discover
from chalkboard.session.bindings import Binding, Origin
from chalkboard.session.processes import Process

_DEPARTURES = "departures"
_RESTART_SECONDS = 3.0  # a session that is cleared or resumed ends, and starts again at once


def _has_anyone_left(event: HostEvent, session: Session) -> bool:
    if event.moment == "end":
        from chalkboard.rules import questions

        index, me = session.index, session.address
        if index.copies.unsettled_by(me, limit=1) or questions.accepted(index, me):
            return True
    if not session.index.has_open_tasks():
        return False
    from chalkboard.tasks import departures

    return departures.has_any_owner_left(session)


def report_departures(event: HostEvent, session: Session) -> None:
    tried = session.hub.folder / _DEPARTURES
    is_due = event.moment == "end" or files.age(tried) > announcing.STALE_SECONDS
    if is_due and not session.environment.get("AIM_NO_BACKGROUND") and _has_anyone_left(event, session):
        tried.touch()
        _detach(session, [_DEPARTURES])


def start(event: HostEvent, session: Session, binding: Binding | None, host: Process | None) -> None:
    in_background, tried = not session.environment.get("AIM_NO_BACKGROUND"), Path(event.file("named"))
    is_named = binding and binding.origin == Origin.NAMED and binding.address == session.chosen_address
    is_due = is_named and (event.moment == "start" or not directory.exists(session.index, session.address))
    if is_due and files.age(tried) > announcing.STALE_SECONDS:
        tried.touch()
        if in_background:
            _detach(session, [])
        else:
            _tend_names(session)
    # `codex exec` ends when its turn does.
    is_open_codex = event.host == "codex" and host and host.host == "codex" and not {"exec", "e"} & set(host.words)
    if host and is_open_codex and in_background and not files.is_locked(Path(event.file("waker"))):
        program = host.words[0] if Path(host.words[0]).is_absolute() and "codex" in Path(host.words[0]).name else ""
        _detach(session, [event.session, host.mark, program or "codex"])


def _detach(session: Session, order: list[str]) -> None:
    null, shell = subprocess.DEVNULL, session.workspace.shell
    variables = {**session.workspace.for_children().variables, "AIM_ERRAND": json.dumps([shell, order])}
    command = [sys.executable, "-P", "-m", "aim_cli.hosts.errands"]
    subprocess.Popen(
        command, env=variables, cwd=session.workspace.root, stdin=null, stdout=null, stderr=null, **runner.detached()
    )


def _tend_names(session: Session) -> None:
    from chalkboard.roster import session_names

    with suppress(ChalkboardError):  # a later hook tries again
        session_names.open_inbox(session)
        session_names.retire_gone(session)


def _run() -> None:
    from aim_cli.hosts import waking

    shell, order = json.loads(os.environ.pop("AIM_ERRAND"))
    workspace = discover(process.environment())
    session = Session(workspace._replace(shell=Shell(*shell)))
    if order == [_DEPARTURES]:
        from chalkboard.tasks import departures

        time.sleep(_RESTART_SECONDS)
        if not session.hub.try_sync():
            departures.report(session, departures.suspects(session) | {session.address})
    elif order:
        waking.by_codex_queue(session, *order)
    else:
        _tend_names(session)


if __name__ == "__main__":
    _run()
