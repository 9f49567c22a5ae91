"""The process that the user started: this one, unless this is a worker of the daemon's."""

from collections.abc import Mapping
from typing import Any

from aim_cli import read_start


class Caller:
    def __init__(self, notes: Mapping[str, Any] | None = None) -> None:
        self.notes = notes or {}  # how far a worker had got with this command when it went

    def note(self, name: str, value: str) -> None:
        """Only a worker has anyone to tell."""

    def read_body(self, path: str, size: int) -> bytes:
        return bytes(self.notes["body"]) if "body" in self.notes else read_start(path, size)

    def show(self, status: int, mark: Mapping[str, object] | None) -> None:
        """Return once what has been printed has left the caller. `mark` is all that then remains to be done."""

    def require_own_terminal(self) -> None:
        """Only the caller can talk to a person."""


current = Caller()
