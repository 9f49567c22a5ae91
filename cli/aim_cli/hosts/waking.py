"""Waking an idle agent when mail comes."""

import functools
import gc
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

from aim_cli.hosts import memory
from aim_cli.hosts.news import News
from aim_cli.hosts.quick import LONGEST_WAIT, HostEvent
from chalkboard.base import files
from chalkboard.delivery.watcher import Watcher
from chalkboard.mail import announcing
from chalkboard.roster import presence
from chalkboard.roster.presence import Activity
from chalkboard.session import Session, covering, processes
from chalkboard.session.covering import Covered

WAKE = 2  # the status by which a background hook wakes Claude Code, or our plugin for OpenCode
_GLANCE_SECONDS = 0.25
_DEPARTURE_SECONDS = 5.0


def _changes(session: Session, is_idle: Callable[[], bool]) -> Iterator[None]:
    """Yields at once and at each change of the hub, for as long as the agent is idle."""
    covered = covering.sessions(session)
    with covering.watching(covered, announcing.STALE_SECONDS) if covered else nullcontext() as news:
        yield from _changes_while_idle(session, covered, news, is_idle)


def _changes_while_idle(
    session: Session, covered: list[Covered], news: threading.Event | None, is_idle: Callable[[], bool]
) -> Iterator[None]:
    """With several hubs, `news` is set by those who watch them."""
    watcher, looked = Watcher(session.hub, announcing.STALE_SECONDS), time.monotonic()
    while is_idle():
        # An agent that is killed tells nobody, and its lead may be asleep here.
        if time.monotonic() > looked + _DEPARTURE_SECONDS:
            from chalkboard.tasks import departures

            trouble: dict[Session, object] = {each: each.offline for each in covered}
            trouble = trouble or {session: watcher.offline}
            for each, offline in trouble.items():
                if not offline:
                    departures.report(each)
            looked = time.monotonic()
        if (news.is_set() if news else watcher.step()) and is_idle():
            if news:
                news.clear()
            yield
        time.sleep(_GLANCE_SECONDS)


def _host_is_gone() -> bool:
    """Whether nobody reads stderr any more. The parent process tells nothing: it is a shell that waits for us."""
    if sys.platform == "win32":
        return False
    stderr = select.poll()
    stderr.register(2, select.POLLHUP)
    return bool(stderr.poll(0))


def _would_hold_up_the_host(event: HostEvent) -> bool:
    if event.host != "claude":
        return False
    # With nobody at it, as under `claude -p`, the host would not end until this hook did.
    if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0" or "sdk" in os.environ.get("CLAUDE_CODE_ENTRYPOINT", ""):
        return True
    # Any other host that borrows Claude Code's hooks may not know that this one belongs in the background.
    is_claude = "CLAUDECODE" in os.environ and os.environ.get("CLAUDE_CODE_SESSION_ID", event.session) == event.session
    by_a_host = {"CLAUDECODE", "CLAUDE_PROJECT_DIR"} & os.environ.keys() or "transcript_path" in event.fields
    return bool(by_a_host) and not is_claude


def by_exit_status(event: HostEvent, session: Session) -> int:
    """As a hook in the background. A prompt removes the token, and a newer waiter replaces it."""
    if _would_hold_up_the_host(event):
        return 0
    gc.enable()
    token, mine = Path(event.file("idle")), os.urandom(8).hex().encode()
    with memory.of_session(event):
        files.write_atomically(token, mine)
    host, deadline = processes.starter(), time.monotonic() + LONGEST_WAIT

    def is_idle() -> bool:
        with suppress(FileNotFoundError):
            return token.read_bytes() == mine and time.monotonic() < deadline and not _host_is_gone()
        return False

    for _ in _changes(session, is_idle):
        with memory.of_session(event) as told:
            text = News(event, session, told).mail()
        if text:
            print(text, file=sys.stderr, flush=True)
            return WAKE
    if host and _host_is_gone():
        presence.saw_alive(session, host.mark)
    return 0


def by_codex_queue(session: Session, thread: str, host: str, program: str) -> None:
    """As a process of its own, for as long as the session is open at this address. `host` is its process's mark."""
    event = HostEvent(["codex"], {"hook_event_name": "Stop", "session_id": thread})
    record = presence.record_of(session, f"codex {thread}")

    @functools.lru_cache(1)
    def is_alive(_period: int) -> bool:
        return processes.has_ended(host) is False  # on macOS that starts a program

    def activity() -> str:
        noted = files.read_notes(record) if is_alive(int(time.monotonic() / 2)) else {}
        return str(noted.get("activity", Activity.EXITED))

    with files.trying(Path(event.file("waker"))) as held:
        while held and activity() != Activity.EXITED:
            for _ in _changes(session, lambda: activity() == Activity.IDLE):
                _queue(event, session, program)
            time.sleep(1)
    if held and processes.has_ended(host):
        presence.saw_alive(session, host)


def _queue(event: HostEvent, session: Session, program: str) -> None:
    with memory.of_session(event) as told:
        before = {topic: set(keys) for topic, keys in told.items()}
        text = News(event, session, told).mail()
        added = {topic: keys - before.get(topic, set()) for topic, keys in told.items()}
    if not text:
        return
    with suppress(OSError, subprocess.SubprocessError):
        subprocess.run([program, "queue", "--thread", event.session, "--message", text], check=True, timeout=30)
        return
    with memory.of_session(event) as told:  # so that the next hook tells it
        for topic, keys in added.items():
            told[topic] -= keys
    files.remove(Path(event.file("stamp")))
