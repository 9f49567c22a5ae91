"""Fetching the history that a machine left out by starting from a checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from chalkboard.base import files
from chalkboard.delivery import fetching
from chalkboard.delivery.hub import Hub
from chalkboard.git.mirror import remove_tree
from chalkboard.git.transport import ALL_HISTORY
from chalkboard.index import Index, follow
from chalkboard.index.seen import SeenLine
from chalkboard.rules import settling

_PATIENCE_SECONDS = 1800  # for another command that is doing the same


@contextmanager
def scratch_index(hub: Hub) -> Iterator[Index]:
    """One that is yet to be built and that no other command sees. It knows the line as the hub's own does."""
    folder, seen = hub.folder / "scratch", SeenLine(hub.index)
    with files.locked(hub.folder / "lock-scratch", _PATIENCE_SECONDS):
        remove_tree(folder)
        folder.mkdir()
        try:
            with closing(Index(folder, lambda damaged: None, settling.derive)) as index:
                SeenLine(index).replace(seen.tip(), seen.turns())
                yield index
        finally:
            remove_tree(folder)


def adopt(hub: Hub, index: Index) -> None:
    """Put a scratch index in the place of the hub's. Only for the holder of the lock."""
    index.hand_over(hub.index)
    remove_tree(hub.derived)
    fetching.catch_up(hub)
    hub.note_change()


def fetch(hub: Hub, progress: Callable[[int, int], object]) -> None:
    """The long part is done without the lock, so that mail goes on meanwhile. Raises TryLater."""
    with scratch_index(hub) as index:
        with hub.locked():
            if hub.index.start and hub.mirror.is_cut_short(hub.mirror.branch):
                progress(0, hub.index.last_seq)
                fetching.catch_up(hub, hub.transport.fetch(ALL_HISTORY))
            if not hub.index.start:
                return
            tip, total, seen = str(hub.index.tip), hub.index.last_seq, SeenLine(hub.index)
            SeenLine(index).replace(tip, seen.turns())
        follow.build(index, hub.mirror, {hub.mirror.branch: tip}, lambda seq: progress(min(seq, total - 1), total))
        with hub.locked():
            if hub.index.start:
                adopt(hub, index)
        progress(total, total)
