"""A set of changes to a project's settings files, worked out in full before any is written."""

import codecs
import hashlib
import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from aim_cli.hosts.jsonfile import JsonFile, Place
from chalkboard.base import Environment, Refused, decode, files

LARGEST = 1024 * 1024


class FileChange(NamedTuple):
    name: str
    before: str | None
    after: str | None

    @property
    def action(self) -> str:
        return "created" if self.before is None else "deleted" if self.after is None else "updated"


class SettingsFiles:
    def __init__(self, root: Path, environment: Environment) -> None:
        self.root = root
        self._before: dict[str, str | None] = {}
        self._after: dict[str, str | None] = {}
        self._marked: set[str] = set()
        # What was there, empty, before we filled it. Removal leaves these, and prunes what it empties otherwise.
        digest = hashlib.sha256(bytes(root)).hexdigest()[:16]
        self._record = environment.config / "hosts" / f"{digest}.jsonl"
        self._found_empty = set(self._record.read_text("utf-8").splitlines()) if self._record.exists() else set()

    def read(self, name: str) -> str:
        if name not in self._before:
            self._before[name] = self._after[name] = self._load(name)
        return self._after[name] or ""

    def write(self, name: str, text: str) -> None:
        if self.read(name) != text:
            if self._before[name] == "":
                self._found_empty.add(json.dumps([name]))
            self._after[name] = text if text or self._was_empty(name, ()) else None

    @contextmanager
    def parsing(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            raise Refused(
                f"Cannot use {self.root / name}: {error}.",
                "Nothing was changed. Mend that file, then run the command again.",
                code="bad_settings",
            ) from None

    @contextmanager
    def json(self, name: str) -> Iterator[JsonFile]:
        with self.parsing(name):
            text = self.read(name)
            document = JsonFile(text if text.strip() else "{}\n")
            if not isinstance(document.value, dict):
                raise ValueError("the top level is not an object")
            unedited = document.text
            yield document
            if document.text != unedited:
                self.write(name, document.text if document.value or self._was_empty(name, ()) else "")

    def note_if_empty(self, name: str, document: JsonFile, place: Place) -> None:
        """Call before adding at `place`."""
        for depth in range(len(place) + 1 if self._before[name] is not None else 0):
            if document.get(*place[:depth]) in ({}, []):
                self._found_empty.add(json.dumps([name, *place[:depth]]))

    def remove(self, name: str, document: JsonFile, place: Place) -> None:
        """Remove what is at `place`, and whatever held nothing else."""
        while len(place) > 1 and len(document.get(*place[:-1])) == 1 and not self._was_empty(name, place[:-1]):
            place = place[:-1]
        document.remove(place)

    def changes(self) -> list[FileChange]:
        return [
            FileChange(name, self._before[name], text)
            for name, text in self._after.items()
            if text != self._before[name]
        ]

    def save(self) -> None:
        if self._found_empty:
            self._record.parent.mkdir(parents=True, exist_ok=True)
            files.write_atomically(self._record, "\n".join(sorted(self._found_empty)).encode())
        for name, before, after in self.changes():
            # A file that is a link into someone's dotfiles stays a link.
            path = (self.root / name).resolve()
            if after is None and not (self.root / name).is_symlink():
                path.unlink()
                for folder in path.parents[: name.count("/")]:
                    with suppress(OSError):  # it holds something else
                        folder.rmdir()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            mode = 0o666 if before is None else stat.S_IMODE(path.stat().st_mode)
            text = after or ("{}\n" if name.endswith(".json") else "")
            files.write_atomically(path, text.encode("utf-8-sig" if name in self._marked else "utf-8"), mode=mode)

    def _was_empty(self, name: str, place: Place) -> bool:
        return json.dumps([name, *place]) in self._found_empty

    def _load(self, name: str) -> str | None:
        try:
            with open(self.root / name, "rb") as file:
                data = file.read(LARGEST + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            with self.parsing(name):
                raise ValueError(error.strerror) from None
        with self.parsing(name):
            if len(data) > LARGEST:
                raise ValueError("it is larger than 1 MiB")
            if data.startswith(codecs.BOM_UTF8):
                self._marked.add(name)
            return decode(data)
