"""Sending the files in the drop folder, each once.

A file is claimed by moving it into `.sending-KEY/`, and sent under the idempotency key that this names. Whoever finds
a claim after a crash sends it again under that key, which the hub takes for a repeat.
"""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from chalkboard import sandbox
from chalkboard.base import Refused, TryLater, files, ids, limits, one_line
from chalkboard.operations.send import SendPayload
from chalkboard.sandbox import confined, drop_folder
from chalkboard.sandbox.confined import Folder
from chalkboard.session import Session

SETTLE_SECONDS = 2.0

_UNFINISHED_SECONDS = 60
_CLAIM = ".sending-"


class DropStatus(StrEnum):
    SENT = "sent"
    QUEUED = "queued"
    REFUSED = "refused"
    UNSETTLED = "unsettled"  # it may still be being written
    WAITING = "waiting"


class Collected(NamedTuple):
    file: Path
    status: DropStatus
    detail: str  # the message's id, or why it was not sent

    def describe(self) -> str:
        name = one_line(f"{self.file.parent.name}/{self.file.name}")
        if self.status in (DropStatus.SENT, DropStatus.QUEUED):
            return f"Drop folder: {name} was {self.status} as {self.detail}."
        return f"Drop folder: {name} {'was NOT SENT' if self.status == DropStatus.REFUSED else 'waits'}. {self.detail}"


class _Found(NamedTuple):
    recipient: str | None  # None for a file that is in nobody's folder
    name: str
    claim: str | None
    status: os.stat_result

    @property
    def version(self) -> str:
        """A note that holds this is about the file as it is now."""
        return ids.derived_id(ascii(self.recipient), str(self.status.st_size), str(self.status.st_mtime_ns))


def _is_letter(name: str, status: os.stat_result) -> bool:
    ours = name.lower().endswith((".md", ".markdown")) and not name.startswith((".", "~"))
    return ours and not stat.S_ISDIR(status.st_mode)


def _note_name(name: str) -> str:
    return os.fsencode(name)[:240].decode(errors="ignore") + drop_folder.NOTE


def _in(folder: Folder, recipient: str | None) -> Iterator[_Found]:
    listing = folder.listing()
    notes = {_note_name(name) for name in listing}
    for name, status in listing.items():
        if _is_letter(name, status) and (recipient or name != sandbox.GUIDE):
            found, note = _Found(recipient, name, None, status), b""
            with suppress(OSError, Refused):
                note = folder.read(_note_name(name), 1 << 16)
            if found.version.encode() not in note:
                yield found
        elif name.endswith(drop_folder.NOTE) and name not in notes and recipient:
            folder.remove(name)
        elif name.startswith(_CLAIM) and recipient:
            with suppress(OSError, Refused), folder.enter(name) as claim:
                yield from (_Found(recipient, inner, name, status) for inner, status in claim.listing().items())


def _scan(top: Folder) -> list[_Found]:
    found = list(_in(top, None))
    for name, status in top.listing().items():
        if stat.S_ISDIR(status.st_mode) and not name.startswith("."):
            with suppress(OSError, Refused), top.enter(name) as folder:
                found += _in(folder, name)
    return sorted(found, key=lambda file: (not file.claim, file.status.st_mtime_ns, file.name))


def collect(session: Session, *, retry: bool = True) -> list[Collected]:
    """Send what is ready. `retry` also takes up claims, which a crash or an outage has left.

    Raises Refused if the drop folder is itself a link.
    """
    with suppress(FileNotFoundError, NotADirectoryError), drop_folder.opened(session.workspace) as top:
        if not any(retry or not found.claim for found in _scan(top)) or not session.workspace.on_own_hub:
            return []
        with top.open(".lock", os.O_RDWR | os.O_CREAT) as lock:
            if files.try_lock(lock.fileno()):
                outcomes = (_take(session, top, found) for found in _scan(top) if retry or not found.claim)
                return [outcome for outcome in outcomes if outcome]
    return []


def collect_settled(session: Session) -> list[Collected]:
    """Like `collect`, but gives files that were saved a moment ago the time to prove finished."""
    outcomes = collect(session)
    if any(outcome.status == DropStatus.UNSETTLED for outcome in outcomes):
        time.sleep(SETTLE_SECONDS)
        undecided = (DropStatus.UNSETTLED, DropStatus.WAITING)
        return [outcome for outcome in outcomes if outcome.status not in undecided] + collect(session)
    return outcomes


def _take(session: Session, top: Folder, found: _Found) -> Collected | None:
    if not found.recipient:
        misplaced = Refused("It is in no recipient's folder.", f"Move it into one; {sandbox.GUIDE} lists them.")
        return _refuse(top, found, misplaced) if _age(found) > SETTLE_SECONDS else None
    try:
        with top.enter(found.recipient) as folder:
            return _Collection(session, folder, found).run()
    except FileNotFoundError:
        return None  # its writer took it back
    except (OSError, TryLater, Refused) as error:
        return Collected(top.path / found.recipient / found.name, DropStatus.WAITING, str(error))


def _age(found: _Found) -> float:
    """A file from another machine may be dated in the future."""
    return abs(time.time() - found.status.st_mtime)


def _refuse(folder: Folder, found: _Found, refusal: Refused) -> Collected:
    note = f"Not sent. {refusal}\n\nTo try again, edit the file or delete this note. ({found.version})\n"
    folder.write(_note_name(found.name), note.encode(errors="backslashreplace"))
    return Collected(folder.path / found.name, DropStatus.REFUSED, str(refusal))


def _free_name(folder: Folder, name: str) -> str:
    return f"{Path(name).stem[:50]}.{ids.new_id()}.md" if folder.stat(name) else name


class _Collection:
    """One file, in its recipient's folder or in a claim there."""

    def __init__(self, session: Session, folder: Folder, found: _Found) -> None:
        self.session, self.folder, self.found = session, folder, found
        self.file = folder.path / found.name

    def run(self) -> Collected | None:
        if not self.found.claim and _age(self.found) < SETTLE_SECONDS:
            return Collected(self.file, DropStatus.UNSETTLED, "It may still be being written.")
        try:
            return self._send()
        except Refused as refusal:
            self._give_back()
            return _refuse(self.folder, self.found, refusal.worded(self.session.say))

    def _send(self) -> Collected | None:
        import tempfile

        from chalkboard.mail import sending
        from chalkboard.sandbox import dropped_file

        session, folder, found = self.session, self.folder, self.found
        with folder.enter(found.claim) if found.claim else nullcontext(folder) as home, home.open(found.name) as file:
            content = None if confined.is_being_written(file) else file.read(limits.FILE_BYTES + 1)
        if content is None:
            return Collected(self.file, DropStatus.WAITING, "A program still has it open for writing.")
        try:
            fields, body = dropped_file.parse(content)
        except dropped_file.Unfinished as doubt:
            if _age(found) < _UNFINISHED_SECONDS:
                return Collected(self.file, DropStatus.WAITING, doubt.cause)
            raise
        named = dropped_file.sender(session, fields)
        if named != session.address and (named or not drop_folder.is_owner(session)):
            return Collected(
                self.file, DropStatus.WAITING, f"It is from {named or 'the workspace’s own team'}, who must send it."
            )
        drop_folder.refuse_tracked(session.workspace, folder.path / (found.claim or "") / found.name)
        claimed = found.claim or self._claim()
        if not claimed:
            return Collected(self.file, DropStatus.UNSETTLED, "It is still being written.")
        key = f"drop:{claimed.removeprefix(_CLAIM)}"
        with tempfile.TemporaryDirectory(prefix="aim-drop-") as scratch:
            try:
                draft = dropped_file.draft(session, self.file, fields, body, Path(scratch))
                sent = sending.send(session, draft._replace(idempotency_key=key))
                outcome = Collected(self.file, DropStatus(sent.status), sent.id)
            except Refused:
                # An attachment may have changed or gone since a crash, after the mail had left.
                if not (earlier := self._sent_under(key)):
                    raise
                outcome = Collected(self.file, DropStatus.SENT, earlier)
        with folder.enter(claimed) as claim, folder.enter("sent", create=True) as done:
            claim.move(found.name, done, _free_name(done, found.name))
        folder.remove(claimed)
        folder.remove(_note_name(found.name))
        return outcome

    def _sent_under(self, key: str) -> str | None:
        message_id = ids.derived_id("key", self.session.address, key)
        queued = any(sent.id == message_id for sent in self.session.queued(SendPayload))
        return message_id if queued or self.session.index.copies.first(message_id) else None

    def _claim(self) -> str | None:
        """None if the file turns out to have changed since it was read."""
        name, found = _CLAIM + ids.new_id(), self.found
        try:
            with self.folder.enter(name, create=True) as claim:
                self.folder.move(found.name, claim, found.name, durable=True)
                status = claim.stat(found.name)
        finally:
            self.folder.remove(name)  # only if the move failed, as it does on Windows while a writer has the file
        self.found = found._replace(claim=name)
        if status and found._replace(status=status).version == found.version:
            return name
        self._give_back()
        return None

    def _give_back(self) -> None:
        if claimed := self.found.claim:
            name = _free_name(self.folder, self.found.name)
            with self.folder.enter(claimed) as claim:
                claim.move(self.found.name, self.folder, name)
            self.folder.remove(claimed)
            self.found = self.found._replace(name=name, claim=None)
