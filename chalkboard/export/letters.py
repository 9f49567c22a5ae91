"""Mail as the writers of an export see it. Nothing here can open sealed mail."""

from collections.abc import Callable
from typing import NamedTuple

SEALED = "This message is sealed. Its text and attachments are left out of every export."


class Enclosure(NamedTuple):
    name: str
    path: str
    read: Callable[[], bytes | None]


class Letter(NamedTuple):
    id: str
    sender: str | None
    to: tuple[str, ...]
    subject: str
    date: str
    body: str
    cc: tuple[str, ...] = ()
    in_reply_to: str | None = None
    supersedes: str | None = None
    importance: str = "normal"
    trust: str = "unsigned"
    sealed: bool = False
    automatic: bool = False
    states: tuple[tuple[str, str], ...] = ()
    enclosures: tuple[Enclosure, ...] = ()


class ExportedThread(NamedTuple):
    key: str
    letters: list[Letter]
