"""The rest of `aim hook`: a full look at local state, for a session whose stamp does not hold."""

import os
import sys
import time
from pathlib import Path, PurePath
from typing import Any

from aim_cli.hosts import catalog, errands, memory, pause_news
from aim_cli.hosts.host_session import HostSession
from aim_cli.hosts.news import SPOKEN, News
from aim_cli.hosts.quick import TRIAL, HostEvent, fingerprint
from chalkboard import process
from chalkboard.base import Refused, files
from chalkboard.delivery.hub import Hub
from chalkboard.mail import announcing
from chalkboard.roster import presence
from chalkboard.roster.presence import Activity
from chalkboard.session import Session, config, lineage, processes
from chalkboard.session.processes import Process

_SYNC_PATIENCE = 2.0


def _host_session(event: HostEvent) -> HostSession:
    options = {}
    words = iter(event.options)
    for word in words:
        name, has_value, value = word.partition("=")
        options[name] = value if has_value else next(words, "")
    unknown = [name for name, value in options.items() if name not in ("--as", "--hub") or not value]
    if unknown or event.host not in catalog.HOSTS:
        raise Refused(f"{(unknown or [event.host])[0]!r} is not understood.", "See `aim hook --help`.")
    invoked = PurePath(sys.argv[0]).stem
    environment = process.environment(event.project, program=invoked if invoked.startswith("aim") else "aim")
    return HostSession(environment, event.host, event.session, options.get("--hub"), options.get("--as"))


def wait(event: HostEvent) -> int:
    """Until there is mail to wake the agent for. Gives the exit status."""
    from aim_cli.hosts import waking

    workspace = _host_session(event).workspace()
    return waking.by_exit_status(event, Session(workspace)) if workspace.location and workspace.address else 0


def respond(event: HostEvent) -> dict[str, Any] | None:
    """What the host is to be told, if anything."""
    host_session, host = _host_session(event), processes.starter()
    session = host_session.settle(event, host)
    workspace = session.workspace if session else host_session.workspace()
    sources = [workspace.config_path or workspace.root / config.CONFIG, host_session.choice_path]
    sources.append(workspace.environment.config / "bindings")
    if not session:  # a plugin's hooks run in every project
        with memory.of_session(event):
            memory.leave_stamp(event, _seen(sources), list(SPOKEN), time.time() + announcing.STALE_SECONDS, [])
        return None
    every = [session, *session.at_added_hubs()]
    hubs = [each.hub for each in every]
    until = _refresh(event, hubs)
    sources += [workspace.hub_list_path, *(hub.folder / name for hub in hubs for name in ("changed", "outbox"))]
    sources += [lineage.note_path(session.environment, host.mark)] if host else []
    sources += workspace.checkout.hook_files if workspace.checkout else []
    watched = _seen(sources)  # before reading, so that a change made meanwhile voids the stamp
    if workspace.checkout and workspace.checkout.may_have_lost_guard():
        from chalkboard.reservations import guard_repair

        guard_repair.restore(workspace.checkout)
    if denial := pause_news.denial(event, session):
        return catalog.answer(event, denial)
    with memory.of_session(event) as told:
        news = News(event, session, told)
        text = news.tell()
        records = _note_presence(event, every, host, told["presence"], goes_on=event.moment == "stop" and bool(text))
        memory.leave_stamp(event, watched, [moment for moment in SPOKEN if not news.has_any(moment)], until, records)
    if event.moment == "start":
        memory.forget_old_sessions()
    for each in () if event.session.startswith(TRIAL) else every:
        errands.report_departures(event, each)
    if event.moment != "end" and not event.session.startswith(TRIAL):
        errands.start(event, session, host_session.binding, host)
    return catalog.answer(event, text) if text else None


def _seen(paths: list[Path]) -> dict[str, list[int]]:
    return {str(path): fingerprint(str(path)) for path in paths}


def _refresh(event: HostEvent, hubs: list[Hub]) -> float:
    """Start each sync that is due, in the background. Gives the time until which local state will do."""
    for hub in hubs:
        hub.make_folder()
        # Gemini CLI's hooks have the credentials that its shell lacks.
        if not hub.is_fresh(announcing.STALE_SECONDS) or (event.host == "gemini" and hub.outbox.names()):
            from chalkboard.delivery import chores

            chores.start(hub, fetch=True)
    if event.moment == "stop" and not hubs[0].environment.get("AIM_NO_BACKGROUND"):
        deadline = time.monotonic() + _SYNC_PATIENCE  # no later hook will report what that sync brings
        while not all(hub.is_fresh(announcing.STALE_SECONDS) for hub in hubs) and time.monotonic() < deadline:
            time.sleep(0.05)
    synced = min((hub.is_fresh(announcing.STALE_SECONDS) and hub.synced_at) or time.time() for hub in hubs)
    return synced + announcing.STALE_SECONDS


def _note_presence(
    event: HostEvent, every: list[Session], host: Process | None, earlier: set[str], *, goes_on: bool
) -> list[Path]:
    """Gives each hub's record. `earlier` holds the last ones, which go if the session has taken another address."""
    if event.session.startswith(TRIAL):
        return []
    source = f"{event.host} {event.session}"
    records = [presence.record_of(session, source) for session in every]
    if activity := event.activity():
        now = Activity.WORKING if goes_on else Activity(activity)
        mark = host.mark if host else ""
        if event.moment in ("stop", "end") and not (host and host.host):  # this hook may have outlived its host
            mark = files.read_notes(records[0]).get("process") or mark
        for session in every:
            presence.note(session, source, now, mark, os.environ.get("AIM_RUN", ""))
    for path in earlier - set(map(str, records)):
        files.remove(Path(path))
    earlier.clear()
    earlier.update(map(str, records))
    return records
