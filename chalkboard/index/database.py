"""The SQLite file of the index. Anyone may read it; only the holder of the hub's lock writes."""

import errno
import os
import sqlite3
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from chalkboard.base import TryLater, files
from chalkboard.index import tables

_LOG_BYTES = 1 << 20  # whoever opens the index first reads the whole log
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_NO_ACCESS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM)

_spare: list[tuple[Path, int, sqlite3.Connection]] | None = None


class IndexDamaged(TryLater):
    code = "index_damaged"


class _Link:
    """One thread's connection, with the file that it opened."""

    def __init__(self, path: Path) -> None:
        self.database = _take_spare(path) or sqlite3.connect(
            path, timeout=30, isolation_level=None, check_same_thread=False
        )
        self.inode = path.stat().st_ino
        self.closing = weakref.finalize(self, _put_down, path, self.inode, self.database)
        self.closing.atexit = False


def keep_last_open() -> None:
    """For a process that runs one command after another: a warm connection saves each a fifth of its work."""
    global _spare
    _spare = []


def _put_down(path: Path, inode: int, database: sqlite3.Connection) -> None:
    with suppress(sqlite3.ProgrammingError):  # it has been closed
        if _spare == [] and not database.in_transaction:
            _spare.append((path, inode, database))
            return
    database.close()


def _take_spare(path: Path) -> sqlite3.Connection | None:
    with suppress(IndexError):
        opened, inode, database = (_spare or []).pop()
        with suppress(OSError):
            if (opened, inode) == (path, path.stat().st_ino):
                return database
        database.close()
    return None


class Database:
    """`rebuild(damaged)` is called when the file is missing or damaged."""

    def __init__(self, folder: Path, rebuild: Callable[[bool], None]) -> None:
        self.path = folder / f"index-{tables.VERSION}.sqlite"
        self._rebuild = rebuild
        self._threads = threading.local()

    def close(self) -> None:
        if _spare is not None and (link := getattr(self._threads, "link", None)):
            link.database.close()
        self._threads.link = None

    def _open(self) -> sqlite3.Connection | None:
        link: _Link | None = getattr(self._threads, "link", None)
        if link and (link.database.in_transaction or sys.platform == "win32"):  # there, an open file stays in place
            return link.database
        try:
            # Another process may have replaced a damaged file.
            if link and link.inode == os.stat(self.path).st_ino:
                return link.database
            self.close()
            os.stat(self.path)
        except FileNotFoundError:
            return None
        link = _Link(self.path)
        try:
            if link.database.execute("PRAGMA user_version").fetchone()[0] != tables.VERSION:
                return None
            link.database.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF in _DAMAGE:
                return None
            raise
        self._threads.link = link
        return link.database

    def is_built(self) -> bool:
        with self._translated():
            return self._open() is not None

    @property
    def database(self) -> sqlite3.Connection:
        database = self._open()
        if not database:
            self._rebuild(False)
            database = self._open()
        if not database:
            raise IndexDamaged(f"The index {self.path} could not be built.", "Run the command again.")
        return database

    def discard(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):  # a file that outlived its log would break those who have it open
            files.remove(Path(f"{self.path}{suffix}"))

    def hand_over(self, other: "Database") -> None:
        """Replace all that the other holds, in one transaction. Its file stays, since a daemon may have it open."""
        with other._translated():
            self.database.backup(other.database)
            other.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def creating(self) -> Iterator[None]:
        """Make the tables. Nobody else sees the index until the block has filled them."""
        self.discard()
        with self._translated():
            self._threads.link = _Link(self.path)
            database = self._threads.link.database
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("PRAGMA journal_mode = WAL")
        try:
            with self.transaction() as keep:
                for name, columns in tables.TABLES.items():
                    database.execute(f"CREATE TABLE {name} {columns}")
                for number, columns in enumerate(tables.BUILDING_INDEXES):
                    database.execute(f"CREATE INDEX building{number} ON {columns}")
                yield
                self.add_lookups()
                database.execute(f"PRAGMA user_version = {tables.VERSION}")
                keep()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[Callable[[], None]]:
        """Writes that are undone unless the given function is called."""
        with self._translated():
            database = self.database
            database.execute("BEGIN IMMEDIATE")
            try:
                yield database.commit
            finally:
                database.rollback()
                self._close_at_exit_if_due()

    def _close_at_exit_if_due(self) -> None:
        """Closing copies the log into the file and waits four times for the disk, so most commands leave it open."""
        with suppress(AttributeError, OSError):
            self._threads.link.closing.atexit = os.stat(f"{self.path}-wal").st_size > _LOG_BYTES

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads that all see one commit, though other processes go on syncing."""
        database = self.database
        database.execute("BEGIN")
        try:
            yield
        finally:
            database.rollback()

    def add_lookups(self) -> None:
        for number, columns in enumerate(tables.INDEXES):
            self.database.execute(f"CREATE INDEX IF NOT EXISTS lookup{number} ON {columns}")
        self.database.execute("PRAGMA cache_size = -2000")

    def drop_lookups(self) -> None:
        """Only inside a transaction that adds them again. Until then the cache is large, for filling the tables."""
        self.database.execute("PRAGMA cache_size = -48000")
        for number in range(len(tables.INDEXES)):
            self.database.execute(f"DROP INDEX IF EXISTS lookup{number}")

    def compact(self) -> None:
        """Leave nothing of deleted rows in the file, nor in those of other versions."""
        for path in self.path.parent.glob("index-*.sqlite*"):
            if not path.name.startswith(self.path.name):
                files.remove(path)
        with self._translated():
            self.database.execute("VACUUM")
            self.database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._translate(error) from error

    def _translate(self, error: sqlite3.DatabaseError) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGE:
            return IndexDamaged(f"The index {self.path} is damaged.", "Run the command again.")
        if code in _NO_ACCESS:
            return OSError(errno.EACCES, "Cannot write the state folder", str(self.path.parent))
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return TryLater(f"{self.path} could not be written ({error}).", "Free some disk space.", code="disk_full")
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
            return TryLater(f"Another process keeps {self.path} locked.", "Try again shortly.", code="busy")
        return error

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        database = None
        try:
            database = self.database
            return database.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            failure = self._translate(error)
            if not isinstance(failure, IndexDamaged) or (database and database.in_transaction):
                raise failure from error
        self._rebuild(True)
        with self._translated():
            return self.database.execute(query, parameters).fetchall()

    def value(self, query: str, parameters: Sequence[object] = ()) -> Any:
        found = self.rows(query, parameters)
        return found[0][0] if found else None

    def column(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        return [row[0] for row in self.rows(query, parameters)]
