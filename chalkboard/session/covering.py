"""One identity on all of its hubs. They are synced side by side, so one that hangs holds no other up for long."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from chalkboard.base import ChalkboardError, TryLater, do
from chalkboard.delivery import apart
from chalkboard.delivery.hub import Hub
from chalkboard.git.failures import TIMEOUT
from chalkboard.session import Door, Session, View
from chalkboard.session.hub_list import HOME
from chalkboard.session.workspace import Workspace

_GLANCE = 0.05


class Covered(Session):
    """A session at one of several hubs. Its hints name that hub, and after `sync_all` its looks use no network."""

    def __init__(self, workspace: Workspace, door: Door, hub: Hub | None) -> None:
        super().__init__(workspace, door, hub)
        self.name = workspace.hub_name or HOME
        self.offline: TryLater | None = None
        self.is_synced = False

    def look(self, max_age: float | None = 0) -> View:
        return super().look(None)._replace(offline=self.offline) if self.is_synced else super().look(max_age)

    def note(self, problem: BaseException | None) -> None:
        """Why the hub could not be read, if so."""
        if isinstance(problem, ChalkboardError):
            self.offline = TryLater(problem.cause, problem.advice, code=problem.code).worded(self.say)
        else:
            self.offline = TryLater(f"{problem}.", code="local") if problem else None

    def syncer(self) -> Hub:
        """A door that has a hub of its own kind stays running, and so leaves no Git behind."""
        return apart.HubApart(self.hub.location, self.environment) if type(self.hub) is Hub else self.hub


def sessions(asker: Session) -> list[Covered]:
    """The workspace's own hub comes first."""
    found = [Covered(each, asker.door, asker.hub_for(each)) for each in asker.workspace.covered()]
    for each in found:
        each.person, each.may_ask_person = asker.person, asker.may_ask_person
    return found


def _in_thread(work: Callable[[], object]) -> Future[object]:
    """Unlike an executor's, this thread does not keep the process from ending."""
    call = Future[object]()

    def run() -> None:
        try:
            call.set_result(work())
        except Exception as error:
            call.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return call


def sync_all(covered: Sequence[Covered], max_age: float | None = 0) -> None:
    began = time.monotonic()

    def start(hub: Hub) -> Future[object]:
        return _in_thread(lambda: None if max_age is None else hub.sync(max_age))

    for each, call in [(each, start(each.syncer())) for each in covered]:
        each.is_synced = True
        try:
            call.result(max(0, began + apart.patience(each.hub) - time.monotonic()))
        except TimeoutError:
            hint = do("mail check") + " waits longer for it."
            each.note(TryLater(f"The hub {each.hub.location.name} has not answered yet.", hint, code=TIMEOUT))
        except (ChalkboardError, OSError) as error:
            each.note(error)


@contextmanager
def watching(covered: Sequence[Covered], interval: float) -> Iterator[threading.Event]:
    """Keep up with every hub. The event is set at first, and whenever one of them has synced or moved."""
    from chalkboard.delivery.watcher import Watcher

    news, over = threading.Event(), threading.Event()

    def watch(each: Covered) -> None:
        with Watcher(each.syncer(), interval, each.chosen_address) as watcher:
            while not over.is_set():
                syncs, moved = watcher.syncs, watcher.step()
                if syncs != watcher.syncs:
                    each.note(watcher.offline)
                if moved or syncs != watcher.syncs:
                    news.set()
                over.wait(_GLANCE)

    def start(each: Covered) -> None:
        _in_thread(lambda: watch(each)).add_done_callback(lambda call: each.note(call.exception() or each.offline))

    news.set()
    for each in covered:
        start(each)
    try:
        yield news
    finally:
        over.set()


def unreadable(covered: Sequence[Covered]) -> TryLater | None:
    """Which hubs could not be read, and why."""
    down = [(each.name, each.offline) for each in covered if each.offline]
    said = " ".join(f"Could not read {name}. {problem}" for name, problem in down)
    return TryLater(said, code=down[0][1].code) if down else None


_OF_ONE_HUB = ("team", "hub", "sync_age_seconds", "offline")


def merged(parts: Sequence[tuple[Covered, Mapping[str, object]]]) -> dict[str, Any]:
    """Results as one: lists are joined, counts are added, and each item says its hub."""
    whole: dict[str, Any] = {}
    for each, fields in parts:
        _add(whole, {key: value for key, value in fields.items() if key not in _OF_ONE_HUB}, each.name)
    return whole


def _add(whole: dict[str, Any], fields: Mapping[str, object], name: str) -> None:
    for key, value in fields.items():
        if key == "me":
            whole.setdefault(key, value)
        elif isinstance(value, list):
            whole.setdefault(key, []).extend(_marked(item, name) for item in value)
        elif isinstance(value, dict):
            _add(whole.setdefault(key, {}), value, name)
        elif type(value) is int:
            whole[key] = whole.get(key, 0) + value
        else:
            whole.setdefault(key, value)


def _marked(item: object, name: str) -> object:
    if isinstance(item, dict):
        return item | {"hub": name}
    return f"{name}: {item}" if isinstance(item, str) else item


def heading(covered: Sequence[Covered]) -> dict[str, object]:
    """The keys of a view, which stay those of the workspace's own hub, and the same for each hub."""
    views = [View(each.chosen_address, each.hub.location.name, each.hub.synced_at, each.offline) for each in covered]
    hubs = [{"name": each.name, **view.as_json()} for each, view in zip(covered, views, strict=True)]
    return views[0]._replace(team=covered[0].address, offline=None).as_json() | {"hubs": hubs}
