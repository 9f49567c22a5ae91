"""A message file, whoever wrote it."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from chalkboard.base import addresses, clock, ids, limits, text
from chalkboard.format import documents, layout, subjects
from chalkboard.format.documents import Fields, Unreadable

IMPORTANCE = ("low", "normal", "high", "urgent")
NORMAL, URGENT = 1, 3

_ALWAYS_WRITTEN = {"id", "from", "subject", "date"}
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_IMPORTANCE_WORDS = {word: rank for rank, word in enumerate(IMPORTANCE)} | {"critical": URGENT}


class Message(NamedTuple):
    id: str
    subject: str
    date: str
    body: str
    fields: Fields  # the rest of the header; `to`, `cc` and `bcc` are lists of folded names
    digest: bytes
    signature: str | None = None
    sender: str | None = None
    thread: str | None = None
    in_reply_to: str | None = None
    supersedes: str | None = None
    importance: int = NORMAL
    ack: bool = False
    quiet: bool = False
    auto: bool = False
    expires: str | None = None
    legacy: bool = True


def text_of(content: bytes | None) -> str:
    """The text of a hub file. None stands for one that was too large to fetch."""
    if content is None:
        raise Unreadable("is too large to be mail (the limit for a body is 1 MiB)")
    try:
        decoded = text.decode(content)
    except UnicodeError:
        raise Unreadable("is not UTF-8 or UTF-16 text; if it is mail, save it as UTF-8") from None
    if "\0" in decoded:
        raise Unreadable("is binary")
    return decoded


def attachment_links(attachments: object) -> str:
    """What follows the body so that a host's web view shows the attachments. The links survive archiving."""
    links = []
    for attachment in attachments if isinstance(attachments, list | tuple) else ():
        if isinstance(attachment, Mapping):
            name, path = re.sub(r"[^\w. -]", "_", str(attachment.get("name"))), str(attachment.get("path"))
            links.append(f"{'!' if path.endswith(_IMAGES) else ''}[{name}](/{path})\n")
    return "\n\n<!-- attachments -->\n" + "\n".join(links) if links else ""


def serialize(header: Mapping[str, object], body: str) -> str:
    return f"---\n{documents.dump(header)}---\n\n{body}{attachment_links(header.get('attachments'))}"


def split(content: str, *, strict: bool = False) -> tuple[Fields, str]:
    """The header fields and the body of a file's text. Keys are lower case; scalars are strings.

    A file whose header is ambiguous is all body. With `strict` that raises Unreadable, and only `from` names a sender.
    """
    # A file that was saved with other line ends reads like a clean one; in our own files the body stays exact.
    if not content.startswith("---\n"):
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    if content.startswith("---\n") and (end := content.find("\n---\n")) > 0:
        header = content[4 : end + 1]
        fields = documents.load_own(header) if len(header.encode()) <= limits.HEADER_BYTES else None
        if fields and fields.keys() >= _ALWAYS_WRITTEN and len(fields) == header.count("\n"):
            return fields, content[end + 5 :].removeprefix("\n")
    from chalkboard.format import field_names, handwritten

    try:
        return handwritten.split(content, any_sender=not strict)
    except field_names.AmbiguousHeader as doubt:
        if strict:
            raise Unreadable(str(doubt)) from None
        return handwritten.whole(content)


def parse(name: str, content: bytes | None, committed: str, zone: int = 0) -> Message:
    """Raises Unreadable. Its commit's time dates a file that has no date, and its `zone` a time that has no zone."""
    if not name.lower().endswith((".md", ".markdown", ".txt")):
        raise Unreadable("is not a Markdown file; if it is mail, name it .md")
    whole = text_of(content)
    fields, body = split(whole)
    body = body.removesuffix(attachment_links(fields.get("attachments")))
    digest, signature = documents.fingerprint(whole)
    if signature and not (whole.startswith(("---\n", "---\r\n")) and "\nfrom: " in whole.partition("\n---")[0].lower()):
        signature = None  # what was signed was a card, a policy or a task, whatever its lines say
    fields.pop("signature", None)

    def take(key: str) -> str:
        value = fields.pop(key, "")
        return value if isinstance(value, str) else ", ".join(documents.strings(value))

    own_id = ids.as_id(take("id"))
    subject, sender, in_reply_to = take("subject"), _name(take("from")), ids.as_id(take("in_reply_to"))
    if not subject.strip():
        from chalkboard.format import handwritten

        subject = handwritten.opening_words(body) or name
    for key in ("to", "cc", "bcc"):
        if key in fields:
            listed = (part for item in documents.strings(fields[key]) for part in _names(item))
            fields[key] = [found for part in listed if (found := _name(part))][: limits.RECIPIENTS]

    importance = _IMPORTANCE_WORDS.get(take("importance").lower(), NORMAL)
    auto, asked = documents.flag(take("auto")), take("ack")
    ack = documents.flag(asked) if asked else not (in_reply_to or auto or subjects.is_receipt(subject))
    return Message(
        id=own_id or ids.derived_id(name, whole.replace("\r\n", "\n")),
        subject=subject[: limits.SUBJECT_CHARACTERS],
        date=stamp_of(take("date"), name, zone) or stamp_of(layout.typed_date_in(name), zone=zone) or committed,
        body=body,
        fields=fields,
        digest=digest,
        signature=signature,
        sender=sender,
        thread=take("thread")[:96] or None,
        in_reply_to=in_reply_to,
        supersedes=ids.as_id(take("supersedes")),
        importance=URGENT if subjects.is_urgent(subject) else importance,
        ack=ack and sender is not None,
        quiet=documents.flag(take("quiet")),
        auto=auto,
        expires=stamp_of(take("expires"), zone=zone),
        legacy=own_id is None,
    )


def _names(typed: str) -> list[str]:
    return [typed] if addresses.is_address(typed) else addresses.split(re.sub(r"\([^()]*\)", "", typed))


def _name(typed: str) -> str | None:
    """The address in a hand-typed name such as "`Backend` team (night shift)", or else the name as typed."""
    if addresses.is_address(typed):
        return typed
    plain = re.sub(r"\([^()]*\)|<[^<>]*>|[`*\"\[\]]", "", unicodedata.normalize("NFKC", typed[:200])).strip()
    bare = addresses.fold(re.sub(r"(?i)^(?:the|team) +| +team$| +[-–—] .*|[.,;]$", "", plain))
    if bare in ("", "unknown", "null", "none", "~"):
        return None
    return bare if addresses.is_address(bare) else text.one_line(plain, 100)


def stamp_of(typed: str, file_name: str = "", zone: int = 0) -> str | None:
    if not typed or clock.is_stamp(typed):
        return typed or None
    return clock.parse_date(typed, layout.typed_date_in(file_name), zone)
