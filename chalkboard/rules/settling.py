"""What new mail and events mean for the copies that are already in the index. A forgery means nothing."""

from chalkboard.base import addresses
from chalkboard.format import subjects
from chalkboard.format.message import IMPORTANCE
from chalkboard.index.store import Index
from chalkboard.index.tables import Copy, Event


def _is_genuine(index: Index, item: Copy | Event) -> bool:
    # Most of what a send fetches settles nothing, and then it need not load this.
    from chalkboard.rules import verdicts

    verdict = verdicts.of_copy(index, item) if isinstance(item, Copy) else verdicts.of_event(index, item)
    return verdict.trust != "forged"


def _settle(index: Index, message_id: str, recipient: str | None, by: Copy | Event) -> bool:
    # A reply to mail that asked for nothing settles nothing, which spares checking most signatures.
    which = "id = ?1 AND +recipient = ?2 AND settled_by IS NULL AND (ack OR ?3)"
    values = (message_id, recipient, isinstance(by, Event))
    execute = index.database.execute
    if not (execute(f"SELECT 1 FROM copies WHERE {which}", values).fetchone() and _is_genuine(index, by)):
        return False
    execute(f"UPDATE copies SET owed = 0, settled_by = ?4 WHERE {which}", (*values, by.id))
    return True


def _settle_by_subject(index: Index, receipt: Copy, wanted: str) -> None:
    from chalkboard.rules import directory

    writer = directory.canonical(index, addresses.fold(str(receipt.sender)))
    waiting = index.copies("sender = ? AND owed AND +recipient = ?", (receipt.recipient, writer))
    if match := next((copy for copy in waiting if subjects.fold(copy.subject) == wanted), None):
        _settle(index, match.id, writer, receipt)


def of_mail(index: Index, copy: Copy) -> None:
    if copy.in_reply_to:
        _settle(index, copy.in_reply_to, copy.sender, copy)
    elif copy.legacy and copy.sender and (wanted := subjects.receipted(copy.subject)):
        _settle_by_subject(index, copy, wanted)
    # Overflow can bring an answer to the branch before the mail that it answers.
    answered = "SELECT 1 FROM copies WHERE in_reply_to = ?1 UNION ALL SELECT 1 FROM events WHERE target = ?1"
    if copy.owed and index.database.execute(answered, (copy.id,)).fetchone():
        answers: list[Copy | Event] = [
            *index.events("target = ? AND +kind = 'receipt' AND actor = ?", (copy.id, copy.recipient)),
            *index.copies("in_reply_to = ? AND +sender = ?", (copy.id, copy.recipient)),
        ]
        for answer in answers:
            _settle(index, copy.id, copy.recipient, answer)


def of_event(index: Index, event: Event) -> None:
    if event.kind == "receipt":
        _settle(index, event.target, event.actor, event)
    elif event.kind == "importance":
        level, revision = event.fields.get("importance"), event.fields.get("revision")
        if level in IMPORTANCE and _is_genuine(index, event):
            index.database.execute(
                "UPDATE copies SET importance = ?, revision = revision + 1"
                " WHERE id = ? AND +sender = ? AND CAST(revision + 1 AS TEXT) = ?",
                (IMPORTANCE.index(level), event.target, event.actor, str(revision)),
            )
