"""One identity's mail as the index and the outbox have it. Nothing here uses the network."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from chalkboard.base import addresses, clock, files, hints, ids
from chalkboard.base.errors import Refused, TryLater
from chalkboard.base.text import one_line
from chalkboard.format import layout, message
from chalkboard.format.changes import Operation
from chalkboard.index.tables import Copy
from chalkboard.mail import present
from chalkboard.session import Session

_SHORTEST_PREFIX = 3
_LOOP_WARNING = "+sender = 'postmaster' AND (SELECT kind FROM events WHERE events.id = copies.id) = 'loop'"


class Memory(NamedTuple):
    """What this machine has shown an identity. Losing it loses no mail."""

    last_shown: list[str]  # keys of the copies in the last fruitful check
    held: list[str]  # keys of the unread copies that UNREAD_MAIL.md has held
    told: list[str]  # ids of the notices that a check has shown
    last_notices: list[str]  # and of those in the last fruitful check


def recall(session: Session) -> Memory:
    try:
        stored = json.loads(
            (session.hub.folder / "readers" / f"{addresses.folder_of(session.address)}.json").read_bytes()
        )
        return Memory(*(stored.get(field, []) for field in Memory._fields))
    except (FileNotFoundError, ValueError):
        return Memory([], [], [], [])


def remember(session: Session, **changes: list[str]) -> None:
    folder = session.hub.folder / "readers"
    folder.mkdir(exist_ok=True)
    with files.locked(folder / "lock"):
        old = recall(session)
        if (new := old._replace(**changes)) != old:
            path = folder / f"{addresses.folder_of(session.address)}.json"
            files.write_atomically(path, json.dumps(new._asdict()).encode())


def read_mark(session: Session, copies: list[Copy], *, discard: bool = False) -> Operation:
    data = {"copies": [copy.key for copy in copies], "date": clock.stamp(), "discard": discard}
    return Operation(ids.new_id(), "read", session.address, data)


def queued_marks(session: Session) -> set[str]:
    """The keys of the copies that count as read here, though the hub does not know yet."""
    return {key for kind in ("read", "receipt") for data in _queued(session, kind) for key in data["copies"]}


def _queued(session: Session, kind: str) -> list[dict[str, Any]]:
    operations = (entry.operation for entry in session.hub.outbox.entries(kind))
    return [operation.data for operation in operations if operation.actor == session.address]


def queued_mail(session: Session) -> list[dict[str, Any]]:
    """The data of my `send` operations that are still in the outbox."""
    return _queued(session, "send")


def queued_replies(session: Session) -> set[str]:
    """The ids of the messages that my queued mail answers."""
    return {parent for data in queued_mail(session) if (parent := message.split(data["text"])[0].get("in_reply_to"))}


def queued_answers(session: Session) -> set[str]:
    """The ids of the messages that count as settled here, though the hub does not know yet."""
    return queued_replies(session) | {data["target"] for data in _queued(session, "receipt")}


def update_unread_file(session: Session) -> None:
    """After something was accepted, when a failure here must not make the caller do it again."""
    from chalkboard.mail import unread_report

    with suppress(OSError, TryLater):
        unread_report.refresh(session)


def _in_inbox(session: Session, condition: str, limit: int) -> list[Copy]:
    # The outbox first: a mark leaves it only after the index has it.
    marked = queued_marks(session)
    where, room = f"recipient = ? AND state = 'unread' AND {condition}", limit + len(marked) if limit >= 0 else -1
    copies = session.index.copies(where, (session.address,), "importance DESC, n", room)
    return [copy for copy in copies if copy.key not in marked][: limit if limit >= 0 else None]


def unread(session: Session, limit: int = -1) -> list[Copy]:
    """The postmaster's loop warning, then the most important first, then in order of arrival."""
    warnings = _in_inbox(session, f"problem IS NULL AND importance = {message.URGENT} AND {_LOOP_WARNING}", limit)
    others = [copy for copy in _in_inbox(session, "problem IS NULL", limit) if copy not in warnings]
    return (warnings + others)[: limit if limit >= 0 else None]


def unread_count(session: Session) -> int:
    if queued_marks(session):
        return len(unread(session))
    query = "SELECT count(*) FROM copies WHERE recipient = ? AND state = 'unread' AND problem IS NULL AND NOT twin"
    return int(session.index.value(query, (session.address,)))


def unreadable(session: Session) -> list[Copy]:
    return _in_inbox(session, "problem IS NOT NULL", -1)


def stray_twins(session: Session) -> list[Copy]:
    """Duplicates in the inbox of mail that has been read."""
    twins = "SELECT id || hex(digest) FROM copies WHERE recipient = ?1 AND state = 'unread' AND twin"
    if not session.index.value(twins, (session.address,)):
        return []
    return session.index.copies(
        f"recipient = ?1 AND state = 'read' AND id || hex(digest) IN ({twins})", (session.address,)
    )


def recent(session: Session, limit: int) -> list[Copy]:
    """Read and unread, newest first."""
    marked, answered = queued_marks(session), queued_answers(session)
    where = "recipient = ? AND +state IN ('unread', 'read') AND problem IS NULL"
    copies = session.index.copies(where, (session.address,), "n DESC", limit)
    copies = [copy._replace(owed=0) if copy.id in answered else copy for copy in copies]
    return [copy._replace(state=layout.READ) if copy.key in marked else copy for copy in copies]


def total(session: Session) -> int:
    query = """SELECT count(*) FROM copies
        WHERE recipient = ? AND +state IN ('unread', 'read') AND problem IS NULL AND NOT twin"""
    return int(session.index.value(query, (session.address,)))


def owed(session: Session, limit: int = -1) -> list[Copy]:
    """Mail that has been read and still awaits my receipt."""
    marked, answered, found = queued_marks(session), queued_answers(session), list[Copy]()
    where = "recipient = ? AND owed" if marked else "recipient = ? AND owed AND +state = 'read'"
    for copy in session.index.copies(where, (session.address,), "importance DESC, n"):
        shown = copy.state == layout.READ or copy.key in marked
        if shown and copy.id not in answered and present.summary(session, copy).receipt_owed:
            found.append(copy)
            if len(found) == limit:
                break
    return found


def by_keys(session: Session, keys: list[str]) -> list[Copy]:
    where, answered = "id = ? AND +recipient = ?", queued_answers(session)
    return [
        copy._replace(owed=0) if copy.id in answered else copy
        for key in keys
        for copy in session.index.copies(where, (key.partition("/")[0], session.address))
        if copy.key == key
    ]


def find(session: Session, prefix: str, offline: TryLater | None = None) -> list[Copy]:
    """Every copy of the one message whose id starts with `prefix`. Raises Refused: `not_found` or `ambiguous`.

    `offline` is why the hub could not be read just now; what is not found then raises TryLater.
    """
    wanted = ids.as_id(prefix) or ""
    if exact := session.index.copies("id = ?", (wanted,)):
        return exact
    query = "SELECT id, min(subject) FROM copies WHERE id > ?1 AND id < ?1 || '~' GROUP BY id LIMIT 4"
    matches = session.index.rows(query, (wanted,)) if len(wanted) >= _SHORTEST_PREFIX else []
    if len(matches) > 1:
        listed = ", ".join(message_id for message_id, _ in matches)
        raise Refused(f"Several ids start with {wanted}: {listed}.", "Type more of it.", code="ambiguous")
    if not matches:
        queued = [data["id"] for data in queued_mail(session)] if session.workspace.address else []
        if len(wanted) >= _SHORTEST_PREFIX and (mine := next((own for own in queued if own.startswith(wanted)), None)):
            hint = f"Do not send it again. To see it: `{hints.command(f'mail outbox {mine}')}`"
            raise TryLater(f"{mine} is still queued, and not on the hub yet.", hint)
        cause = f"No message has an id that starts with {one_line(prefix, 40)!r}."
        if offline:
            raise TryLater(f"{cause} It may be newer than the last sync. {offline}")
        raise Refused(
            cause,
            f"Give at least {_SHORTEST_PREFIX} characters of an id from `{hints.command('mail list --all')}`.",
            code="not_found",
        )
    return session.index.copies("id = ?", (matches[0][0],))
