"""`continuity/UNREAD_MAIL.md`: rendered from state, replaced atomically, and never anyone else's file.

Beside it is the same as JSON, for a sandbox that has no daemon to ask and cannot open the index.
"""

import json
import os
import re
import stat
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from chalkboard.base import addresses, clock, decode, files
from chalkboard.session import Session
from chalkboard.session.workspace import Workspace

NAME = "UNREAD_MAIL.md"
_MARK = re.compile(rb"<!-- Chalkboard writes this file for (\S+); edits are lost\. -->")
_AS_OF = re.compile(rb"^As of the sync at .*$", re.MULTILINE)


def keep_out_of_commits(workspace: Workspace) -> None:
    if workspace.checkout:
        workspace.checkout.exclude(["**/continuity/UNREAD_MAIL*", "**/continuity/outbox/"])


def _content(path: Path) -> bytes | None:
    try:
        # A sandbox can put anything here, and reading a pipe would never end.
        return path.read_bytes() if stat.S_ISREG(path.lstat().st_mode) else b"not a plain file"
    except (FileNotFoundError, NotADirectoryError):
        return None


def path_for(workspace: Workspace, address: str) -> Path:
    """The plain name belongs to the config's team or, without one, to whoever wrote it first, on its own hub."""
    plain = workspace.continuity / NAME
    if workspace.is_away:
        hub = workspace.hub_name or workspace.require_hub().key
        return plain.with_name(f"UNREAD_MAIL.{addresses.folder_of(address)}@{hub}.md")
    if configured := workspace.settings.get("team_id"):
        owner = addresses.fold(configured)
    else:
        mark = _MARK.match(_content(plain) or b"")
        owner = mark[1].decode(errors="replace") if mark else address
    return plain if owner == address else plain.with_name(f"UNREAD_MAIL.{addresses.folder_of(address)}.md")


def write(session: "Session", sections: str, fields: dict[str, object], *, private: bool) -> Path | None:
    """Replace the file, unless only the time of the sync would change. Gives where a foreign file was put aside."""
    workspace, address, synced = session.workspace, session.chosen_address, session.hub.synced_at
    path = path_for(workspace, address)
    as_of = f"As of the sync at {clock.stamp(synced)}." if synced else "The hub has never been reached."
    for other in [] if workspace.is_away else workspace.covering().covered()[1:]:
        sections += f"\n\nMail on {other.hub_name} is in {path_for(other, address).name}, beside this file."
    new = (
        f"<!-- Chalkboard writes this file for {address}; edits are lost. -->\n"
        f"# Mail for {session.address} on {session.hub.location.name}\n\n{as_of}\n\n{sections}\n"
    ).encode(errors="backslashreplace")
    old, aside = _content(path), None
    has_json = os.path.lexists(path.with_suffix(".json"))
    if old is not None and has_json and _AS_OF.sub(b"", old, 1) == _AS_OF.sub(b"", new, 1):
        return None
    if old is None or not _MARK.match(old):
        path.parent.mkdir(exist_ok=True)
        keep_out_of_commits(workspace)
        if old:
            names = (f"{path.name}.kept-{time.strftime('%Y%m%d', time.gmtime())}-{number}.md" for number in count(1))
            aside = next(free for name in names if not (free := path.with_name(name)).exists())
            files.rename(path, aside)
    as_json = json.dumps(fields | {"synced": synced}).encode()
    files.write_each(path.parent, {f"{path.stem}.json": as_json, path.name: new}, mode=0o600 if private else 0o666)
    return aside


def read_back(workspace: Workspace, address: str) -> tuple[dict[str, Any], str] | None:
    """What `write` last wrote, as JSON and as text."""
    path = path_for(workspace, address)
    with suppress(OSError, ValueError, LookupError, TypeError):
        fields = json.loads(path.with_suffix(".json").read_bytes())
        fields["sync_age_seconds"] = clock.age(fields.pop("synced"))
        return fields, decode(path.read_bytes()).partition("\n")[2].rstrip()
    return None
