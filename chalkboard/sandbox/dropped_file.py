"""From a dropped file to a draft."""

import os
import re
from pathlib import Path

from chalkboard.base import Refused, addresses, ids, limits, one_line
from chalkboard.format import Fields, Unreadable, documents, handwritten, message, subjects
from chalkboard.index import Copy
from chalkboard.mail import mailbox
from chalkboard.mail.draft import Draft
from chalkboard.rules import directory
from chalkboard.sandbox import confined
from chalkboard.session import Session

_OPEN_HEADER = re.compile(r"\s*(?:---[ \t]*(?:[\r\n]+[\w -]*(?::|\Z)|\s*\Z)|(?:--- ?(?:json|toml|ya?ml)|\+\+\+|;;;)\s)")
_CLOSING_FENCE = re.compile(r"[\r\n](?:---|\.\.\.|\+\+\+|;;;)[ \t]*(?:[\r\n]|\Z)")


class Unfinished(Refused):
    """Its writer may not be done."""


def parse(content: bytes) -> tuple[Fields, str]:
    try:
        text = message.text_of(content if len(content) <= limits.FILE_BYTES else None)
        if not text.strip():
            raise Unfinished("This file is empty.", "Write the message in it.")
        if _OPEN_HEADER.match(text) and not _CLOSING_FENCE.search(text.lstrip()):
            raise Unfinished("Its front matter does not end.", "Close it with a line like its first.")
        return message.split(text, strict=True)
    except Unreadable as problem:
        cut_short = isinstance(problem.__context__, UnicodeError)
        raise (Unfinished if cut_short else Refused)(f"This file {problem}.") from None


def _text(fields: Fields, key: str) -> str:
    return ", ".join(documents.strings(fields.get(key))).strip()


def sender(session: Session, fields: Fields) -> str | None:
    """The address in `from`. Anything else there, such as a model's name, is only a signature."""
    name = addresses.fold(_text(fields, "from"))
    address = directory.canonical(session.index, name) if addresses.is_address(name) else None
    return address if address and (address == session.address or directory.exists(session.index, address)) else None


def _parent(session: Session, typed: str) -> Copy:
    prefix = typed.strip("`<>[] ")
    try:
        return mailbox.find(session, prefix)[0]
    except Refused:
        session.hub.sync()
        return mailbox.find(session, prefix)[0]


def _attachment(root: Path, beside: Path, typed: str, copies: Path) -> Path:
    """A copy of the file, which its owner can no longer swap for a link."""
    paths = [Path(os.path.normpath(base / typed.replace("\\", "/"))) for base in (root, beside)]
    inside = [path for path in paths if path.is_relative_to(root) and path != root and "\0" not in typed]
    path = next((path for path in inside if os.path.lexists(path)), None)
    if not path or ".git" in (part.lower() for part in path.relative_to(root).parts):
        raise Refused(
            f"There is no file {one_line(typed, 200)!r} inside this workspace to attach.",
            "Give a path from the workspace's root; copy a file from elsewhere into the workspace first.",
        )
    with confined.below(root, *path.relative_to(root).parts[:-1]) as folder, folder.open(path.name) as file:
        content = file.read(limits.ATTACHMENT_BYTES + 1)
    if len(content) > limits.ATTACHMENT_BYTES:
        raise Refused(f"{one_line(typed, 200)} is over the limit of 10 MiB for an attachment.", "Send a link.")
    copies.mkdir()
    (copies / path.name).write_bytes(content)
    return copies / path.name


def _flag(fields: Fields, key: str) -> bool | None:
    typed = _text(fields, key).lower()
    if typed and not documents.flag(typed) and not documents.is_off(typed):
        raise Refused(f"`{key}: {one_line(typed, 40)}` is not understood.", "Write true or false.")
    return documents.flag(typed) if typed else None


def draft(session: Session, file: Path, fields: Fields, body: str, scratch: Path) -> Draft:
    """The mail that `file`, in its recipient's folder, asks for. Attachments are copied into `scratch`."""
    folder, named = (
        [directory.canonical(session.index, name) for name in addresses.parse_all(typed)]
        for typed in (file.parent.name, _text(fields, "to"))
    )
    if named and not set(folder) <= set(named):
        raise Refused(
            f"It is in the folder of {', '.join(folder)}, but says `to: {', '.join(named)}`.", "Make the two agree."
        )
    parent = _parent(session, typed) if (typed := _text(fields, "in_reply_to")) else None
    subject = _text(fields, "subject")
    if parent and not subject and not body.lstrip().startswith("#"):
        subject = subjects.of_reply(parent.subject)
    listed = [fields.get(key) for key in ("attach", "attachment", "attachments") if fields.get(key)]
    attached = [path for value in listed for path in (value if isinstance(value, list) else [value])]
    if len(attached) > limits.ATTACHMENTS or not all(isinstance(path, str) for path in attached):
        raise Refused(f"`attach` takes a list of up to {limits.ATTACHMENTS} paths.", "Write it like [a.png, b.log].")
    return Draft(
        named or folder,
        subject or handwritten.opening_words(body) or file.stem,
        body,
        cc=_text(fields, "cc"),
        bcc=_text(fields, "bcc"),
        importance=_text(fields, "importance").lower() or "normal",
        ack=_flag(fields, "ack"),
        quiet=bool(_flag(fields, "quiet")),
        thread=ids.as_id(parent.thread) if parent else _text(fields, "thread") or None,
        in_reply_to=parent.id if parent else None,
        supersedes=_parent(session, typed).id if (typed := _text(fields, "supersedes")) else None,
        expires=_text(fields, "expires") or None,
        attachments=[
            _attachment(session.workspace.root, file.parent, str(path), scratch / str(number))
            for number, path in enumerate(attached)
        ],
        seal=bool(_flag(fields, "seal") or (parent and parent.is_sealed)),
    )
