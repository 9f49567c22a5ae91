"""Finishing a message's bytes, which never change afterwards."""

import hashlib
import json
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Environment, Refused, addresses, clock, do, limits, text
from chalkboard.format import documents, layout, message, sealing, secrets, subjects
from chalkboard.mail.draft import Draft
from chalkboard.operations.send import KeyFile, SendPayload, SpooledFile
from chalkboard.rules import delegation, hub_policy, sealed_mail
from chalkboard.rules.key_history import KeyHistory
from chalkboard.session import Session, signing
from chalkboard.session.keystore import Key

_ROOM_FOR_SIGNATURE = 3 << 10  # by an RSA key of 8,192 bits
_INLINE_BYTES = 1 << 20  # of attachments that an outbox entry holds itself, as every release can read them


class Attachment(NamedTuple):
    name: str
    path: Path

    @property
    def content(self) -> bytes:
        """Read at each use, so that only one attachment is in memory at a time."""
        with self.path.open("rb") as file:
            content = file.read(limits.ATTACHMENT_BYTES + 1)
        _require_small(self.path, len(content))
        return content


def _require_small(path: Path, size: int) -> None:
    if size > limits.ATTACHMENT_BYTES:
        raise Refused(f"{path} is over the limit of 10 MiB for an attachment.", "Send a link.", code="too_large")


def load_attachments(paths: Sequence[Path], environment: Environment) -> list[Attachment]:
    attachments = []
    for path in map(Path, paths):
        if not (environment.folder / path).is_file():
            raise Refused(f"There is no file {path} to attach.", "Check the path; put a folder in an archive.")
        _require_small(path, (environment.folder / path).stat().st_size)
        attachments.append(Attachment(path.name.encode(errors="replace").decode(), environment.folder / path))
    return attachments


def content_digest(draft: Draft, attachments: list[Attachment]) -> str:
    """What an idempotency key stands for. Hubs store it, so only what differs from a default may enter it."""
    content = {
        field: sorted(value) if isinstance(value, list) else value
        for field, value in draft._asdict().items()
        if field not in ("attachments", "idempotency_key", "create", "allow_secret")
        and value not in (Draft._field_defaults.get(field), [])
    }
    files = [[file.name, hashlib.sha256(file.content).hexdigest()] for file in attachments]
    return hashlib.sha256(json.dumps([content, files], sort_keys=True).encode()).hexdigest()


def is_same_content(session: Session, record: documents.Fields, digest: str) -> bool:
    """Whether the idempotency key in `record` stands for `digest`. A machine that cannot tell takes it for a repeat."""
    if not isinstance(sealed := record.get("sealed_digest"), str):
        return record.get("digest") == digest
    return signing.unseal(session, sealed.encode()) in (None, digest.encode())


def _refuse_secrets(draft: Draft, attachments: list[Attachment], extra: Mapping[str, object]) -> None:
    secrets.refuse(draft.subject, "the subject")
    secrets.refuse(draft.body, "the body")
    secrets.refuse(documents.dump(extra), "the header")
    for number, attachment in enumerate(attachments, 1):
        secrets.refuse(attachment.name, f"the name of attachment {number}")


def _readable(content: bytes) -> str:
    try:
        return text.decode(content)
    except UnicodeError:
        return content.decode("latin-1")


class _Attached(NamedTuple):
    listed: list[dict[str, object]]  # for the header
    inline: dict[str, str]
    spooled: dict[str, SpooledFile]


@contextmanager
def _attaching(
    session: Session, attachments: list[Attachment], sealed_to: list[str], allow_secret: bool
) -> Iterator[_Attached]:
    """Each file is read once, so what is stored is what was scanned. If the block fails, nothing is left behind."""
    attached, room = _Attached([], {}, {}), _INLINE_BYTES
    try:
        for attachment in attachments:
            name, content = attachment.name, attachment.content
            if not allow_secret:
                secrets.refuse(_readable(content), f"the attachment {text.one_line(name, 80)!r}")
            content = sealing.seal(content, sealed_to) if sealed_to else content
            sha256 = hashlib.sha256(content).hexdigest()
            path = layout.attachment_path(sha256, ".age" if sealed_to else name)
            attached.listed.append({"name": name, "path": path, "size": len(content), "sha256": sha256})
            if path in attached.inline or path in attached.spooled:
                continue
            if len(content) <= room:
                attached.inline[path], room = b64encode(content).decode(), room - len(content)
            else:
                session.hub.make_folder()
                attached.spooled[path] = session.hub.outbox.spool.add(content)
        yield attached
    except BaseException:
        if attached.spooled:
            session.hub.outbox.spool.remove([file.name for file in attached.spooled.values()])
        raise


class Author:
    """What all the messages of a batch have in common. Finding it out is a third of the work of one."""

    def __init__(self, session: Session) -> None:
        self._session, self._has_warnings = session, True

    @cached_property
    def key(self) -> Key | None:
        session = self._session
        key = signing.key_for(session)
        if not key and KeyHistory(session.index).government().require_signatures:
            raise Refused(
                f"This hub requires signatures, and {session.team} has no key.",
                "Run " + do("init", team=session.team) + ", then send again.",
                code="no_key",
            )
        return key

    @cached_property
    def context(self) -> Mapping[str, object]:
        return self._session.workspace.context()

    def warnings(self) -> list[str]:
        found = signing.warnings(self._session, self.key) if self._has_warnings else []
        self._has_warnings = bool(found)
        return found


def _expiry(typed: str) -> str:

    try:
        moment = clock.stamp(time.time() + clock.duration(typed, "m"))
    except Refused:
        moment = clock.parse_date(typed if ":" in typed else f"{typed} 23:59:59") or ""
    if moment <= clock.stamp():
        raise Refused(
            f"{typed[:40]!r} is not a time in the future.", "Give a duration like 2h, or a date like 2030-01-31."
        )
    return moment


def _how_to_give_a_receipt(sender: str, subject: str) -> str:
    """For an old client, which shows the whole file. Its agent may run this, so an awkward subject stays out of it."""
    is_plain = all(letter.isalnum() or letter in " .,:/+-_#?()[]" for letter in subject)
    command = f"mail send {addresses.folder_of(sender)} 'Receipt: {subject if is_plain else 'SUBJECT'}' CONFIRMED"
    return f"If your client has no ack command, confirm this with its: {command}"


def payload(
    session: Session,
    draft: Draft,
    message_id: str,
    attachments: list[Attachment] | None = None,
    *,
    key_digest: str | None = None,
    extra: Mapping[str, object] | None = None,
    author: Author | None = None,
) -> SendPayload:
    """For a checked draft whose recipients are resolved. `extra` adds header fields."""
    sender, date = session.address, clock.stamp()
    recipients = [*draft.to, *draft.cc, *draft.bcc]
    if not draft.allow_secret:
        _refuse_secrets(draft, attachments or [], extra or {})
    author = author or Author(session)
    key = author.key
    follows = [] if draft.auto else [draft.in_reply_to, draft.supersedes]
    sealed = draft.seal or sealed_mail.is_required(session.index, sender, recipients, follows)
    sealed_to = sealed_mail.recipient_keys(session.index, recipients) if sealed else []
    own_keys = sealed_mail.keys_of(KeyHistory(session.index), sender) if sealed_to else []
    own_keys += [key.public] if key and sealing.can_seal_to(key.public) else []
    body = sealing.seal(draft.body.encode(), sealed_to + own_keys, armored=True).decode() if sealed_to else draft.body
    is_receipt = subjects.is_receipt(draft.subject)
    header: dict[str, object] = {
        "id": message_id,
        "from": sender,
        "to": list(draft.to),
        "cc": list(draft.cc) or None,
        "bcc": None,
        "subject": draft.subject,
        "date": date,
        "thread": draft.thread,
        "in_reply_to": draft.in_reply_to,
        "supersedes": draft.supersedes,
        "importance": None if draft.importance == "normal" else draft.importance,
        "ack": not is_receipt and (not (draft.in_reply_to or draft.auto) if draft.ack is None else draft.ack),
        "quiet": draft.quiet or None,
        "auto": draft.auto or None,
        "expires": _expiry(draft.expires) if draft.expires else None,
        "sealed": sealing.FORMAT if sealed_to else None,
        "attachments": None,
        **author.context,
        **(extra or {}),
    }

    if header["ack"] and hub_policy.is_first_generation(session.index):
        header["receipt"] = _how_to_give_a_receipt(sender, draft.subject)

    def finish(fields: dict[str, object]) -> str:
        return signing.signed(message.serialize(fields, body), key)

    with _attaching(session, attachments or [], sealed_to and sealed_to + own_keys, draft.allow_secret) as attached:
        header["attachments"] = attached.listed or None
        if len(documents.dump(header).encode()) > limits.HEADER_BYTES - _ROOM_FOR_SIGNATURE:
            raise Refused("The front matter is over the limit of 64 KiB.", "Name fewer recipients.", code="too_large")
        sent = SendPayload(
            id=message_id,
            name=layout.message_name(date, draft.subject, message_id),
            verb="Reply" if draft.in_reply_to else "Mail",
            subject=draft.subject,
            recipients=recipients,
            create=draft.create,
            text=finish(header),
            blind={name: finish(header | {"bcc": [name]}) for name in draft.bcc},
            attachments=attached.inline,
            spooled=attached.spooled or None,
            sealed_to=sealed_to,
            urgent=draft.importance == "urgent",
        )
        if "~" in sender:
            delegation.require_allowed(session.index, sender, sent.text, recipients)
    if not (draft.idempotency_key and key_digest):
        return sent
    hidden = None
    if sealed_to:
        # In the open, a digest of the body would let anyone confirm a guess at it.
        hidden = sealing.seal(key_digest.encode(), own_keys or sealed_to, armored=True).decode()
        key_digest = content_digest(draft._replace(body=""), [])
    record = documents.dump({"id": message_id, "from": sender, "digest": key_digest, "sealed_digest": hidden})
    return sent.replace(
        key=KeyFile(path=layout.key_path(sender, draft.idempotency_key), digest=key_digest, text=record)
    )
