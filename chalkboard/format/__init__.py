"""Bytes to values and back: paths, documents, messages, signatures and patterns. Nothing here does I/O."""

from chalkboard.format.changes import Change, Commit, EventFile, Files
from chalkboard.format.documents import Fields, Unreadable
from chalkboard.format.layout import EventKind, State
