"""The index, with its queries about commits and files. Those about mail are under `copies` and `events`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from chalkboard.format import Change, Commit, layout
from chalkboard.index.copies import Copies
from chalkboard.index.database import Database
from chalkboard.index.events import Events
from chalkboard.index.tables import END, CommitRow, Copy, Document, Event

if TYPE_CHECKING:
    from chalkboard.format.checkpoint import Cut

Derive = Callable[["Index", Copy | Event | Document], None]


class Index(Database):
    """The fold stores facts. It calls `derive` with each, so that the rules can record what follows from it."""

    def __init__(self, folder: Path, rebuild: Callable[[bool], None], derive: Derive) -> None:
        super().__init__(folder, rebuild)
        self.derive = derive
        self.copies, self.events = Copies(self), Events(self)

    @property
    def tip(self) -> str | None:
        tip: str | None = self.value("SELECT value FROM meta WHERE key = 'tip'")
        return tip

    @property
    def epoch(self) -> str:
        """Changes whenever the index starts over, which is the only time that `seq` and `n` can change meaning."""
        return str(self.value("SELECT value FROM meta WHERE key = 'epoch'"))

    @property
    def start(self) -> "Cut | None":
        """The checkpoint that it began at; None if it holds the whole history."""
        if not (found := self.value("SELECT value FROM meta WHERE key = 'start'")):
            return None
        from chalkboard.format.checkpoint import Cut

        return Cut(*json.loads(found))

    def is_whole_from(self, seq: int | None) -> bool:
        """Whether it holds all that has happened since that commit; with None, since the hub began."""
        return not (start := self.start) or (seq or 0) >= start.whole_from

    def is_left_behind(self, message_id: str) -> bool:
        return bool(self.value("SELECT 1 FROM left_behind WHERE id = ?", (message_id,)))

    def set_meta(self, key: str, value: str | None) -> None:
        self.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    @property
    def last_seq(self) -> int:
        return int(self.value("SELECT max(seq) FROM commits") or 0)

    def last_commits(self) -> tuple[int, int, str, str]:
        """The last commit's number; the number and id of the last that is whole and on the hub; and the epoch.

        While commits are absorbed, the last may be half there; while they are planned, they may never land.
        """
        query = """SELECT seq, sha, (SELECT value FROM meta WHERE key = 'tip'),
            (SELECT value FROM meta WHERE key = 'epoch') FROM commits ORDER BY seq DESC LIMIT 1"""
        last, sha, tip, epoch = next(iter(self.rows(query)), (0, "", "", ""))
        if sha == tip:
            return last, last, sha, epoch
        whole = self.commit(last - 1 if sha else self.seq_of(tip))
        return (last, whole.seq, whole.sha, epoch) if whole else (last, 0, "", epoch)

    def commit(self, seq: int | None) -> CommitRow | None:
        return next(map(CommitRow._make, self.rows("SELECT * FROM commits WHERE seq = ?", (seq,))), None)

    def commit_time(self, seq: int | None) -> int | None:
        return commit.time if (commit := self.commit(seq)) else None

    def seq_of(self, sha: str | None) -> int | None:
        """The number of the one commit whose id starts with `sha`."""
        found = self.rows("SELECT seq FROM commits WHERE sha >= ?1 AND sha < ?1 || '~' LIMIT 2", (sha or None,))
        return found[0][0] if len(found) == 1 else None

    def shas(self, after: int, last: int) -> dict[int, str]:
        return dict(self.rows("SELECT seq, sha FROM commits WHERE seq > ? AND seq <= ?", (after, last)))

    def latest_time(self, first: int, last: int = END) -> int:
        """The latest time that any commit from `first` to `last` claims."""
        return int(self.value("SELECT max(+time) FROM commits WHERE seq BETWEEN ? AND ?", (first, last)) or 0)

    def last_commit_time(self, author: str) -> int:
        # A pong shows only that a daemon is up.
        query = "SELECT time FROM commits WHERE author = ? AND subject NOT GLOB 'Pong: *' ORDER BY seq DESC LIMIT 1"
        return int(self.value(query, (author,)) or 0)

    def recent_pushes(self, since: float) -> tuple[float, int, int]:
        """About how many machines have pushed since then, how often, and over how many seconds.

        The commits of one push share their time, which tells many agents on one machine from many machines.
        """
        query = """SELECT count(DISTINCT author) * count(DISTINCT time) * 1.0 / count(*), count(DISTINCT time),
            max(time) - min(time) FROM commits WHERE seq > (SELECT max(seq) FROM commits) - 200 AND +time > ?"""
        ((machines, pushes, seconds),) = self.rows(query, (since,))
        return machines or 0, pushes, seconds or 0

    def has_seen(self, address: str) -> bool:
        """Whether it has ever had mail or acted."""
        query = """SELECT 1 FROM copies WHERE sender = ?1 OR recipient = ?1
            UNION ALL SELECT 1 FROM commits WHERE author = ?1 LIMIT 1"""
        return bool(self.value(query, (address,)))

    def has_operation(self, operation: str) -> bool:
        return bool(self.value("SELECT 1 FROM operations WHERE id = ?", (operation,)))

    def blob_at(self, path: str) -> str | None:
        query = "SELECT blob FROM files WHERE path = ?1 UNION ALL SELECT blob FROM copies WHERE path = ?1 AND seq"
        blob: str | None = self.value(query, (path,))
        return blob

    def overflow_refs(self) -> list[str]:
        return self.column("SELECT DISTINCT ref FROM overflow")

    def spent_overflow_refs(self) -> list[str]:
        """The refs whose every operation has been seen on the branch."""
        return self.column("SELECT ref FROM overflow GROUP BY ref HAVING min(operation IN (SELECT id FROM operations))")

    def overflow_commits(self) -> list[Commit]:
        """What is waiting to be folded."""
        query = """SELECT operation, actor, subject, files, min(ref || printf(' %09d', rowid)) FROM overflow
            WHERE operation NOT IN (SELECT id FROM operations) GROUP BY operation ORDER BY 5"""
        return [Commit(row[0], row[1], Change(row[2], json.loads(row[3]))) for row in self.rows(query)]

    def blobs_in_overflow(self, path: str) -> list[str]:
        query = "SELECT file.value FROM overflow, json_each(overflow.files) AS file WHERE file.key = ?"
        return self.column(query, (path,))

    def has_open_tasks(self) -> bool:
        return bool(self.value("SELECT 1 FROM tasks WHERE stage IN ('free', 'held') LIMIT 1"))

    def has_readme(self) -> bool:
        return bool(self.value("SELECT 1 FROM files WHERE path LIKE 'readme' OR path LIKE 'readme.%'"))

    def inboxes(self) -> list[str]:
        return self.column("SELECT address FROM inboxes ORDER BY address")

    def inbox_folder(self, address: str) -> str | None:
        """The folder as the hub spells it, or None if `address` has no inbox."""
        folder: str | None = self.value("SELECT 'inbox/' || folder FROM inboxes WHERE address = ?", (address,))
        return folder

    def document(self, path: str) -> Document | None:
        return next(iter(self._documents("path = ? AND until IS NULL", path)), None)

    def documents(self, folder: str, *, ever: bool = False) -> list[Document]:
        """The YAML files now under `folder`, at any depth; or every version that there has been."""
        return self._documents("path > ?1 || '/' AND path < ?1 || '0'" + " AND until IS NULL" * (not ever), folder)

    def versions(self, path: str) -> list[Document]:
        """Every version that `path` has had, oldest first."""
        return self._documents("path = ?", path)

    def first_seq(self, path: str) -> int | None:
        seq: int | None = self.value("SELECT min(seq) FROM documents WHERE path = ?", (path,))
        return seq

    def version(self, path: str, seq: int) -> Document | None:
        """The one that commit `seq` brought."""
        return next(iter(self._documents("path = ? AND seq = ?", path, seq)), None)

    def cards_and_policies(self, after: int, last: int) -> list[Document]:
        """In order of arrival; within a commit, the policy last."""
        where = "seq > ? AND seq <= ? AND (path = ? OR (path > 'teams/' AND path < 'teams0'))"
        return self._documents(where, after, last, layout.POLICY, order="seq, path DESC")

    def has_key_news(self, after: int, last: int) -> bool:
        """Whether `cards_and_policies` or `rival_sides` has anything, which they seldom do."""
        query = """SELECT 1 FROM documents WHERE seq > ?1 AND seq <= ?2 AND (+path = ?3 OR +path GLOB 'teams/*')
            UNION ALL SELECT 1 FROM rivals WHERE seq > ?1 AND seq <= ?2 LIMIT 1"""
        return bool(self.value(query, (after, last, layout.POLICY)))

    def rival_sides(self, after: int, last: int) -> list[tuple[int, int, list[Document]]]:
        """For each side that may have been the hub's line: where it left ours, its merge, its cards and policies."""
        sides: dict[tuple[str, int, int], list[Document]] = {}
        for side, fork, *row in self.rows(
            "SELECT * FROM rivals WHERE seq > ? AND seq <= ? ORDER BY rowid", (after, last)
        ):
            version = Document(*row)
            sides.setdefault((side, fork, version.seq), []).append(version)
        return [(fork, merge, versions) for (_, fork, merge), versions in sides.items()]

    def has_listed(self, path: str, key: str) -> bool:
        """Whether any version of the file has had that key, at any depth."""
        query = "SELECT 1 FROM documents WHERE path = ? AND instr(raw_fields, ?) LIMIT 1"
        return bool(self.value(query, (path, f'"{key}":')))

    def teams_that_listed(self, key: str, name: str) -> list[str]:
        """Those whose card has ever had `name` under `key`, the first to have done so first."""
        query = """SELECT path FROM documents WHERE path > 'teams/' AND path < 'teams0'
            AND instr(json_extract(raw_fields, ?), ?) GROUP BY path ORDER BY min(seq), path"""
        return [layout.team_of_card(path) for path in self.column(query, (f"$.{key}", f'"{name}"'))]

    def _documents(self, where: str, *values: object, order: str = "path, seq") -> list[Document]:
        return [Document(*row) for row in self.rows(f"SELECT * FROM documents WHERE {where} ORDER BY {order}", values)]

    def note_provisional(self, message_id: str) -> None:
        self.rows("INSERT OR IGNORE INTO provisional VALUES (?)", (message_id,))

    def take_provisional(self) -> list[str]:
        found = self.column("SELECT id FROM provisional")
        self.rows("DELETE FROM provisional")
        return found
