"""Moving a copy between an inbox, its archive, quarantine and withdrawn mail. A move never overwrites or renames."""

from itertools import count

from chalkboard.base import addresses, clock
from chalkboard.format import Files, State, layout
from chalkboard.index import Copy, Index
from chalkboard.operations import founding
from chalkboard.rules import hub_policy


def _folder(index: Index, copy: Copy, state: State, by_day: bool) -> str:
    inbox = founding.inbox_folder(index, copy.recipient)
    if state == State.UNREAD:
        return inbox
    # First-generation clients move files here too, and any other destination would stop their rebase.
    if state == State.READ and not by_day and hub_policy.is_first_generation(index):
        return "/".join([*(copy.path or inbox).split("/")[:2], "archive"])
    day = layout.day_shards(layout.date_in_name(copy.name) or clock.stamp(index.commit_time(copy.seq)))
    if state == State.READ:
        return f"{inbox}/archive/{day}"
    return f"{'quarantine' if state == State.HELD else 'withdrawn'}/{addresses.folder_of(copy.recipient)}/{day}"


def move(index: Index, copy: Copy, state: State, files: Files, *, by_day: bool = False) -> None:
    """Add to `files` what puts `copy` into `state`. `by_day` shards even a first-generation archive."""
    assert copy.path
    if state == State.DELETED:
        files[copy.path] = None
        keep_inbox(index, copy.recipient, files)
        return
    folder = _folder(index, copy, state, by_day)
    for attempt in count(1):
        # An id can depend on the file's name, so a clash is settled with a subfolder; an inbox cannot have one.
        if attempt == 1:
            path = f"{folder}/{copy.name}"
        else:
            path = f"{folder}/{attempt}_{copy.name}" if state == State.UNREAD else f"{folder}/{attempt}/{copy.name}"
        if (files.get(path) or index.blob_at(path)) in (None, copy.blob):
            break
    if path != copy.path:
        files |= {copy.path: None, path: copy.blob}
        if state in (State.HELD, State.WITHDRAWN):
            keep_inbox(index, copy.recipient, files)


def keep_inbox(index: Index, address: str, files: Files) -> None:
    """Taking the last file out of an inbox would take the address off the hub."""
    marker = f"{founding.inbox_folder(index, address)}/.gitkeep"
    if not index.blob_at(marker):
        files[marker] = b""
