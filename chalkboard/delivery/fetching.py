"""Bringing the mirror and the index level with the hub. Only for the holder of the lock."""

import os
import time
from typing import TYPE_CHECKING

from chalkboard.base import clock
from chalkboard.delivery import losses, repair
from chalkboard.format import Unreadable
from chalkboard.git.failures import MirrorDamaged
from chalkboard.git.mirror import remove_tree

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub


def refresh(hub: "Hub") -> None:
    """Fetch and index."""
    began = time.time()
    if hub.index.overflow_refs() or hub.transport.has_moved(hub.index.tip) is not False:
        catch_up(hub, hub.transport.fetch())
    conclude(hub, began)


def conclude(hub: "Hub", began: float) -> None:
    """The index is level with a fetch that started at `began`."""
    losses.review(hub)
    stamp = hub.folder / "synced"
    stamp.touch()
    os.utime(stamp, (began, began))


def catch_up(hub: "Hub", refs: dict[str, str] | None = None) -> None:
    """Bring the index level with the mirror. `refs` are the mirror's, if they have just been listed."""
    from chalkboard.index import follow

    index = hub.index
    old_tip, first = index.tip, index.commit(1)
    with losses.watching(hub):
        try:
            progress = follow.catch_up(index, hub.mirror, hub.synced_at or 0, refs)
        except follow.HistoryNeeded:
            from chalkboard.git.transport import ALL_HISTORY

            refs = hub.transport.fetch(ALL_HISTORY)
            progress = follow.catch_up(index, hub.mirror, hub.synced_at or 0, refs)
    if progress.purged:
        with hub.rewrites.open("a", encoding="ascii") as log:
            log.write(f"{clock.stamp()} {old_tip} {index.tip or '-'}\n")
        if old_tip and first and not repair.descends_from(index, first):
            repair.keep_copy(hub, old_tip)
        # An owner rewrites history to be rid of something, so keep no copy of it.
        remove_tree(hub.derived)
        index.compact()
        hub.mirror.forget_unreachable()
    if index.tip and repair.aside(hub).exists():
        remove_tree(repair.aside(hub))
    if progress.changed:
        hub.note_change()


def replace_mirror(hub: "Hub") -> None:
    repair.clone_again(hub)
    catch_up(hub)


def rebuild_index(hub: "Hub") -> None:
    from chalkboard.index import follow

    hub.index.discard()
    remove_tree(hub.derived)
    try:
        follow.build(hub.index, hub.mirror)
    except (MirrorDamaged, follow.HistoryNeeded, Unreadable):  # the last is a checkpoint that we can no longer read
        repair.set_aside(hub)
        follow.build(hub.index, hub.mirror)
    if not hub.mirror.exists():
        (hub.folder / "synced").unlink(missing_ok=True)
    hub.note_change()
