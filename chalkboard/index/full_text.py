"""The full-text index: a cache of its own, filled at the first search and topped up at each later one."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from chalkboard.base import TryLater
from chalkboard.format import message, words
from chalkboard.index.database import IndexDamaged
from chalkboard.index.store import Index
from chalkboard.index.tables import END, Copy

Progress = Callable[[int, int], object]  # how many commits are done, and of how many

_VERSION = 2
_COMMITS_AT_ONCE = 4000
_BODIES_AT_ONCE = 250
_TOKENIZER = "unicode61 remove_diacritics 0 categories 'L* M* N* P* S* Co'"  # `words.split` has done the work
WORDS = f"USING fts5(text, facets, content='', tokenize=\"{_TOKENIZER}\")"
_TABLES = f"""
    CREATE TABLE IF NOT EXISTS mail (
        n INTEGER PRIMARY KEY, id, name, recipients, date, sealed, UNIQUE (id, name, recipients));
    CREATE INDEX IF NOT EXISTS by_date ON mail (date);
    CREATE INDEX IF NOT EXISTS sealed ON mail (n) WHERE sealed;
    CREATE VIRTUAL TABLE IF NOT EXISTS words {WORDS};
"""
_MESSAGES = """SELECT id, name, json_group_array(recipient), date, json_type(raw_fields, '$.sealed') IS NOT NULL,
    sender, thread, subject, blob FROM copies WHERE {} AND problem IS NULL AND NOT twin
    GROUP BY seq, id, name ORDER BY seq, date, min(n)"""


class _Message(NamedTuple):
    id: str
    name: str
    recipients: str
    date: str
    sealed: bool
    sender: str | None
    thread: str
    subject: str
    blob: str


class Source(Protocol):
    """What the search index is made from, and where it is kept."""

    index: Index
    derived: Path
    patience: float

    def read_blobs(self, blobs: Sequence[str]) -> list[bytes | None]: ...


def facet(kind: str, value: str) -> str:
    """An id, sender, recipient or thread as one word, so that filters are answered by the same lookup as the text."""
    return hashlib.blake2s(f"{kind} {value.lower()}".encode(errors="replace"), digest_size=8).hexdigest()


def _row(mail: _Message | Copy, body: str, recipients: str) -> tuple[str, str]:
    facets = [facet("id", mail.id), facet("from", mail.sender or ""), facet("thread", mail.thread)]
    facets += [facet("to", name) for name in json.loads(recipients)]
    return " ".join(words.split(f"{mail.subject}\n{body}")), " ".join(facets)


def discard(folder: Path, keeping: Path | None = None) -> None:
    for path in folder.glob(f"search-{_VERSION}-*"):
        if not (keeping and path.name.startswith(keeping.name)):
            with suppress(OSError):
                path.unlink()


@contextmanager
def opened(hub: Source, progress: Progress | None) -> Iterator[sqlite3.Connection]:
    """The index, level with the hub as it was last fetched."""
    path = hub.derived / f"search-{_VERSION}-{hub.index.epoch}.sqlite"
    if not path.exists():
        hub.derived.mkdir(exist_ok=True)
        discard(hub.derived, keeping=path)
    try:
        with closing(sqlite3.connect(path, timeout=hub.patience, isolation_level=None)) as database:
            database.execute("PRAGMA temp_store = MEMORY")
            database.executescript(_TABLES)
            _top_up(hub, database, progress)
            yield database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise IndexDamaged(f"The search index {path} is damaged.", "Run the command again.") from error
        hint = "If another search is building it, try again shortly; otherwise check the disk and its permissions."
        raise TryLater(f"The search index {path} cannot be used: {error}.", hint) from error


def _indexed(database: sqlite3.Connection) -> int:
    """The last commit taken in. It is saved in the same transaction as its mail, so a killed build carries on."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _top_up(hub: Source, database: sqlite3.Connection, progress: Progress | None) -> None:
    # Overflow first: mail that is folded meanwhile is then among the commits.
    waiting = hub.index.rows(_MESSAGES.format("seq IS NULL"))
    first, last = _indexed(database), hub.index.last_seq
    report = progress if last - first > _COMMITS_AT_ONCE else None
    while _indexed(database) < last:
        database.execute("BEGIN IMMEDIATE")
        done = _indexed(database)  # another search may have got further meanwhile
        if report:
            report(done - first, last - first)
        until = max(done, min(last, done + _COMMITS_AT_ONCE))
        _add(hub, database, hub.index.rows(_MESSAGES.format("seq > ? AND seq <= ?"), (done, until)))
        database.execute(f"PRAGMA user_version = {until}")
        database.commit()
    if report:
        report(last - first, last - first)
    if waiting:
        database.execute("BEGIN IMMEDIATE")
        _add(hub, database, waiting)
        database.commit()


def _add(hub: Source, database: sqlite3.Connection, rows: list[Any]) -> None:
    new = []
    for found in map(_Message._make, rows):
        recipients = json.dumps(sorted(json.loads(found.recipients)))
        values = found._replace(recipients=recipients)[:5]
        added = database.execute("INSERT OR IGNORE INTO mail VALUES (NULL, ?, ?, ?, ?, ?)", values)
        new += [(added.lastrowid, found)] if added.rowcount else []
    for start in range(0, len(new), _BODIES_AT_ONCE):
        batch = new[start : start + _BODIES_AT_ONCE]
        for (n, found), content in zip(batch, hub.read_blobs([found.blob for _, found in batch]), strict=True):
            # Every identity on this machine shares the file, so nothing sealed goes into it.
            body = "" if found.sealed else message.parse(found.name, content, found.date).body
            text = _row(found, body, found.recipients)
            database.execute("INSERT INTO words (rowid, text, facets) VALUES (?, ?, ?)", (n, *text))


def has_sealed(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT 1 FROM mail WHERE sealed").fetchone())


def _add_opened(database: sqlite3.Connection, opened: Iterable[tuple[Copy, str]]) -> None:
    """Put the plain text of sealed mail in a table that is only in this connection's memory."""
    for copy, body in opened:
        query = "SELECT n, recipients FROM mail WHERE id = ? AND name = ?"
        for n, recipients in database.execute(query, (copy.id, copy.name)).fetchall():
            text = _row(copy, body, recipients)
            database.execute("INSERT INTO opened (rowid, text, facets) VALUES (?, ?, ?)", (n, *text))


class Matches:
    """Each is a message's number, id and name. `opened` is sealed mail with its body."""

    def __init__(
        self,
        database: sqlite3.Connection,
        expression: str,
        period: tuple[str | None, str | None],
        opened: Sequence[tuple[Copy, str]],
    ) -> None:
        self._database, self._expression = database, expression
        self._dates, self._low, self._high = (period[0] or "", period[1] or "~"), 0, END
        self._tables = ("words", "opened") if opened else ("words",)
        if any(period):
            # Mail arrives roughly in order of date, so this spares walking through the matches outside the period.
            span = "SELECT min(n), max(n) FROM mail INDEXED BY by_date WHERE date BETWEEN ? AND ?"
            self._low, self._high = (n or 0 for n in database.execute(span, self._dates).fetchone())
        if opened:
            database.execute(f"CREATE VIRTUAL TABLE temp.opened {WORDS}")
            _add_opened(database, opened)

    def before(self, n: int, limit: int) -> list[tuple[int, str, str]]:
        """Newest first."""
        return sorted(self._between(self._low, min(self._high, n - 1), "DESC", limit), reverse=True)[:limit]

    def since(self, n: int, limit: int) -> list[tuple[int, str, str]]:
        """Oldest first."""
        return sorted(self._between(max(self._low, n), self._high, "ASC", limit))[:limit]

    def _between(self, low: int, high: int, order: str, limit: int) -> set[tuple[int, str, str]]:
        bounds = (low, high, *self._dates, limit)
        if not self._expression:
            listing = "SELECT n, id, name FROM mail WHERE n BETWEEN ? AND ? AND +date BETWEEN ? AND ?"
            return set(self._database.execute(f"{listing} ORDER BY n {order} LIMIT ?", bounds))
        found: set[tuple[int, str, str]] = set()
        for table in self._tables:
            matching = f"""SELECT n, id, name FROM {table} CROSS JOIN mail ON n = {table}.rowid WHERE {table} MATCH ?
                AND {table}.rowid BETWEEN ? AND ? AND date BETWEEN ? AND ? ORDER BY {table}.rowid {order} LIMIT ?"""
            try:
                found.update(self._database.execute(matching, (self._expression, *bounds)))
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_ERROR:
                    raise words.bad_syntax() from None
                raise
        return found
