"""Which host session a process belongs to, when one agent has started another and the child inherits its variables."""

import json
from pathlib import Path
from typing import Any

from chalkboard.base import Environment, files, ids
from chalkboard.session import processes
from chalkboard.session.bindings import HOST_VARIABLES
from chalkboard.session.processes import Process


def note_path(environment: Environment, name: str) -> Path:
    """`name` is a session's id, or the mark of a host's process."""
    return environment.state / "sessions" / f"{ids.derived_id(ascii(name))}.lineage"


def recall(environment: Environment, name: str) -> dict[str, Any]:
    return files.read_notes(note_path(environment, name))


def remember(environment: Environment, name: str, **facts: object) -> None:
    path, known = note_path(environment, name), recall(environment, name)
    if known | facts != known:
        for folder in (environment.state, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        files.write_atomically(path, json.dumps(known | facts).encode())


def in_variables(environment: Environment) -> dict[str, str]:
    """Session ids by host: this process's own, and those that it has inherited."""
    return {host: environment.get(name) for host, name in HOST_VARIABLES.items() if environment.get(name)}


def served_by(environment: Environment, host: Process | None) -> str | None:
    """The session for which a host's process last ran a hook."""
    return recall(environment, host.mark).get("session") if host and host.host else None


def enter(environment: Environment, session: str, host: Process | None) -> list[str]:
    """Note, from a hook, where `session` runs. Gives the sessions that it was started from and that may be alive."""
    above = [served_by(environment, each) for each in processes.ancestors() if not host or each.pid != host.pid]
    around = sorted(set(filter(None, [*in_variables(environment).values(), *above])) - {session})
    remember(environment, session, inside=around, process=host.mark if host else "")
    if host and host.host:
        remember(environment, host.mark, session=session)
    marks = {other: recall(environment, other).get("process", "") for other in around}
    own = host.mark if host and host.host else None  # it may have served another session before
    return [other for other, mark in marks.items() if mark != own and not processes.has_ended(mark)]


def innermost(environment: Environment) -> str | None:
    """The session that this process belongs to. None if there is none, or if that cannot be told."""
    hosts = [each for each in processes.ancestors() if each.host]
    outer = {each.host for each in hosts} - {each.host for each in hosts[:1]}
    found = {session for host, session in in_variables(environment).items() if host not in outer}
    in_gemini = hosts and hosts[0].host == "gemini" and environment.get("GEMINI_CLI")
    if in_gemini and (served := served_by(environment, hosts[0])):
        found.add(served)
    # A session that has been seen without another around it is not inside that one.
    fitting = [each for each in found if found <= {each, *recall(environment, each).get("inside", found)}]
    return fitting[0] if len(fitting) == 1 else None
