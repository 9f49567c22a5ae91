"""From rows of the index to mail as every reader is given it."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chalkboard.base import Refused, do, limits, one_line
from chalkboard.format import State, documents, message
from chalkboard.index import Copy
from chalkboard.rules import mail_state, verdicts
from chalkboard.session import Session


class Mail(NamedTuple):
    """Read its fields by name. All text in it is someone else's."""

    id: str
    sender: str | None
    to: list[str]
    cc: list[str]
    recipient: str  # whose copy this is
    subject: str
    date: str
    body: str | None  # None in a listing
    state: str
    importance: str
    thread: str
    in_reply_to: str | None
    supersedes: str | None
    superseded_by: str | None
    receipt_owed: bool
    quiet: bool
    auto: bool
    expires: str | None
    expired: bool
    attachments: list[dict[str, str]]  # name, path, size and sha256
    repository: str | None
    branch: str | None
    trust: str  # verified, unsigned or forged
    trust_note: str | None
    sealed: bool
    truncated: bool = False  # `body` is only the start
    locked: bool = False  # it is sealed and was not opened, so `body` is empty
    notice: dict[str, str] | None = None  # resource, phase, state and next, in a typed notice

    @property
    def is_whole(self) -> bool:
        """Whether all of it is shown. Only then may it be marked read."""
        return not (self.truncated or self.locked)

    def as_json(self) -> dict[str, object]:
        """Agents pay for every key, so those that say nothing are left out."""
        always = ("id", "sender", "to", "subject", "date", "state", "importance", "thread", "trust")
        fields = {key: value for key, value in self._asdict().items() if value or key in always or value == ""}
        return {"from" if key == "sender" else key: value for key, value in fields.items()}


def listed_attachments(listed: object) -> list[dict[str, str]]:
    keys = ("name", "path", "size", "sha256")
    return [
        {key: item[key] for key in keys}
        for item in (listed if isinstance(listed, list) else ())
        if isinstance(item, dict) and all(documents.string(item.get(key)) for key in keys)
    ]


def _notice(given: object) -> dict[str, str] | None:
    keys = ("resource", "phase", "state", "next")
    return {key: given[key] for key in keys if documents.string(given.get(key))} if isinstance(given, dict) else None


def summary(session: Session, copy: Copy) -> Mail:
    """Without its body, which makes it cheap."""
    fields = copy.fields
    verdict = verdicts.of(session.index, copy)
    superseded_by = mail_state.superseded_by(session.index, copy)
    return Mail(
        id=copy.id,
        sender=copy.sender,
        to=documents.strings(fields.get("to")) or [copy.recipient],
        cc=documents.strings(fields.get("cc")),
        recipient=copy.recipient,
        subject=copy.subject,
        date=copy.date,
        body=None,
        state=copy.state,
        importance=message.IMPORTANCE[copy.importance],
        thread=copy.thread,
        in_reply_to=copy.in_reply_to,
        supersedes=copy.supersedes,
        superseded_by=superseded_by,
        receipt_owed=mail_state.is_owed(session.index, copy),
        quiet=bool(copy.quiet),
        auto=bool(copy.auto),
        expires=copy.expires,
        expired=mail_state.is_expired(copy),
        attachments=listed_attachments(fields.get("attachments")),
        repository=documents.string(fields.get("repository")),
        branch=documents.string(fields.get("branch")),
        trust=str(verdict.trust),
        trust_note=session.say(verdict.note) if verdict.note else None,
        sealed=copy.is_sealed,
        notice=_notice(fields.get("notice")),
    )


def _unsealed(session: Session, mail: Mail, sealed: bytes) -> bytes:
    from chalkboard.session import signing

    plain = signing.unseal(session, sealed) if session.workspace.address else None
    if plain is None:
        raise Refused(
            f"{mail.id} is sealed, and no key of yours here opens it.",
            "Read it on a machine that was approved when it was sent. A key with a passphrase needs the `age` program.",
            code="sealed",
        )
    return plain


def _with_body(session: Session, mail: Mail, body: str, unseal: bool) -> Mail:
    if not mail.sealed:
        return mail._replace(body=body)
    why = "The body is sealed."
    if unseal:
        try:
            return mail._replace(body=_unsealed(session, mail, body.encode()).decode(errors="replace"))
        except Refused as refusal:
            why = str(refusal)
        if mail.state == State.UNREAD and mail.recipient == session.workspace.address:
            why += session.say(" It stays unread for such a machine; if none is left: " + do("mail discard", mail.id))
    return mail._replace(body="", locked=True, trust_note=" ".join(filter(None, [mail.trust_note, why])))


def with_bodies(session: Session, copies: Sequence[Copy], *, unseal: bool = True) -> list[Mail]:
    """For copies that have no `problem`. Whatever is not for this identity's eyes alone needs `unseal=False`."""
    contents = session.hub.read_blobs([copy.blob for copy in copies])
    return [
        _with_body(session, summary(session, copy), message.parse(copy.name, content, copy.date).body, unseal)
        for copy, content in zip(copies, contents, strict=True)
    ]


def is_locked(session: Session, copy: Copy) -> bool:
    """Whether it is sealed and does not open on this machine, which must then leave it for one where it does."""
    return copy.is_sealed and with_bodies(session, [copy])[0].locked


def attachment_at(mail: Mail, target: str) -> int | None:
    """The position of the attachment that a link or image in the body means, by its name or its path on the hub."""
    from urllib.parse import unquote

    wanted = re.sub(r"^(?:\.{0,2}/)+", "", unquote(target))
    return next((at for at, one in enumerate(mail.attachments) if wanted in (one["name"], one["path"])), None)


def _blobs_ever_at(session: Session, path: str) -> Iterator[str]:
    """Now, in overflow, then in history, where it still is after pruning or tampering."""
    index = session.index
    if blob := index.blob_at(path):
        yield blob
    yield from index.blobs_in_overflow(path)
    if index.tip:
        yield from session.hub.mirror.blobs_ever_at(index.tip, path)


def attachment_bytes(session: Session, mail: Mail, attachment: dict[str, str], *, unseal: bool = True) -> bytes:
    """The content that the message names by its hash, and so signs. Raises Refused."""
    name, path = one_line(attachment["name"], 80), attachment["path"]
    if mail.sealed and not unseal:
        raise Refused(
            f"The attachment {name!r} is sealed.", "Only its recipients and sender can save it.", code="sealed"
        )
    for blob in _blobs_ever_at(session, path) if re.fullmatch(r"attachments(?:/\w[\w.-]*)+", path) else ():
        (content,) = session.hub.read_blobs([blob], limits.ATTACHMENT_BYTES + limits.FILE_BYTES)
        if content is not None and hashlib.sha256(content).hexdigest() == attachment["sha256"]:
            return _unsealed(session, mail, content) if mail.sealed else content
    raise Refused(
        f"The attachment {name!r} is not on the hub as {mail.id} describes it.",
        "Ask its sender to send it again.",
        code="bad_attachment",
    )
