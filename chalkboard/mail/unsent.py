"""My mail that is queued or came back, whole. Nothing here uses the network or waits for whoever does."""

from base64 import b64decode
from typing import NamedTuple

from chalkboard.base import Refused, do
from chalkboard.delivery import losses
from chalkboard.delivery.outbox import Entry
from chalkboard.format import documents
from chalkboard.format.message import IMPORTANCE
from chalkboard.mail import present, queue
from chalkboard.mail.draft import Draft
from chalkboard.mail.queue import OutboxItem
from chalkboard.operations.read import ReadPayload
from chalkboard.operations.send import SendPayload
from chalkboard.session import Session, signing


class LoadedFile(NamedTuple):
    name: str
    content: bytes


class Unsent(NamedTuple):
    item: OutboxItem
    draft: Draft | None = None  # what would send it anew; None if it is not mail
    attachments: tuple[LoadedFile, ...] = ()
    is_lost: bool = False  # the hub had taken it, so it can go again as it is


def _entries(session: Session) -> dict[str, Entry]:
    outbox = session.hub.outbox
    return {
        entry.operation.payload.id if isinstance(entry.operation.payload, SendPayload) else entry.operation.id: entry
        for entry in outbox.entries() + outbox.returned()
        if entry.operation.actor == session.address
    }


def _whole(session: Session, item: OutboxItem, entry: Entry, *, load: bool = False) -> Unsent:
    """Without `load`, its attachments have only their names."""
    sent, is_lost = entry.operation.payload, bool(entry.refusal and entry.refusal.code == losses.LOST)
    if not isinstance(sent, SendPayload):
        return Unsent(item, is_lost=is_lost)
    mail = sent.message

    def stored(path: str) -> bytes:
        spooled = (sent.spooled or {}).get(path)
        return spooled.path(session.index).read_bytes() if spooled else b64decode(sent.attachments[path])

    def opened(content: bytes) -> bytes:
        return (signing.unseal(session, content) or b"") if sent.sealed_to else content

    draft = Draft(
        documents.strings(mail.fields.get("to")),
        sent.subject,
        opened(mail.body.encode()).decode(errors="replace"),
        cc=documents.strings(mail.fields.get("cc")),
        bcc=list(sent.blind),
        importance=IMPORTANCE[mail.importance],
        ack=mail.ack,
        thread=mail.thread,
        in_reply_to=mail.in_reply_to,
        supersedes=mail.supersedes,
        seal=bool(sent.sealed_to),
    )
    listed = present.listed_attachments(mail.fields.get("attachments"))
    files = tuple(LoadedFile(one["name"], opened(stored(one["path"])) if load else b"") for one in listed)
    return Unsent(item, draft, files, is_lost)


def items(session: Session) -> list[OutboxItem]:
    """What is queued, then what came back; each oldest first. Marks that mail was read are not worth a line."""

    def is_waiting(item: OutboxItem) -> bool:
        # Mail leaves the outbox only after the index has it.
        return item.kind != ReadPayload.kind() and not session.index.copies.first(item.id)

    return [item for item in queue.items(session) if item.status == "returned" or is_waiting(item)]


def everything(session: Session) -> list[Unsent]:
    listed, entries = items(session), _entries(session)
    return [_whole(session, item, entries[item.id]) for item in listed if item.id in entries]


def returned(session: Session, item_id: str) -> Unsent:
    for item in items(session):
        if (item.id, item.status) == (item_id, "returned") and (entry := _entries(session).get(item_id)):
            return _whole(session, item, entry, load=True)
    raise Refused("That is no longer among what came back.", "See " + do("mail outbox") + ".", code="not_found")


def dismiss(session: Session, item_id: str) -> None:
    """Forget what came back, if that has not been done."""
    if (entry := _entries(session).get(item_id)) and entry.refusal:
        session.hub.outbox.forget_return(entry)
