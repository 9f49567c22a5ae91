"""A disposable SQLite view of the hub: a fold over the line of its branch."""

from chalkboard.index.store import Index
from chalkboard.index.tables import Copy, Document, Event
