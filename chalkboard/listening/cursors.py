"""A listener's place. It names a commit, so it survives a rebuilt index and depends on no clock."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused, files, text

_PREFIX = "chalkboard-cursor-"
_VERSION = "1"
_LARGEST = 4 << 20


class Cursor(NamedTuple):
    hub: str
    address: str
    kinds: tuple[str, ...]
    commit: str | None = None  # everything up to here has been given
    given: tuple[str, ...] = ()  # and so have these: part of the next commit, or mail that is still in overflow

    def encode(self) -> str:
        return f"{_PREFIX}{_VERSION}.{urlsafe_b64encode(json.dumps(self).encode()).decode()}"


def decode(spelled: str, like: Cursor | None, name: str = "That") -> Cursor:
    """The cursor that `encode` gave, which must be for the hub, address and kinds of `like`."""
    version, _, payload = spelled.strip().partition(".")
    if version.startswith(_PREFIX) and version != _PREFIX + _VERSION:
        raise Refused(f"{name} is a cursor from a later version.", "Upgrade Chalkboard.", code="bad_cursor")
    try:
        hub, address, kinds, commit, given = json.loads(urlsafe_b64decode(payload))
        cursor = Cursor(str(hub), str(address), tuple(map(str, kinds)), commit and str(commit), tuple(map(str, given)))
    except (ValueError, TypeError, RecursionError):
        raise Refused(f"{name} is not a cursor.", "Use another, or start without one.", code="bad_cursor") from None
    if like and cursor[:3] != like[:3]:
        owner = text.one_line(f"{cursor.address} on {cursor.hub}, for {', '.join(cursor.kinds)}", 300)
        raise Refused(
            f"{name} is the cursor of {owner}.",
            "Listen with that hub, address and filter, or use another cursor.",
            code="foreign_cursor",
        )
    return cursor


class CursorFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved: Cursor | None = None

    def load(self, like: Cursor | None) -> Cursor | None:
        """None if the file is missing or empty."""
        try:
            with self.path.open("rb") as file:
                spelled = text.decode(file.read(_LARGEST))
        except FileNotFoundError:
            return None
        except UnicodeError:
            spelled = "binary"
        self._saved = decode(spelled, like, str(self.path)) if spelled.strip() else None
        return self._saved

    def save(self, cursor: Cursor) -> None:
        if cursor != self._saved:
            # Only the first write must outlast a power cut: losing a later one repeats events, which is allowed.
            files.write_atomically(self.path, f"{cursor.encode()}\n".encode(), durable=not self._saved)
            self._saved = cursor


@contextmanager
def claim(path: Path) -> Iterator[CursorFile]:
    """Be the only user of the file: two would each skip what the other had printed."""
    path = path.resolve()
    if path.is_dir():
        raise Refused(f"{path} is a folder.", "Name a file for the cursor.", code="bad_cursor")
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.trying(path.with_name(f"{path.name}.lock")) as held:
        if not held:
            hint = "Stop it, or use another cursor file."
            raise Refused(f"Another listener is using {path}.", hint, code="cursor_in_use")
        yield CursorFile(path)
