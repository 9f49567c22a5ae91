"""A mirror may be the last copy of its hub, so it goes only once another is whole. Only for the holder of the lock."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from chalkboard.base import files
from chalkboard.base.hints import shell_word
from chalkboard.git.failures import HubDamaged, HubError, MirrorDamaged
from chalkboard.git.mirror import Mirror, remove_tree
from chalkboard.git.transport import Transport
from chalkboard.index import Index
from chalkboard.index.tables import CommitRow

if TYPE_CHECKING:
    from chalkboard.delivery.hub import Hub


def aside(hub: "Hub") -> Path:
    """Where a mirror that could not be read waits for its replacement."""
    return hub.folder / "damaged.git"


def set_aside(hub: "Hub") -> None:
    if hub.mirror.exists():
        remove_tree(aside(hub))
        files.rename(hub.mirror.path, aside(hub))


def clone_again(hub: "Hub") -> None:
    """Git's words do not say which side is damaged. A new clone does, since it uses nothing of ours."""
    fresh = Mirror(hub.folder / "replacement.git", hub.environment)
    fresh.inherit = hub.mirror.inherit
    remove_tree(fresh.path)
    try:
        Transport(hub.location, fresh, hub.timeout).fetch()
    except MirrorDamaged as damage:
        raise hub_damaged(hub) from damage
    set_aside(hub)
    files.rename(fresh.path, hub.mirror.path)


def hub_damaged(hub: "Hub") -> HubError:
    cure = "Have its owner mend it, from a backup or from a machine that has synced with it."
    if hub.index.tip and hub.mirror.exists() and not hub.index.start:
        cure = f"This machine's mirror is kept. To mend the hub, {how_to_mend(hub.mirror.path)}"
    return HubError(f"The hub {hub.location.name} is damaged: Git cannot read all of it.", cure, code=HubDamaged.code)


def how_to_mend(copy: Path) -> str:
    command = f'git -C {shell_word(str(copy))} push NEW "refs/heads/*"'
    return f"run `{command}` with NEW an empty repository, and put that in the hub's place."


def descends_from(index: Index, first: CommitRow) -> bool:
    """Whether this is the hub that began with `first`. A purge may change that commit's id, but not its operation."""
    return bool(index.seq_of(first.sha) or (first.operation and index.has_operation(first.operation)))


def kept_copy(hub: "Hub", tip: str) -> Path:
    return hub.folder / f"kept-{tip[:12]}.git"


def kept_copies(hub: "Hub") -> list[Path]:
    return sorted(hub.folder.glob("kept-*.git"))


def keep_copy(hub: "Hub", tip: str) -> None:
    """Save a history that the hub has lost altogether. That is an accident more often than a purge."""
    import shutil

    draft = Mirror(hub.folder / "keeping.git", hub.environment)
    remove_tree(draft.path)
    shutil.copytree(aside(hub) if aside(hub).exists() else hub.mirror.path, draft.path)
    with suppress(MirrorDamaged):
        draft.run("update-ref", draft.branch, tip)
    remove_tree(kept := kept_copy(hub, tip))
    files.rename(draft.path, kept)
