"""The mail daemon's loop. It marks nothing read, and commits nothing of its own but answers to pings."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from logging.handlers import RotatingFileHandler
from typing import NamedTuple

from aim_daemon.control import DaemonControl
from aim_daemon.folder_watcher import FolderWatcher
from aim_daemon.pledge import Pledge
from aim_daemon.pool_keeper import PoolKeeper
from aim_daemon.sandbox_server import RETRY_SECONDS, SandboxServer
from chalkboard import sandbox
from chalkboard.base import ChalkboardError, clock, files, inert, signals
from chalkboard.delivery.watcher import Watcher, hub_folders
from chalkboard.git.location import Location
from chalkboard.listening.ping import Responder
from chalkboard.mail import mailbox, unread_file, unread_report
from chalkboard.roster import sightings
from chalkboard.rules import checkpoint_rules
from chalkboard.sandbox import collecting, drop_folder, requests
from chalkboard.sandbox.collecting import DropStatus
from chalkboard.session import Door, Session, hub_list

LOG_BYTES, LOGS_KEPT = 1 << 20, 2
_RESCAN, _GLANCE, _MOMENT = 1.0, 0.2, 0.02
# Putting a file back at once would make `rm -r` fail, and a checkout takes the config away for a moment.
_GRACE = 2.0
_REWRITE_SECONDS = 60.0  # mail expires without any commit
_STANDING_BACK = 0.7
_STOP_PATIENCE = 3.0
_DEPARTURE_SECONDS = 5.0
_UPKEEP_SECONDS = 5.0

log = logging.getLogger(__package__)


class Settings(NamedTuple):
    interval: float
    pane: str | None = None
    notify: str | None = None
    log_to_stderr: bool = False
    start: str | None = None
    pool: PoolKeeper | None = None


class _Lasting:
    """Whether something has been true for longer than a moment."""

    def __init__(self) -> None:
        self._since: float | None = None

    def __call__(self, holds: bool) -> bool:
        self._since = (self._since or time.monotonic()) if holds else None
        return self._since is not None and time.monotonic() - self._since >= _GRACE


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{clock.stamp(record.created)} {inert(super().format(record))}"


class _Log(Door):
    def remark(self, text: str) -> None:
        log.info("%s", text)


class Daemon:
    def __init__(
        self, session: Session, settings: Settings, execute: requests.Execute, leader: "Daemon | None" = None
    ) -> None:
        """With a `leader`, this serves one of the added hubs, in a thread of the leader's process."""
        self._leader, self._execute = leader, execute
        self._followers: dict[Location, tuple[Daemon, threading.Thread]] = {}
        self._nudging: threading.Lock = leader._nudging if leader else threading.Lock()
        self.session = session = Session(session.workspace.for_others(), _Log(), session.hub)
        self.settings, self._prefix = settings, f"{session.workspace.hub_name}: " if leader else ""
        self.post, self._pool = DaemonControl(session), None if leader else settings.pool
        self.watcher = Watcher(session.hub, settings.interval)
        self._pledge = Pledge(session.hub, self.post.name)
        self.stopping = False  # not an Event, which a signal handler could deadlock on
        self._sandbox, self._responder = SandboxServer(session, execute), Responder(session)
        self._sandbox_wake, self._announcer_wake, self._starter_wake = (threading.Event() for _ in range(3))
        self._ended = threading.Event()
        self._started = clock.stamp()
        self._problems: dict[str, str] = {}
        self._waiting_files: set[collecting.Collected] = set()
        self._queues: tuple[list[str], list[str]] = ([], [])
        self._render_at = self._reclaim_at = self._departures_at = float("-inf")
        self._lacks_files, self._lacks_workspace = _Lasting(), _Lasting()
        self._unread: int | None = None

    def run(self) -> None:
        """Serve until stopped. Raises Refused if this identity has a daemon here already."""
        self.watcher.address = self.session.look(None).team
        with ExitStack() as stack:
            self.post.take()
            stack.callback(self.post.leave)
            if not self._leader:
                stack.enter_context(self._logging())
            self._on_main_thread = threading.current_thread() is threading.main_thread()
            stack.enter_context(signals.handling(self._on_signal, "SIGTERM", "SIGINT"))
            stack.enter_context(self.watcher)
            sightings.answer_roll_calls(self.session, self.watcher)
            folder_watcher = FolderWatcher(self._on_change)
            stack.callback(folder_watcher.close)
            stack.callback(self._end)
            stack.callback(self._chore, "outbox", self._pledge.redeem)
            log.info("Serving %s on %s.", self.session.address, self.session.hub.location.name)
            if pool := self._pool:
                stack.callback(pool.close)
                self._chore("commands", pool.keep)
            self._chore("requests", lambda: requests.announce(self.session))
            self._chore("status", self._publish)
            own = () if self._leader else (self._keep_starting, self._keep_following)
            for job in (self._keep_watch, self._keep_serving, self._keep_announcing, self._keep_up, *own):
                threading.Thread(target=job, daemon=True).start()
            hub = self.session.hub
            folders = dict.fromkeys([*hub_folders(hub), hub.folder, hub.outbox.queue], False)
            self.watcher.expect_news()
            while not self.stopping:
                watched = folder_watcher.watch(folders | {self.session.workspace.root.joinpath(*sandbox.PARTS): True})
                self._let_commands_finish()
                self.cycle()
                self.watcher.wake.wait(max(0.002, min(self.watcher.due_in(), _RESCAN if watched else _GLANCE)))

    def _end(self) -> None:
        self.stopping = True
        self._ended.set()
        self._wake()
        requests.retract(self.session)
        self._sandbox.finish(_STOP_PATIENCE)
        for _, thread in list(self._followers.values()):
            thread.join(_STOP_PATIENCE)
        log.info("%sStopped.", self._prefix)

    def _wake(self) -> None:
        self.watcher.wake.set()
        self._sandbox_wake.set()

    def _on_change(self, is_in_workspace: bool) -> None:
        self.watcher.wake.set()
        if is_in_workspace:
            self._sandbox_wake.set()

    def cycle(self) -> None:
        if not self._has_workspace():
            self.watcher.wake.clear()
            time.sleep(_GLANCE)
            return
        if not self.post.is_held():
            self._retake()
        self._chore("sync", self._sync)
        self._chore("UNREAD_MAIL.md", self._render)
        self._chore("drop folder", self._collect)
        self._chore("departures", self._report_departures)
        self._chore("status", self._publish)

    def _let_commands_finish(self) -> None:
        """A command that is talking to the hub needs the processor more, and is about to change what there is to do."""
        lock, deadline = self.session.hub.folder / "lock", time.monotonic() + _STANDING_BACK
        time.sleep(pause := _MOMENT)
        with suppress(OSError):
            while lock.exists() and files.is_locked(lock) and time.monotonic() + pause < deadline:
                time.sleep(pause := min(2 * pause, _GLANCE))

    def _retake(self) -> None:
        """The state folder was wiped. Whoever is doing that gets a moment to finish."""
        time.sleep(_GRACE)
        if self._has_workspace():
            self.post.take()
            for handler in log.handlers:
                if isinstance(handler, RotatingFileHandler):
                    handler.doRollover()

    def _chore(self, name: str, work: Callable[[], object]) -> None:
        """No failure ends the daemon, and one that lasts is logged once."""
        try:
            work()
        except (ChalkboardError, OSError) as error:
            self._note(name, error)
        except Exception as error:
            if self._problems.get(name) != repr(error):
                log.exception("%s: Chalkboard has a bug.", name)
            self._problems[name] = repr(error)
            time.sleep(_RESCAN)
        else:
            self._note(name, None)

    def _note(self, name: str, problem: Exception | None) -> None:
        if problem and self._problems.get(name) != str(problem):
            self._problems[name] = str(problem)
            log.warning("%s%s: %s", self._prefix, name, problem)
        elif not problem and name in self._problems:
            del self._problems[name]
            log.info("%s%s: working again.", self._prefix, name)

    def _sync(self) -> None:
        watcher, outbox = self.watcher, self.session.hub.outbox
        moved = watcher.step()
        self._note("hub", watcher.offline)
        stall = None if watcher.delay and "retry_after" in watcher.delay.details else watcher.delay
        self._note("outbox", stall)
        if watcher.offline or stall:
            self._pledge.withdraw()
        else:
            self._pledge.give()
        self._note("doorbell", watcher.ear.problem if watcher.ear else None)
        queues = (outbox.names(), os.listdir(outbox.returns) if outbox.returns.exists() else [])
        if moved or queues != self._queues:
            # What is queued is most often another's, and gone in a moment.
            is_due = moved or queues[1] != self._queues[1]
            self._queues, self._render_at = queues, min(self._render_at, time.monotonic() + _RESCAN * (not is_due))

    def _render(self) -> None:
        session = self.session
        unread = unread_file.path_for(session.workspace, session.chosen_address)
        lacking = not (unread.exists() and requests.is_announced(session))
        restore = self._lacks_files(lacking) or self._unread is None
        if not restore and time.monotonic() < self._render_at:
            return
        session.look(None)
        unread_report.refresh(session)
        self._render_at = time.monotonic() + _REWRITE_SECONDS
        self._lacks_files(lacking and not restore)
        self._announcer_wake.set()
        (self._leader or self)._starter_wake.set()
        if self._unread != (count := mailbox.unread_count(session)):
            self._unread = count
            log.info("%s%d unread.", self._prefix, count)
        self._chore("ping", self._responder.answer)
        self._chore("drop folder's README", lambda: drop_folder.write_guide(session, create=restore))
        if restore and not requests.is_announced(session):
            self._chore("requests", lambda: requests.announce(session))

    def _collect(self) -> None:
        if retry := time.monotonic() >= self._reclaim_at:
            self._reclaim_at = time.monotonic() + RETRY_SECONDS
        outcomes = collecting.collect(self.session, retry=retry)
        for outcome in outcomes:
            if outcome.status != DropStatus.UNSETTLED and outcome not in self._waiting_files:
                log.info("%s", outcome.describe())
        self._waiting_files = {outcome for outcome in outcomes if outcome.status == DropStatus.WAITING}

    def _report_departures(self) -> None:
        """An exit moves nothing on the hub, so it is looked for by the clock."""
        if (
            time.monotonic() >= self._departures_at
            and (self.session.hub.folder / "presence").exists()
            and not self.watcher.offline
        ):
            from chalkboard.tasks import departures

            self._departures_at = time.monotonic() + _DEPARTURE_SECONDS
            departures.report(self.session, departures.suspects(self.session) | {self.session.address})

    def _publish(self) -> None:
        facts = {"pid": os.getpid(), "started": self._started, "interval_seconds": self.settings.interval}
        problems = [f"{name}: {problem}" for name, problem in sorted(self._problems.copy().items())]
        for follower, _ in list(self._followers.values()):
            problems += [f"{follower._prefix}{name}: {why}" for name, why in sorted(follower._problems.copy().items())]
        ear = self.watcher.ear
        doorbell = "off" if not ear else "connected" if ear.connected else "disconnected"
        self.post.publish(facts | {"doorbell": doorbell, "problems": problems})

    def _has_workspace(self) -> bool:
        workspace = self.session.workspace
        return os.path.isdir(workspace.root) and os.path.exists(workspace.config_path or workspace.root)

    def _keep_watch(self) -> None:
        while not self.stopping:
            if self._lacks_workspace(not self._has_workspace()):
                log.info("The workspace or its config is gone.")
                break
            if self._leader and self.post.is_asked_to_stop():
                self._leader.stopping = True  # it is one daemon, whichever hub was named
            if self.post.is_asked_to_stop() or (self._leader and self._leader.stopping):
                break
            if self._pool and self.post.is_held():  # here, since the loop may be waiting for the hub
                self._chore("commands", self._pool.keep)
            time.sleep(_GLANCE)
        self.stopping = True
        self._wake()
        # The loop is waiting for the hub. Delivery is safe to break off at any point.
        if not self._ended.wait(_STOP_PATIENCE) and self._on_main_thread:
            if sys.platform == "win32":
                signal.raise_signal(signal.SIGTERM)
            else:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    def _keep_serving(self) -> None:
        while not self.stopping:
            self._sandbox_wake.clear()
            self._chore("sandbox", self._sandbox.serve)
            self._sandbox_wake.wait(_RESCAN)

    def _keep_announcing(self) -> None:
        if not (self.settings.pane or self.settings.notify):
            return
        from aim_daemon.announcer import Announcer

        announcer = Announcer(self.session, self.post.told, self.settings.pane, self.settings.notify)

        def announce() -> bool:
            with self._nudging:  # two notices must not be typed into each other
                return announcer.announce()

        self._attend("nudge", self._announcer_wake, announce)

    def _keep_up(self) -> None:
        def write_checkpoint() -> None:
            if not self.watcher.offline and checkpoint_rules.is_due(self.session.index, patient=True):
                from chalkboard.checkpoints import upkeep

                if upkeep.run(self.session.hub, patient=True):
                    log.info("%sWrote a checkpoint.", self._prefix)

        pause = _RESCAN
        while not self._ended.wait(pause):
            self._chore("checkpoint", write_checkpoint)
            pause = _UPKEEP_SECONDS * (60 if "checkpoint" in self._problems else 1)

    def _keep_following(self) -> None:
        while not self.stopping:
            self._chore("other hubs", self._follow)
            self._ended.wait(_RESCAN)

    def _follow(self) -> None:
        """Serve each added hub as this one is served. The list is read again, so that it needs no restart."""
        workspace = self.session.workspace
        if workspace.is_away:
            return
        named_hubs = hub_list.read(workspace.hub_list_path)
        if named_hubs != workspace.named_hubs:
            self.session.workspace = workspace = workspace._replace(named_hubs=named_hubs)
            self._render_at = float("-inf")
        wanted = {each.require_hub(): each for each in workspace.covering().covered()[1:]}
        for location, (follower, thread) in list(self._followers.items()):
            follower.stopping |= location not in wanted
            if not thread.is_alive():
                del self._followers[location]
        for location in wanted.keys() - self._followers.keys():
            from chalkboard.delivery.apart import HubApart

            session = Session(wanted[location], hub=HubApart(location, workspace.environment))
            if not (self.stopping or DaemonControl(session).is_running()):
                follower = Daemon(session, self.settings, self._execute, self)
                name = wanted[location].hub_name or location.name
                thread = threading.Thread(target=self._chore, args=(name, follower.run), daemon=True)
                thread.start()
                self._followers[location] = follower, thread

    def _keep_starting(self) -> None:
        if self.settings.start:
            from aim_daemon.starter import Starter

            self._attend("start", self._starter_wake, Starter(self.session, self.settings.start).look)

    def _attend(self, name: str, wake: threading.Event, job: Callable[[], bool]) -> None:
        """Do `job` when woken, and every second for as long as it says that it has not finished."""
        owing = False

        def work() -> None:
            nonlocal owing
            owing = job()

        while not self.stopping:
            if (wake.wait(_RESCAN) or owing) and not self.stopping:
                wake.clear()
                self._chore(name, work)

    def _on_signal(self, number: int) -> None:
        if self.stopping and not self._ended.is_set():
            raise SystemExit(0)
        self.stopping = True

    @contextmanager
    def _logging(self) -> Iterator[None]:
        handlers: list[logging.Handler] = [
            RotatingFileHandler(self.post.log, maxBytes=LOG_BYTES, backupCount=LOGS_KEPT, encoding="utf-8")
        ]
        handlers += [logging.StreamHandler()] * self.settings.log_to_stderr
        log.setLevel(logging.INFO)
        logging.raiseExceptions = False  # on a full disk, each line that could not be written would print a traceback
        for handler in handlers:
            handler.setFormatter(_Formatter())
            log.addHandler(handler)
        try:
            yield
        finally:
            for handler in handlers:
                log.removeHandler(handler)
                handler.close()
