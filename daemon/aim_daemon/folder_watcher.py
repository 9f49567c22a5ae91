"""Waking when a folder changes. Events are only hints: whoever is woken looks for itself, and also looks unwoken."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

# Opening and closing are left out, or our own reading would wake us for ever.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent,
    events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent,
]  # fmt: skip
# In Git's folders and ours, all that matters comes by a rename. Only Linux is sure to report it as one.
_REPLACEMENTS = [events.FileMovedEvent, events.DirDeletedEvent] if sys.platform == "linux" else _CHANGES


class FolderWatcher(events.FileSystemEventHandler):
    def __init__(self, wake: Callable[[bool], object]) -> None:
        """`wake` is told whether the change may be in a folder that is watched to any depth."""
        self.wake = wake
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[Path, tuple[int, ObservedWatch]] = {}
        self._deleted: set[Path] = set()
        self._flat: set[str] = set()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.DirDeletedEvent) and (path := Path(os.fsdecode(event.src_path))) in self._watches:
            self._deleted.add(path)  # a new folder of that name may even get the same inode
        self.wake(os.path.dirname(os.fsdecode(event.src_path)) not in self._flat)

    def watch(self, folders: Mapping[Path, bool]) -> bool:
        """Watch those of `folders` that exist now; a true value means to any depth. False if the system refused one."""
        complete, self._flat = True, {str(folder) for folder, recursive in folders.items() if not recursive}
        for folder, recursive in folders.items():
            inode = None
            with suppress(OSError):
                inode = None if recursive and folder.resolve() != folder else folder.stat().st_ino
            if folder in self._watches and (self._watches[folder][0] != inode or folder in self._deleted):
                self._deleted.discard(folder)
                with suppress(KeyError, OSError):
                    self._observer.unschedule(self._watches.pop(folder)[1])
            if inode is not None and folder not in self._watches:
                try:
                    wanted = _CHANGES if recursive else _REPLACEMENTS
                    watch = self._observer.schedule(self, str(folder), recursive=recursive, event_filter=wanted)
                    self._watches[folder] = (inode, watch)
                except OSError:
                    complete = False
        return complete

    def close(self) -> None:
        self._observer.stop()
        self._observer.join(2)
