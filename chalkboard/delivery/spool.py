"""Large attachments wait beside the outbox, as they are, and its entries name them. A file here never changes."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from chalkboard.base import Record, files
from chalkboard.operations.send import SpooledFile

_UNCLAIMED_SECONDS = 86400  # a file is written before the entry that names it


def names_in(value: object) -> Iterator[str]:
    """The files that a payload names, or that one does which it carries."""
    if isinstance(value, SpooledFile):
        yield value.name
    elif isinstance(value, Record):
        yield from names_in(vars(value))
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from names_in(part)


class Spool:
    def __init__(self, state_folder: Path) -> None:
        self.folder = state_folder / SpooledFile.FOLDER

    def names(self) -> list[str]:
        return [path.name for path in self.folder.glob("[!.]*")]

    def add(self, content: bytes) -> SpooledFile:
        self.folder.mkdir(exist_ok=True)
        name = os.urandom(16).hex()
        files.write_atomically(self.folder / name, content, durable=True, mode=0o600)
        return SpooledFile(name=name, size=len(content))

    def remove(self, names: Collection[str]) -> None:
        for name in names:
            files.remove(self.folder / name)

    def renew(self, names: Collection[str]) -> None:
        """Keep these for a while, even if no entry names them."""
        for name in names:
            with suppress(FileNotFoundError):
                os.utime(self.folder / name)

    def old_names(self) -> list[str]:
        return [name for name in self.names() if _UNCLAIMED_SECONDS < files.age(self.folder / name) < float("inf")]

    def copy_to(self, other: "Spool") -> None:
        for name in set(self.names()) - set(other.names()):
            other.folder.mkdir(exist_ok=True)
            files.write_atomically(other.folder / name, (self.folder / name).read_bytes(), durable=True, mode=0o600)
