"""The rest of `aim hook`: a full look at local state, and what to tell the agent at this moment."""

import gc
import json
import os
import select
import sys
import time
from pathlib import Path, PurePath

from aim_cli.hosts import catalog, edits, memory
from aim_cli.hosts.memory import Told
from aim_cli.hosts.quick import LONGEST_WAIT, HostEvent, fingerprint
from chalkboard import process
from chalkboard.base import Refused, count, do, files
from chalkboard.index import Copy
from chalkboard.mail import announcing, mailbox
from chalkboard.session import Session, config
from chalkboard.session.workspace import Workspace, discover

WAKE = 2  # the status by which a background hook wakes Claude Code
_SPOKEN = ("prompt", "tool", "stop", "edit")
_GLANCE_SECONDS = 0.25


def respond(event: HostEvent) -> int:
    """Print the answer to `event`, if there is one, and give the exit status."""
    workspace = _workspace(event)
    if not (workspace.location and workspace.address):
        return 0
    session = Session(workspace)
    if event.waits:
        return _wait_for_mail(event, session)
    if text := _look(event, session):
        print(json.dumps(catalog.answer(event.host, event.name, event.moment, text)), flush=True)
    return 0


def _workspace(event: HostEvent) -> Workspace:
    options = {}
    words = iter(event.options)
    for word in words:
        name, has_value, value = word.partition("=")
        options[name] = value if has_value else next(words, "")
    unknown = [name for name, value in options.items() if name not in ("--as", "--hub") or not value]
    if unknown or event.host not in catalog.HOSTS:
        raise Refused(f"{(unknown or [event.host])[0]!r} is not understood.", "See `aim hook --help`.")
    invoked = PurePath(sys.argv[0]).stem
    environment = process.environment(event.folder, program=invoked if invoked.startswith("aim") else "aim")
    return discover(environment, options.get("--hub"), options.get("--as"), event.session)


def _look(event: HostEvent, session: Session) -> str:
    hub, workspace = session.hub, session.workspace
    hub.make_folder()
    fresh = hub.is_fresh(announcing.STALE_SECONDS)
    until = ((fresh and hub.synced_at) or time.time()) + announcing.STALE_SECONDS
    if not fresh:
        from chalkboard.delivery import chores

        chores.start(hub, fetch=True)
    # Before reading, so that a change made meanwhile voids the stamp.
    sources = (hub.folder / "changed", hub.folder / "outbox", workspace.config_path or workspace.root / config.CONFIG)
    watched = {str(path): fingerprint(str(path)) for path in (*sources, session.environment.config / "bindings")}
    with memory.of_session(event) as told:
        news = _News(event, session, told)
        text = news.tell()
        memory.leave_stamp(event, watched, [moment for moment in _SPOKEN if not news.has_any(moment)], until)
    if event.moment == "start":
        memory.forget_old_sessions()
    return text


class _News:
    """What this session has not been told. Telling it takes it off the lists."""

    def __init__(self, event: HostEvent, session: Session, told: Told) -> None:
        self._event, self._session, self._told = event, session, told
        self._mailbox = f"{session.hub.location.key} {session.address}"
        # Moments at which the host could not pass anything on; the next one that can makes up for them.
        self._put_off = told["put off"]
        self._unread = self._untold("unread", announcing.worth_announcing(session))
        self._owed = self._untold("owed", mailbox.owed(session))
        self._leases = edits.others_hold_files(session)

    def _untold(self, topic: str, copies: list[Copy]) -> list[Copy]:
        told = self._told[f"{topic} {self._mailbox}"]
        told.intersection_update(copy.key for copy in copies)
        return [copy for copy in copies if copy.key not in told]

    def _take(self, topic: str, copies: list[Copy]) -> str:
        self._told[f"{topic} {self._mailbox}"].update(copy.key for copy in copies)
        return announcing.describe(self._session, copies)

    def has_any(self, moment: str) -> bool:
        if moment == "tool":
            return bool(self._put_off) or any(copy.is_urgent for copy in self._unread)
        return bool({"prompt": self._put_off or self._unread, "stop": self._owed, "edit": self._leases}[moment])

    def tell(self) -> str:
        event, moment = self._event, self._event.moment
        if not catalog.can_speak(event.host, moment):
            if moment == "compact" or self._unread:
                self._put_off.add(moment)
            return ""
        if moment == "edit":
            return edits.warning(event, self._session, self._told["edits"]) if self._leases else ""
        if moment == "stop":
            return self._receipts()
        moments = {moment, *self._put_off}
        self._put_off.clear()
        lines = [self._welcome()] if moments & {"start", "compact"} else []
        return "\n".join(filter(None, [*lines, self.mail(only_urgent=moments == {"tool"})]))

    def _welcome(self) -> str:
        return self._session.say(
            f"Chalkboard: this session's mail address is {self._session.address}. "
            + do("resume")
            + " shows its unread mail, receipts owed, awaited replies and reservations."
        )

    def mail(self, *, only_urgent: bool = False) -> str:
        chosen = [copy for copy in self._unread if copy.is_urgent or not only_urgent]
        if not chosen:
            return ""
        self._unread = [copy for copy in self._unread if only_urgent and not copy.is_urgent]
        return self._session.say(
            f"Chalkboard: {count(len(chosen), 'new message')} for {self._session.address}: "
            f"{self._take('unread', chosen)}. " + do("mail check") + " shows new mail."
        )

    def _receipts(self) -> str:
        fields = self._event.fields
        # Never keep an agent going twice in a row, nor one that a person has interrupted.
        going_on = fields.get("stop_hook_active") or fields.get("loop_count")
        if not self._owed or going_on or fields.get("status", "completed") != "completed":
            return ""
        owed, self._owed = self._owed, []
        return self._session.say(
            f"Chalkboard: {self._session.address} owes {count(len(owed), 'receipt')}: {self._take('owed', owed)}. "
            + do("mail ack", "ID...")
            + " or a reply settles them. A receipt means seen, not accepted."
        )


def _host_is_gone() -> bool:
    """Whether nobody reads stderr any more. The parent process tells nothing: it is a shell that waits for us."""
    if sys.platform == "win32":
        return False
    stderr = select.poll()
    stderr.register(2, select.POLLHUP)
    return bool(stderr.poll(0))


def _wait_for_mail(event: HostEvent, session: Session) -> int:
    """Until there is mail to wake the agent for. A prompt removes the token, and a newer waiter replaces it."""
    # With nobody at it, as under `claude -p`, the host would not end until this hook did.
    if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0" or "sdk" in os.environ.get("CLAUDE_CODE_ENTRYPOINT", ""):
        return 0
    gc.enable()
    token, mine = Path(event.file("idle")), os.urandom(8).hex().encode()
    with memory.of_session(event):
        files.write_atomically(token, mine)
    from chalkboard.delivery.watcher import Watcher

    watcher, deadline = Watcher(session.hub, announcing.STALE_SECONDS), time.monotonic() + LONGEST_WAIT
    while time.monotonic() < deadline and not _host_is_gone():
        moved = watcher.step()
        try:
            if token.read_bytes() != mine:
                break
        except FileNotFoundError:
            break
        if moved:
            with memory.of_session(event) as told:
                text = _News(event, session, told).mail()
            if text:
                print(text, file=sys.stderr, flush=True)
                return WAKE
        time.sleep(_GLANCE_SECONDS)
    return 0
