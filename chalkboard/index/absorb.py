"""Taking one commit into the index."""

import hashlib
import json
from typing import cast

from chalkboard.base import addresses, clock, ids, limits, mention
from chalkboard.format import Fields, Unreadable, documents, layout, message
from chalkboard.format.changes import Edit, Landed
from chalkboard.format.layout import Place, State
from chalkboard.git.mirror import ReadBlobs
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy, Document, Event

_DOCUMENT_FOLDERS = ("teams/", "events/", "keys/", "reservations/", layout.TASKS)
_CROWD = 8  # copies with one id, past which a search through them for each arrival would add up
_STATE = "iif(withheld IS NOT NULL AND ?4 IN ('unread', 'read'), 'held', ?4)"  # no move releases withheld mail
_INSERT_COPY = f"INSERT INTO copies VALUES (NULL{', ?' * (len(Copy._fields) - 1)})"
_INSERT_EVENT = f"INSERT OR IGNORE INTO events VALUES (?{', ?' * (len(Event._fields) - 1)})"


def is_document(path: str) -> bool:
    if path.startswith(layout.TASKS):
        return path.endswith(".md")
    return path in (layout.POLICY, layout.EARLY_POLICY, layout.CHECKPOINT) or (
        path.endswith(".yaml") and path.startswith(_DOCUMENT_FOLDERS)
    )


def inbox_of(path: str) -> str | None:
    parts = path.split("/", 2)
    return parts[1] if len(parts) == 3 and parts[0] == "inbox" else None


def _parse_document(path: str, content: bytes | None) -> tuple[Fields, bytes, str | None, str | None]:
    """Its fields, digest and signature, and why it cannot be read."""
    digest, signature = b"", None
    try:
        text = message.text_of(content)
        if len(text) > 4 * limits.HEADER_BYTES:
            raise Unreadable("is over 256 KiB")
        digest, signature = documents.fingerprint(text)
        if path.startswith(layout.TASKS):
            from chalkboard.format import task_file

            fields = task_file.fields(text)
        else:
            fields = documents.load(text)
    except Unreadable as error:
        return {}, digest, signature, str(error)
    fields.pop("signature", None)
    return fields, digest, signature, None


def as_document(edit: Edit, content: bytes | None, seq: int) -> Document:
    fields, digest, signature, problem = _parse_document(edit.path, content)
    return Document(edit.path, cast(str, edit.blob), seq, None, json.dumps(fields), digest, signature, problem)


def as_event(edit: Edit, content: bytes | None, seq: int, time: int) -> Event | None:
    fields, digest, signature, _ = _parse_document(edit.path, content)
    if not (event_id := ids.as_id(fields.get("id"))) or fields.get("requires"):
        return None
    kind, actor, target, recipient, date = (
        value if isinstance(value := fields.get(key), str) else ""
        for key in ("kind", "actor", "target", "recipient", "date")
    )
    return Event(
        event_id, seq, kind, addresses.fold(actor), target, addresses.fold(recipient),
        message.stamp_of(date) or clock.stamp(time), edit.path, json.dumps(fields), digest, signature,
        cast(str, edit.blob),
    )  # fmt: skip


def blobs_to_read(commit: Landed) -> list[str]:
    """What taking in `commit` will most likely read: its new mail and documents, but not what it only moves."""
    moved = {edit.path.rpartition("/")[2] for edit in commit.edits if not edit.blob}
    return [
        edit.blob
        for edit in commit.edits
        if edit.blob
        and edit.regular
        and edit.path.startswith(("inbox/", *_DOCUMENT_FOLDERS))
        and edit.path.rpartition("/")[2] not in moved
    ]


class Absorber:
    """Use inside one transaction."""

    def __init__(self, index: Index, read: ReadBlobs, absent_at: float = 0) -> None:
        self.index = index
        self.execute = index.database.execute
        self.read = read
        self.absent_at = absent_at
        self.seq = index.last_seq
        self._crowds: dict[str, dict[tuple[str, bytes], int]] = {}
        self._lacks_old_mail = bool(index.start)
        self._unfiled: set[str] = set()  # names of such mail that the commit in hand takes from its place

    def commit(self, commit: Landed) -> None:
        self.seq += 1
        row = (self.seq, commit.sha, commit.time, commit.author, commit.subject, commit.operation, self.absent_at)
        self.execute("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        if commit.operation:
            self.operation(commit.operation)
        vacated: dict[int, tuple[str, str, str]] = {}
        arrivals: list[tuple[Edit, Place]] = []
        texts: list[Edit] = []
        growth: dict[str, int] = {}
        places = {edit.path: place for edit in commit.edits if (place := layout.place_of(edit.path))}
        present = self._copies_at(list(places)) if places else {}
        self._unfiled.clear()
        for edit in commit.edits:
            if place := places.get(edit.path):
                existed = edit.path in present
                if self._lacks_old_mail and not existed and (existed := self._other_file(edit._replace(blob=None))):
                    self._unfiled.add(place.name)
                if old := present.get(edit.path):
                    vacated[old[0]] = (place.recipient, place.name, old[1])
                if edit.blob:
                    arrivals.append((edit, place))
            else:
                existed = self._other_file(edit)
                if edit.blob and is_document(edit.path):
                    texts.append(edit)
            if folder := inbox_of(edit.path):
                growth[folder] = growth.get(folder, 0) + bool(edit.blob) - existed
        for folder, change in growth.items():
            if change:
                self.count_in_inbox(folder, change)

        movable = {file: n for n, file in vacated.items()}
        unknown = []
        for edit, place in arrivals:
            if n := movable.pop((place.recipient, place.name, cast(str, edit.blob)), None):
                del vacated[n]
                self._move(n, edit, place, commit)
            else:
                unknown.append((edit, place))
        if unknown:
            self._arrive(unknown, commit, self.seq, vacated)
        # Twins first, or one that is leaving too would take its original's place.
        for n in sorted(vacated, reverse=True):
            self._remove(n)
        if texts:
            contents = self.read([cast(str, edit.blob) for edit in texts if edit.regular], limits.FILE_BYTES)
            for edit in texts:
                self._document(edit, next(contents) if edit.regular else None, commit)

    def _copies_at(self, paths: list[str]) -> dict[str, tuple[int, str]]:
        """The number and blob of each copy that is at one of `paths`."""
        if len(paths) == 1:
            found = self.execute("SELECT path, n, blob FROM copies WHERE path = ? AND seq", paths)
        else:
            query = "SELECT path, n, blob FROM copies WHERE path IN (SELECT value FROM json_each(?)) AND +seq"
            found = self.execute(query, (json.dumps(paths),))
        return {path: (n, blob) for path, n, blob in found}

    def operation(self, operation: str) -> None:
        self.execute("INSERT OR IGNORE INTO operations VALUES (?, ?)", (operation, self.seq))

    def rival(self, side: str, fork: int, edits: list[Edit]) -> None:
        """Keep the cards and policies of `side`, a parent of the next commit that the line does not follow."""
        for edit, content in zip(
            edits, self.read([cast(str, edit.blob) for edit in edits], limits.FILE_BYTES), strict=True
        ):
            fields, digest, signature, problem = _parse_document(edit.path, content)
            if signature and not problem:
                row = Document(
                    edit.path, cast(str, edit.blob), self.seq + 1, None, json.dumps(fields), digest, signature, None
                )
                self.execute(f"INSERT INTO rivals VALUES (?, ?{', ?' * len(row)})", (side, fork, *row))

    def overflow(self, commit: Landed) -> None:
        """Make the mail in an overflow commit readable before it is on the branch."""
        arrivals = [(edit, place) for edit in commit.edits if (place := layout.place_of(edit.path))]
        for edit in commit.edits:
            if folder := inbox_of(edit.path):
                self.count_in_inbox(folder, 0)
        self._arrive(arrivals, commit, None, {})

    def forget_overflow(self) -> None:
        self._crowds.clear()
        self.execute("DELETE FROM copies WHERE seq IS NULL")
        self.execute("DELETE FROM inboxes WHERE files = 0")

    def _other_file(self, edit: Edit) -> bool:
        existed = self.execute("DELETE FROM files WHERE path = ?", (edit.path,)).rowcount > 0
        if existed:
            self.execute("UPDATE documents SET until = ? WHERE path = ? AND until IS NULL", (self.seq, edit.path))
        if edit.blob:
            self.execute("INSERT INTO files VALUES (?, ?)", (edit.path, edit.blob))
        return existed

    def count_in_inbox(self, folder: str, change: int) -> None:
        address = addresses.fold(folder)
        query = "INSERT INTO inboxes VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET files = files + ?3"
        self.execute(query, (address, folder, change))
        if change < 0:
            self.execute("DELETE FROM inboxes WHERE address = ? AND files <= 0", (address,))

    def _move(self, n: int, edit: Edit, place: Place, commit: Landed) -> None:
        # Old mail that another client archived owes nothing: that client had its own way to answer.
        by_another = place.state == State.READ and not commit.operation
        self.execute(
            f"UPDATE copies SET path = ?1, name = ?2, blob = ?3, moved = iif(state = ?4, moved, ?5), state = {_STATE},"
            " owed = owed AND NOT (legacy AND ?6) WHERE n = ?7",
            (edit.path, place.name, edit.blob, place.state, self.seq, by_another, n),
        )

    def _remove(self, n: int) -> None:
        gone = Copy(*self.execute("SELECT * FROM copies WHERE n = ?", (n,)).fetchone())
        if gone.twin:
            self.execute("DELETE FROM copies WHERE n = ?", (n,))
            return
        twin = self.execute(
            "SELECT n, path, name, blob, state FROM copies WHERE id = ? AND +recipient = ? AND digest = ? AND twin",
            (gone.id, gone.recipient, gone.digest),
        ).fetchone()
        if twin and (twin[4] != State.UNREAD or gone.state == State.UNREAD):
            self.execute("DELETE FROM copies WHERE n = ?", (twin[0],))
            query = f"UPDATE copies SET path = ?1, name = ?2, blob = ?3, state = {_STATE}, moved = ?5 WHERE n = ?6"
            self.execute(query, (*twin[1:], self.seq, n))
        elif gone.state in (State.UNREAD, State.HELD):
            self.execute(
                "UPDATE copies SET path = NULL, state = ?, moved = ? WHERE n = ?", (State.DELETED, self.seq, n)
            )
        else:
            self.execute("UPDATE copies SET path = NULL WHERE n = ?", (n,))

    def _arrive(
        self,
        arrivals: list[tuple[Edit, Place]],
        commit: Landed,
        seq: int | None,
        vacated: dict[int, tuple[str, str, str]],
    ) -> None:
        contents = self.read([cast(str, edit.blob) for edit, _ in arrivals if edit.regular], limits.FILE_BYTES)
        for edit, place in arrivals:
            copy = self.describe(edit, place, next(contents) if edit.regular else None, commit, seq)
            originals = self._originals(copy.id)
            same = originals.get((copy.recipient, copy.digest))
            if same and seq and (same in vacated or self._is_deleted(same)):
                vacated.pop(same, None)
                self._move(same, edit, place, commit)
            elif same or self._repeats_old_mail(copy):
                self._insert(copy._replace(twin=1, owed=0))
            else:
                originals[copy.recipient, copy.digest] = n = self._insert(copy)
                self.index.derive(self.index, Copy._make((n, *copy[1:])))

    def _repeats_old_mail(self, copy: Copy) -> bool:
        return self._lacks_old_mail and copy.name not in self._unfiled and self.index.is_left_behind(copy.id)

    def _originals(self, message_id: str) -> dict[tuple[str, bytes], int]:
        """The number of each copy with that id that is not a twin, by recipient and digest."""
        if message_id in self._crowds:
            return self._crowds[message_id]
        rows = self.execute("SELECT recipient, digest, n, twin FROM copies WHERE id = ?", (message_id,)).fetchall()
        originals = {(recipient, digest): n for recipient, digest, n, twin in rows if not twin}
        if len(rows) > _CROWD:
            self._crowds[message_id] = originals
        return originals

    def _is_deleted(self, n: int) -> bool:
        return bool(self.execute("SELECT state = ? FROM copies WHERE n = ?", (State.DELETED, n)).fetchone()[0])

    def _insert(self, copy: Copy) -> int:
        return self.execute(_INSERT_COPY, copy[1:]).lastrowid or 0

    def describe(self, edit: Edit, place: Place, content: bytes | None, commit: Landed, seq: int | None) -> Copy:
        blob, problem = cast(str, edit.blob), None
        try:
            if not edit.regular:
                raise Unreadable("is a link, and links are never followed")
            mail = message.parse(place.name, content, clock.stamp(commit.time), commit.zone)
            if lacking := layout.lacking(mail.fields):
                problem = f"requires {mention(lacking)}, which this version lacks; upgrade Chalkboard"
        except Unreadable as error:
            problem = str(error)
            digest = hashlib.sha512(blob.encode()).digest()
            mail = message.Message(
                ids.derived_id(place.name, blob), place.name, clock.stamp(commit.time), "", {}, digest
            )
        thread = mail.thread
        if mail.in_reply_to and not thread:
            parent = self.execute("SELECT thread FROM copies WHERE id = ?", (mail.in_reply_to,)).fetchone()
            thread = parent[0] if parent else mail.in_reply_to
        owed = mail.ack and not problem and not (mail.legacy and place.state == State.READ)
        return Copy(
            n=0, id=mail.id, recipient=place.recipient, state=place.state, path=edit.path, name=place.name, blob=blob,
            seq=seq, moved=seq, twin=0, sender=mail.sender, subject=mail.subject, date=mail.date,
            thread=thread or mail.id, in_reply_to=mail.in_reply_to, supersedes=mail.supersedes,
            sent_importance=mail.importance, importance=mail.importance, revision=0, ack=int(mail.ack), owed=int(owed),
            settled_by=None, quiet=int(mail.quiet), auto=int(mail.auto), expires=mail.expires,
            legacy=int(mail.legacy),
            problem=problem, raw_fields=json.dumps(mail.fields), digest=mail.digest, signature=mail.signature,
        )  # fmt: skip

    def _document(self, edit: Edit, content: bytes | None, commit: Landed) -> None:
        if not edit.path.startswith("events/"):
            row = as_document(edit, content, self.seq)
            self.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            self.index.derive(self.index, row)
        elif (event := as_event(edit, content, self.seq, commit.time)) and self.execute(_INSERT_EVENT, event).rowcount:
            self.index.derive(self.index, event)
