"""Bounded background work that no command should wait for: fetching, folding overflow, repacking."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from chalkboard.base import ChalkboardError, Environment, TryLater, files
from chalkboard.delivery import crowding
from chalkboard.delivery.hub import Hub
from chalkboard.git import runner
from chalkboard.git.location import Location

COMMAND = (sys.executable, "-P", "-m", "chalkboard.process")
_FOLD_ROUNDS = 5
_LULL_SECONDS = 3  # a fold holds the lock, so it waits for a lull on this machine


def variables(hub: Hub, *, fetch: bool = False, fold: bool = True, repack: bool = False) -> dict[str, str]:
    """What tells COMMAND its work. Not arguments: the URL may hold a credential."""
    location = hub.location
    order = [location.name, location.urls, location.path and str(location.path), fetch, fold, repack]
    return {**hub.environment.variables, "AIM_CHORES": json.dumps(order), "AIM_STATE_DIR": str(hub.environment.state)}


def start(hub: Hub, *, fetch: bool = False, fold: bool = True, repack: bool = False) -> None:
    if hub.environment.get("AIM_NO_BACKGROUND"):
        return
    with suppress(TryLater):
        with files.locked(hub.folder / "lock-chores", 0):
            pass
        null = subprocess.DEVNULL
        subprocess.Popen(
            COMMAND,
            env=variables(hub, fetch=fetch, fold=fold, repack=repack),
            stdin=null,
            stdout=null,
            stderr=null,
            cwd=hub.folder.anchor,
            **runner.detached(),
        )


def repack(hub: Hub) -> None:
    from chalkboard.delivery import losses

    hub.mirror.repack()
    losses.forget_old_deliveries(hub)
    # What killed commands left behind.
    for pattern in (
        "**/.*.tmp",
        "mirror.git/objects/*/tmp_*",
        "mirror.git/objects/pack/*.keep",
        "mirror.git/fast_import_crash_*",
        "returned/*.dropped",
    ):
        for path in hub.folder.glob(pattern):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > 86400:
                    path.unlink()


def fold(hub: Hub) -> None:
    for round_number in range(1, _FOLD_ROUNDS + 1):
        if not hub.folder.exists() or not (hub.index.overflow_refs() or hub.outbox.names()):
            return
        tip, is_last = hub.index.tip, round_number == _FOLD_ROUNDS
        # Wait out the rush that caused the overflow; one fold then serves every sender.
        time.sleep(round_number * (1 + os.urandom(1)[0] / 64))
        with suppress(TryLater, FileNotFoundError):
            if files.age(hub.folder / "changed") >= _LULL_SECONDS or is_last:
                hub.sync()
                # In a crowd, whoever last moved the branch has folded, and will most likely do so again.
                if is_last or hub.index.tip == tip or not crowding.signs(hub.index):
                    hub.sync(_LULL_SECONDS, fold=True)


def run(environment: Environment, keep_up: Callable[[Hub], None]) -> None:
    """In the process that `start` made. `keep_up` writes a checkpoint, if one is due and this machine may."""
    name, urls, path, wants_fetch, wants_fold, wants_repack = json.loads(environment.get("AIM_CHORES"))
    hub = Hub(Location(name, tuple(urls), Path(path) if path else None), environment)
    with suppress(ChalkboardError, OSError), files.locked(hub.folder / "lock-chores", 0):
        if wants_fetch:
            hub.sync()
        if wants_fold:
            fold(hub)
        if wants_repack:
            repack(hub)
            keep_up(hub)
